import json
import os
import subprocess
import sys
import time
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

from experiments.cli import build_app
from hierarchy import HardstackError, hierarchical_scores
from tests.support import generated_documents, random_taxonomy

psutil = pytest.importorskip("psutil")

from experiments.bench import comparison, generated, growth, results  # noqa: E402
from experiments.bench.isolation import Record, run_isolated  # noqa: E402
from experiments.bench.system import measure  # noqa: E402
from experiments.runs.config import Data  # noqa: E402
from experiments.runs.datasets import load_data_set  # noqa: E402

TAXONOMY = random_taxonomy(0)


def data_folder(folder, max_labels=1):
    folder.mkdir()
    rows = [(node, "") for node, parents in zip(TAXONOMY.nodes, TAXONOMY.parents, strict=True) if not parents]
    rows += [(TAXONOMY.nodes[down], TAXONOMY.nodes[up]) for up, down in zip(*TAXONOMY.edges, strict=True)]
    pd.DataFrame(rows, columns=["node", "parent"]).to_csv(folder / "hierarchy.tsv", sep="\t", index=False)
    for seed, (side, count) in enumerate([("train", 200), ("test", 20)]):
        documents = zip(*generated_documents(TAXONOMY, count, seed, max_labels, signal=0.9), strict=True)
        lines = [json.dumps({"text": text, "labels": labels}) for text, labels in documents]
        (folder / f"{side}.jsonl").write_text("\n".join(lines))
    return folder


def invoke(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def in_this_process(work, timeout):
    steps = dict(work())
    return Record(steps, dict.fromkeys(steps, 100.0))


def script(source):
    """Work for another process, which could not import this module."""
    return partial(eval, source, {})


def test_memory_is_measured_for_each_step():
    sizes = "(('small', 1), ('large', 200_000_000))"
    record = run_isolated(script(f"((name, len(kept)) for name, n in {sizes} for kept in [b'x' * n])"), 60)
    assert (record.results, record.failure) == ({"small": 1, "large": 200_000_000}, "")
    assert record.peak_mb["large"] - record.peak_mb["small"] == pytest.approx(200, abs=30)


def test_a_failure_keeps_the_steps_before_it():
    record = run_isolated(script("((n, 1 / n) for n in (2, 0))"), 60)
    assert (record.results, record.failure) == ({2: 0.5}, "ZeroDivisionError: division by zero")


def test_a_process_that_dies_while_loading_large_work_is_a_failure():
    class Fatal:
        def __reduce__(self):
            return os._exit, (3,)

    assert "died with status 3" in run_isolated(partial(print, Fatal(), bytes(5_000_000)), 60).failure


def test_a_slow_process_is_ended():
    before = set(psutil.Process().children())
    assert run_isolated(partial(time.sleep, 600), 0.2).failure == "not finished in 0.2 s"
    left = set(psutil.Process().children()) - before
    assert all("resource_tracker" in " ".join(process.cmdline()) for process in left)


def test_peers_do_not_carry_our_library_in_their_memory():
    source = "import sys, experiments.bench.peers; sys.exit('hierarchy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", source], check=False).returncode == 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("system", "library", "max_labels"),
    [
        ("three-learners", "sklearn", 1),
        ("sklearn-stacking", "sklearn", 1),
        ("linearsvc-grams", "sklearn", 2),
        ("hiclass", "hiclass", 1),
        ("napkinxc", "napkinxc", 1),
        ("napkinxc", "napkinxc", 2),
        ("libmultilabel-1vsrest", "libmultilabel", 2),
    ],
)
def test_systems_learn_easy_data(system, library, max_labels, tmp_path):
    pytest.importorskip(library)
    data = load_data_set("easy", Data(folder=data_folder(tmp_path / "easy", max_labels)))
    (tmp_path / "model").mkdir()
    with parallel_config("sequential"), threadpool_limits(1):
        steps = dict(measure(comparison.SYSTEMS[system], comparison.pose_problem(data), tmp_path / "model"))
    truth = data.taxonomy.decode(data.documents.labels[data.is_test])
    assert hierarchical_scores(truth, steps["answers"], data.taxonomy).micro_f1 > 0.8
    assert steps["model_mb"] > 0


def test_invocations_add_up_and_failures_are_shown(tmp_path):
    folder, out = data_folder(tmp_path / "007", max_labels=2), tmp_path / "out"
    results.bench_ledger(out).add([{"data": "007", "system": "linearsvc-words", "micro_hf1": 1.0}])
    results.bench_ledger(out).add([{"data": "007", "system": "hiclass", "failure": "earlier"}])
    printed = invoke("bench", folder, "--systems", "linearsvc-words,sklearn-stacking", "--out", out).stdout
    rows = pd.read_csv(out / "bench.csv", index_col="system")
    assert rows["failure"].fillna("").to_dict() == {
        "hiclass": "earlier",
        "linearsvc-words": "",
        "sklearn-stacking": "ValueError: it takes one label for each document",
    }
    assert rows["micro_hf1"]["linearsvc-words"] > 80
    assert printed == (out / "bench.md").read_text()
    assert printed.count("## 007") == 1
    assert (out / "bench.png").exists()


def test_ratios_compare_like_with_like(tmp_path):
    def row(system, fit, predict, score, **more):
        figures = {"fit_seconds": fit, "predict_seconds": predict, "micro_hf1": score}
        return {"data": "a", "system": system, "cores": 2, **figures, **more}

    rows = [
        row("lexical", 2, 2, 80),
        row("hiclass", 11, 1, 70),
        row("napkinxc", 1, 1, 70, cores=8),
        row("linearsvc-words", 1, 1, 70, data="b"),
        row("sklearn-stacking", 1, 1, None, failure="too slow"),
        row("encoder", None, 2, None),
        row("sentence-transformers", None, 5, None),
    ]
    results.publish_bench(results.bench_ledger(tmp_path).add(rows), tmp_path)
    ratios = pd.read_csv(tmp_path / "ratios.csv", index_col=["ours", "peer"])
    assert ratios["predict_seconds"].to_dict() == {
        ("lexical", "hiclass"): 0.5,
        ("encoder", "sentence-transformers"): 2.5,
    }
    assert ratios.iloc[0][["fit_seconds", "total_seconds", "micro_hf1"]].tolist() == [5.5, 3, 10]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bench", "data", "--systems", "lexicl"], "'lexical'.*not 'lexicl'"),
        (["bench", "data", "other/data"], "two have the same"),
        (["bench", "."], "no data folder"),
        (["bench", "data", "--language", "english"], "language"),
        (["bench", "data", "--out", "other"], "holds no results"),
        (["growth", "88000"], "such as 88000x1784"),
        (["growth", "1000x3"], "number of nodes"),
    ],
)
def test_mistakes_are_refused_before_any_work(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data_folder(tmp_path / "data")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "bench.csv").write_text("mine\n1\n")
    with pytest.raises(HardstackError, match=message):
        invoke(*arguments)
    assert not (tmp_path / "bench-results").exists()


@pytest.mark.parametrize("n_nodes", [growth.MIN_NODES, 1784])
def test_generated_data_has_the_size_asked_for_and_a_long_tail(n_nodes):
    taxonomy = generated.generated_taxonomy(n_nodes)
    texts, labels = generated.generated_documents(taxonomy, 2000, seed=1)
    counts = list(Counter(label for (label,) in labels).values())
    assert (len(taxonomy), len(set(texts))) == (n_nodes, 2000)
    assert set(taxonomy.levels[taxonomy.is_leaf]) == {generated.DEPTH - 1}
    assert max(counts) > 10 * np.median(counts)


def test_growth_reports_each_step(tmp_path, monkeypatch):
    monkeypatch.setattr(growth, "run_isolated", in_this_process)
    invoke("growth", "100x50", "--first-run", "--out", tmp_path)
    rows = pd.read_csv(tmp_path / "growth.csv")
    assert rows["step"].tolist() == ["fit", "save", "load", "predict", "first run", "second run"]
    assert rows["seconds"].notna().all()
    assert (tmp_path / "growth.png").exists()
