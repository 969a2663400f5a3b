import re
import runpy
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from experiments.runs.config import parse_experiment
from hierarchy import Taxonomy
from tests.ensemble.support import quick_model
from tests.support import generated_documents

SCRIPTS = Path(__file__).parents[2] / "examples" / "measurements"


@pytest.fixture
def run_script(tmp_path, monkeypatch, capsys):
    texts, labels = generated_documents(Taxonomy.from_edges([("A", "x"), ("A", "y"), ("B", "z")]), 160)
    rows = pd.DataFrame({"id": map(str, range(160)), "text": texts, "labels": labels})
    rows[:120].to_json(tmp_path / "train.jsonl.gz", orient="records", lines=True)
    rows[120:].to_json(tmp_path / "test.jsonl.gz", orient="records", lines=True)
    (tmp_path / "hierarchy.tsv").write_text("node\tparent\nA\t\nB\t\nx\tA\ny\tA\nz\tB\n")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path), *map(str, arguments)])
        runpy.run_path(str(SCRIPTS / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_changed_labels_are_found(run_script):
    assert int(re.match(r"(\d) of the top 6 ", run_script("label_noise.py"))[1]) >= 4


def test_a_random_split_keeps_every_document_once(run_script, tmp_path):
    run_script("random_split.py", tmp_path / "new")
    train, test = (pd.read_json(tmp_path / "new" / f"{part}.jsonl", lines=True) for part in ("train", "test"))
    assert sorted([*train.id, *test.id]) == list(range(160))
    assert len(test) == 40
    assert test.id.min() < 120


def test_flat_labels_are_scored(run_script, tmp_path):
    taxonomy = Taxonomy.read(tmp_path / "hierarchy.tsv")
    texts, labels = generated_documents(taxonomy, 160)
    model = quick_model(taxonomy, detector=None).fit(texts[:12], labels[:12])
    model.save(tmp_path / "model")
    right = sum(a == b for a, b in zip(model.predict(texts[120:]), labels[120:], strict=True))
    assert run_script("flat_labels.py", tmp_path / "model") == f"Micro F1 on 3 labels: {right / 0.4:.2f}\n"


def table_rows(text):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if "|" in line]
    return {row[0]: row[1:] for row in rows}


def test_the_ablation_scores_each_variant(run_script):
    rows = table_rows(run_script("ablation.py", "--preset", "fast"))
    assert {"the stacker", "its trees", "mlac"} <= rows.keys()
    assert float(rows["nothing"][0].split("/")[0]) > 80
    assert abs(float(rows["mlac"][0].split("/")[0])) < 10


def test_small_samples_compare_the_stack_with_its_best_model(run_script):
    (row,) = list(table_rows(run_script("small_data.py", "--sizes", "80")).values())[2:]
    assert all(float(cell.split("/")[0]) > 80 for cell in row[:2])


def test_the_operations_are_timed(monkeypatch, capsys):
    monkeypatch.chdir(SCRIPTS.parents[1])
    monkeypatch.setattr(sys, "argv", ["operations.py", "100x100", "--preset", "fast"])
    runpy.run_path(str(SCRIPTS / "operations.py"), run_name="__main__")
    table = capsys.readouterr().out
    assert "| Step | 100 documents, 100 nodes |" in table
    seconds = dict(re.findall(r"^\| (\w+).* \| ([\d.]+) \|$", table, re.MULTILINE))
    assert {"read", "save", "load", "predict", "evaluate", "mlac"} <= seconds.keys()
    assert all(float(seconds[step]) > 0 for step in ("fit", "report", "hardstack", "audit", "tune"))


def test_the_learners_experiment_is_valid():
    path = SCRIPTS / "learners.toml"
    assert len(parse_experiment(tomllib.loads(path.read_text()), path).systems) == 6
