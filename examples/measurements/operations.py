"""The seconds that each command and public method takes on generated data, as a Markdown table.

Usage: python operations.py 200x100 100000x1784 [--preset fast] [--train-once]

The steps that use a model get a quarter as many new documents as it was trained on.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from ensemble import RoutedStackingClassifier, evaluate, score_models
from ensemble.presets import PRESETS
from experiments.bench.generated import generated_documents, generated_taxonomy
from experiments.bench.ours import warm_up
from experiments.demo_data import taxonomy_rows
from experiments.documents import Layout, read_labelled
from experiments.prediction_files import write_table
from experiments.reports import write_evaluation_report
from experiments.result_tables import Table
from experiments.timing import timed
from experiments.tuning.objective import TuningData
from experiments.tuning.study import run_study
from hierarchy import Taxonomy

N_EXPLAINED = 1000
N_TRIALS = 3


def reading(taxonomy, texts, labels, folder):
    write_table(folder / "taxonomy.tsv", taxonomy_rows(taxonomy))
    yield "read the taxonomy", timed(Taxonomy.read, folder / "taxonomy.tsv")[0]
    table = pd.DataFrame({"text": texts, "labels": labels})
    table.to_parquet(folder / "train.parquet")
    for kind in ("csv", "jsonl", "xlsx"):
        write_table(folder / f"train.{kind}", table.to_dict("records"))
    for kind in ("csv", "jsonl", "xlsx", "parquet"):
        yield f"read .{kind}", timed(read_labelled, [folder / f"train.{kind}"], Layout(), taxonomy)[0]


def serving(model, texts, labels, folder):
    yield "save", timed(model.save, folder / "model")[0]
    yield "load", timed(RoutedStackingClassifier.load, folder / "model")[0]
    model.predict_details(texts[:10], explain=True)
    yield "predict", timed(model.predict, texts)[0]
    yield "predict details", timed(model.predict_details, texts)[0]
    explain = partial(model.predict_details, explain=True)
    yield f"predict and explain, at most {N_EXPLAINED:,}", timed(explain, texts[:N_EXPLAINED])[0]
    seconds, evaluation = timed(evaluate, model, texts, labels)
    yield "evaluate", seconds + timed(evaluation.summary)[0]
    yield "report", timed(write_evaluation_report, folder / "report.html", model, evaluation, None, texts)[0]
    write_table(folder / "new.xlsx", [{"text": text} for text in texts])
    command = ["predict", folder / "model", folder / "new.xlsx", "--out", folder / "answers.xlsx"]
    run = partial(subprocess.run, [sys.executable, "-m", "experiments", *command], check=True)
    yield "hardstack predict, .xlsx to .xlsx", timed(run)[0]


def training_again(model, texts, labels, folder):
    yield "audit", timed(model.audit, texts, labels)[0]
    for name, seconds in score_models(model, texts, labels, folder=folder / "bank").seconds.items():
        yield f"{name} alone, out of fold, on one core", seconds
    tune = partial(run_study, bank=folder / "bank", start={"preset": model.preset}, stages=["stacker"])
    data = TuningData(texts, labels, model.taxonomy)
    yield f"tune the stacker on those scores, {N_TRIALS} trials", timed(tune, data, N_TRIALS)[0]


def operations(n_documents, n_nodes, options, folder):
    taxonomy = generated_taxonomy(n_nodes)
    texts, labels = generated_documents(taxonomy, n_documents, seed=1)
    yield from reading(taxonomy, texts, labels, folder)
    model = RoutedStackingClassifier(taxonomy, options.preset)
    yield "fit", timed(model.fit, texts, labels)[0]
    yield from serving(model, *generated_documents(taxonomy, n_documents // 4, seed=2), folder)
    if not options.train_once:
        yield from training_again(model, texts, labels, folder)


def size(text):
    n_documents, n_nodes = map(int, text.split("x"))
    return n_documents, n_nodes


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("sizes", nargs="+", type=size, help="documents x nodes, from 100x50")
parser.add_argument("--preset", choices=PRESETS, default="lexical")
parser.add_argument("--train-once", action="store_true", help="leave out audit, the base models and tune")
options = parser.parse_args()

small = generated_taxonomy(100)
warm_up(RoutedStackingClassifier(small, options.preset), *generated_documents(small, 200, seed=0))
rows = {}
for n_documents, n_nodes in options.sizes:
    heading = f"{n_documents:,} documents, {n_nodes:,} nodes"
    with TemporaryDirectory() as scratch:
        for step, seconds in operations(n_documents, n_nodes, options, Path(scratch)):
            print(f"{heading}: {step}: {seconds:.2f} s", file=sys.stderr)
            rows.setdefault(step, {"Step": step})[heading] = f"{seconds:.2f}"
print(Table("operations", f"Seconds with the preset {options.preset}", list(rows.values())).markdown())
