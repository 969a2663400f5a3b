"""The demo, and the page that goes on from it, on two chapters of its data."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from ensemble import RoutedStackingClassifier
from experiments import demo_data
from hierarchy import Taxonomy
from tests.experiments.command_line import read_rows, run

PAGE = Path(__file__).parents[2] / "docs" / "review.md"


@pytest.fixture(scope="module")
def eye_and_ear():
    try:
        taxonomy, rows = demo_data.clinical_phrases()
    except demo_data.SettingError as error:
        pytest.skip(str(error))
    nodes = [row for row in demo_data.taxonomy_rows(taxonomy) if row["node"].startswith("H")]
    names = dict(zip(taxonomy.nodes, taxonomy.names, strict=True))
    small = Taxonomy.from_edges([(row["parent"], row["node"]) for row in nodes], names)
    return small, [row for row in rows if all(label.startswith("H") for label in row["labels"])]


@pytest.fixture(autouse=True)
def small_demo(eye_and_ear, tmp_path, monkeypatch):
    monkeypatch.setattr(demo_data, "clinical_phrases", lambda: eye_and_ear)
    monkeypatch.chdir(tmp_path)


def test_the_demos_commands_work_and_it_spares_edited_files():
    folder = Path("a folder/for it")
    out = run("demo", "--out", folder).out
    assert all(part in out for part in ("routed result", "Easy phrases", "Difficult phrases"))
    commands = [shlex.split(line) for line in out.splitlines() if " -m experiments " in line]
    assert [command[:3] for command in commands] == [[sys.executable, "-m", "experiments"]] * 3
    for command in commands:
        run(*command[3:])
    assert [row["text"] for row in read_rows(folder / "answers.csv")] == list(demo_data.SUGGESTED_PHRASES)
    assert run("demo", "--out", folder).out == out

    (folder / "phrases.csv").write_text("text\nmy own\n")
    (folder / "demo.hardstack").write_text("my model")
    assert "your own phrases.csv, demo.hardstack" in run("demo", "--out", folder, status=2).err
    assert read_rows(folder / "phrases.csv") == [{"text": "my own"}]


def test_the_review_page_runs(monkeypatch):
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for program, *arguments in map(shlex.split, code.replace("\\\n", "").splitlines()):
            {"cd": monkeypatch.chdir, "hardstack": run}[program](*arguments)

    first, second, third = (
        RoutedStackingClassifier.load(f"{name}.hardstack") for name in ("first", "second", "third")
    )
    sheet = read_rows("sheet.csv")
    corrected = {row["id"] for row in sheet if row["corrected"]}
    assert corrected and {row["id"] for row in sheet} & set(second.precedents_.ids) == corrected
    assert not corrected & set(first.precedents_.ids)
    assert {row["options"] for row in read_rows("recode.csv")} == {"H66A|H66B"}
    learned = {label for own in third.taxonomy_.decode(third.precedents_.labels) for label in own}
    assert "H64" in learned and not learned & {"H65", "H66", "H66A", "H66B"}
