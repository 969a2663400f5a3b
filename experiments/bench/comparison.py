"""One system on one data set, as a row of results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from joblib import cpu_count

from base_models.neural.checkpoint import DEFAULT_MAX_TOKENS, default_encoder
from ensemble.presets import PRESETS
from experiments.bench import ours, peers
from experiments.bench.isolation import run_isolated
from experiments.bench.system import Problem, System, measure
from experiments.runs.datasets import DataSet
from experiments.timing import environment
from hierarchy import InputError, Task, hierarchical_scores

OURS: dict[str, Callable[[Problem, Path], System]] = {
    **{preset: partial(ours.OurStack, preset=preset) for preset in PRESETS},
    "three-learners": ours.three_learners,
    "encoder": ours.OurEncoder,
}
PEERS: dict[str, Callable[[Problem, Path], System]] = {
    "sklearn-stacking": peers.SklearnStack,
    "linearsvc-words": peers.SklearnSVM,
    "linearsvc-grams": partial(peers.SklearnSVM, grams=True),
    "hiclass": peers.HiClass,
    "napkinxc": partial(peers.NapkinXC, grams=True),
    "libmultilabel-1vsrest": partial(peers.LibMultiLabel, method="train_1vsrest"),
    "libmultilabel-thresholding": partial(peers.LibMultiLabel, method="train_thresholding"),
    "sentence-transformers": peers.SentenceTransformers,
}
SYSTEMS = OURS | PEERS
ENCODERS = ("encoder", "sentence-transformers")

N_ENCODED = 1000
TIMED_STEPS = ("fit_seconds", "predict_seconds", "latency_ms")


def pose_problem(data: DataSet) -> Problem:
    documents, taxonomy = data.documents, data.taxonomy
    if not (data.is_test.any() and documents.has_text):
        raise InputError(f"the data folder {data.name} needs a train file and a test file, both of texts")
    train = documents[~data.is_test]
    return Problem(
        train.X.tolist(),
        taxonomy.decode(train.labels),
        taxonomy.decode(taxonomy.close(train.labels)),
        documents.X[data.is_test].tolist(),
        {
            node: [taxonomy.nodes[parent] for parent in parents]
            for node, parents in zip(taxonomy.nodes, taxonomy.parents, strict=True)
        },
        dict(zip(taxonomy.nodes, taxonomy.names, strict=True)),
        dict(zip(taxonomy.nodes, taxonomy.descriptions, strict=True)),
        Task.infer(taxonomy, train.labels).multi_label,
        data.language,
        default_encoder(data.language),
        DEFAULT_MAX_TOKENS,
    )


def run_system(name: str, data: DataSet, problem: Problem, timeout: float) -> dict[str, Any]:
    """A system that fails keeps the figures of the steps that it finished."""
    if name in ENCODERS:
        # Distinct texts, since ours would embed a repeated one only once.
        distinct = np.array(list(dict.fromkeys(problem.test_texts)), object)
        problem = replace(
            problem, test_texts=np.random.default_rng(0).permutation(distinct)[:N_ENCODED].tolist()
        )
    with TemporaryDirectory() as folder, environment(HARDSTACK_CACHE="off", PYTHONWARNINGS="ignore"):
        record = run_isolated(partial(measure, SYSTEMS[name], problem, Path(folder)), timeout)
    results, count = record.results, len(problem.test_texts)
    row = {"data": data.name, "system": name, "cores": cpu_count(), "test_documents": count}
    row |= {step: results[step] for step in (*TIMED_STEPS, "model_mb") if step in results}
    if peaks := [record.peak_mb[step] for step in TIMED_STEPS if step in results]:
        row["peak_mb"] = max(peaks)
    if "predict_seconds" in results:
        row["documents_per_second"] = count / results["predict_seconds"]
    if "answers" in results:
        truth = data.taxonomy.decode(data.documents.labels[data.is_test])
        scores = hierarchical_scores(truth, results["answers"], data.taxonomy)
        row |= {"micro_hf1": 100 * scores.micro_f1, "macro_hf1": 100 * scores.macro_f1}
    return row | {"failure": record.failure}
