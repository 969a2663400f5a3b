import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from ensemble import RoutedStackingClassifier
from experiments.cli import COMMANDS, build_app
from experiments.commands import predict
from experiments.demo_data import taxonomy_rows
from experiments.prediction_files import write_table
from tests.experiments.command_line import read_rows, run, write_rows
from tests.scoring import scores_by_hand
from tests.support import generated_documents, random_taxonomy

TAXONOMY = random_taxonomy(0)
TEXTS, LABELS = generated_documents(TAXONOMY, 400, signal=0.35)
ROWS = [{"id": f"d{at}", "text": text, "labels": LABELS[at][0]} for at, text in enumerate(TEXTS)]
QUICK = ("--folds", 2, "--n-jobs", 1, "--routing", "off")
TRAIN = ("train", "train.csv", "--taxonomy", "nodes.csv")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    train = write_rows(folder / "train.csv", ROWS[:300])
    nodes = write_rows(folder / "nodes.csv", taxonomy_rows(TAXONOMY))
    write_rows(folder / "test.csv", ROWS[300:])
    run("train", train, "--taxonomy", nodes, "--max-error", 0.3, "--folds", 2, "--out", folder / "model")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "copy"))


@pytest.fixture
def fits(monkeypatch):
    """Interrupts each fit, and lists the model and the arguments that it was given."""
    calls = []

    def fit(model, X, y, weights, **more):
        calls.append((model, {"X": X, "y": y, **more}))
        raise KeyboardInterrupt

    monkeypatch.setattr(RoutedStackingClassifier, "fit", fit)
    return calls


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_predict_gives_the_librarys_answers_batch_by_batch(monkeypatch):
    monkeypatch.setattr(predict, "BATCH_SIZE", 40)
    write_rows("new.csv", [{"text": text} for text in ["", *TEXTS[300:]]])
    result = run("predict", "model", "new.csv", "--out", "answers.jsonl")
    model, answers = RoutedStackingClassifier.load("model"), read_rows("answers.jsonl")
    expected = model.predict_details(["", *TEXTS[300:]])
    assert list(answers[0]) == list(expected)
    for field in ("id", "labels", "names", "route", "review"):
        assert [row[field] for row in answers] == expected[field].tolist()
    for field in ("confidence", "difficulty"):
        assert [row[field] for row in answers] == pytest.approx(expected[field].tolist(), abs=1e-6)
    assert answers[0]["review"] and not result.out
    assert f"101 answers to answers.jsonl: {sum(row['review'] for row in answers)} flagged" in result.err
    assert "at most 30%" in result.err and model.review_.rule in result.err


def test_predicts_options_reach_the_sheet():
    options = ["--candidates", 2, "--keep-columns", "--explain", "--coverage", 0.8, "--spot-check", 1]
    run("predict", "model", "test.csv", *options, "--out", "sheet.csv")
    rows = read_rows("sheet.csv")
    assert {"text", "candidate_2", "candidate_set", "explanation", "corrected"} <= set(rows[0])
    assert "candidate_3" not in rows[0] and {row["review"] for row in rows} == {"true"}


def test_a_rate_that_cannot_be_shown_flags_everything_and_says_why():
    result = run("predict", "model", "test.csv", "--max-error", 0.001, "--back-off", 0.9, "--out", "a.jsonl")
    answers = read_rows("a.jsonl")
    assert all(row["review"] for row in answers) and "at least 2,302 held-out documents" in result.err
    assert any(not row["labels"] or not TAXONOMY.is_leaf[TAXONOMY.index[row["labels"][0]]] for row in answers)


def test_an_empty_input_gives_a_header():
    Path("empty.csv").write_text("id,text\n")
    assert "Wrote 0 answers" in run("predict", "model", "empty.csv", "--out", "sheet.csv").err
    (header,) = Path("sheet.csv").read_text("utf-8-sig").splitlines()
    assert header.startswith("id,labels,names,confidence")


def test_evaluate_agrees_with_an_independent_scorer_of_the_predictions():
    rows = [ROWS[300] | {"labels": "stranger"}, ROWS[301] | {"text": ""}, *ROWS[302:]]
    write_rows("test.csv", rows)
    run("predict", "model", "test.csv", "--out", "answers.jsonl")
    answers = read_rows("answers.jsonl")
    expected = scores_by_hand(TAXONOMY, [[row["labels"]] for row in rows], [own["labels"] for own in answers])
    result = run("evaluate", "model", "test.csv", "--json", "--report", "report.html")
    summary = json.loads(result.out)
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert summary["review"]["answered"] == pytest.approx(sum(not own["review"] for own in answers))
    assert "count as errors: 'stranger'" in result.err and "<html" in Path("report.html").read_text()
    lines = run("evaluate", "model", "test.csv").out.splitlines()
    (routed,) = (line.split()[2:5] for line in lines if "routed result" in line)
    assert routed == [f"{score:.1f}" for score in expected.values()]


def test_train_accounts_for_every_row():
    write_rows("train.csv", [ROWS[0] | {"text": ""}, ROWS[1] | {"labels": ""}, *ROWS[2:60]])
    write_rows("sheet.csv", [{"id": "d2", "corrected": "typo"}, {"id": "d3", "corrected": ""}])
    out = run("train", "train.csv", "sheet.csv", *QUICK, "--max-error", 0.01, "--out", "flat").out
    for part in [
        "Read 58 documents, 1 of them from returned sheets",
        "1 row without text",
        "1 row without a label",
        "1 row of sheets with nothing",
        "Replaced 1 row",
        "new classes: 'typo'",
        "one label for each document; answers end at leaves",
        "routing is off",
        "every answer is flagged for review",
        "Rule: an answer is right when",
    ]:
        assert part in out


def test_every_plain_parameter_has_a_flag(fits):
    same_name = {"preset": "full", "routing": "published", "max_routed_share": 0.4, "encoder": "e"}
    same_name |= {"max_tokens": 9, "max_labels": 3, "favour": "macro", "max_error": 0.05, "held_out": 0.3}
    same_name |= {"right_f1": 0.8, "shortlist": 7, "n_jobs": 2}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in same_name.items()]
    more = "--language none --defer a --defer b --single-label --inner-nodes --keep-texts --folds 4 --seed 11"
    run(*TRAIN, *flags, *more.split(), "--out", "new", status=130)
    others = {"taxonomy": TAXONOMY, "language": None, "deferred": ["a", "b"], "multi_label": False}
    others |= {"inner_nodes": True, "keep_texts": True, "cv": 4, "random_state": 11}
    stages = dict.fromkeys(["base_models", "stacker", "specialist", "detector", "meta_features"])
    assert fits[0][0].get_params(deep=False) == same_name | others | stages


def test_flags_override_the_parameters_file_even_with_a_default_value(fits):
    Path("params.toml").write_text('taxonomy = "nodes.csv"\ncv = 3\nlanguage = "pt"\nmax_labels = 2\n')
    run(
        "train",
        "train.csv",
        "--params",
        "params.toml",
        "--folds",
        5,
        "--defer",
        "none",
        "--out",
        "new",
        status=130,
    )
    model = fits[0][0]
    assert (model.cv, model.language, model.max_labels, model.taxonomy) == (5, "pt", 2, TAXONOMY)
    assert model.deferred == []


def test_a_calibration_file_gives_one_document_of_each_new_group(fits):
    write_rows("train.csv", [row | {"firm": "old"} for row in ROWS[:9]])
    firms = ["old", "new", "new", "", ""]
    write_rows("fresh.csv", [ROWS[10 + at] | {"firm": firm} for at, firm in enumerate(firms)])
    run(*TRAIN, "--group-column", "firm", "--calibration-file", "fresh.csv", "--out", "new", status=130)
    texts, _ = fits[0][1]["calibration"]
    assert texts == [TEXTS[11], *TEXTS[13:15]]


def test_a_path_never_seen_in_training_is_an_error_and_no_refusal():
    for name, rows in (("train.csv", ROWS[:60]), ("fresh.csv", [ROWS[60] | {"labels": "new"}, *ROWS[61:70]])):
        write_rows(name, [row | {"labels": f"top/{row['labels']}"} for row in rows])
    paths = ("--path-separator", "/")
    run("train", "train.csv", *paths, *QUICK, "--calibration-file", "fresh.csv", "--out", "model")
    model = RoutedStackingClassifier.load("model")
    assert (model.error_bound(0.5).held_out, len(model.precedents_.ids)) == (10, 60)
    write_rows("test.csv", [ROWS[70] | {"labels": "top/newer"}])
    summary = json.loads(run("evaluate", "model", "test.csv", *paths, "--json").out)
    assert (summary["exact_match"], summary["unknown_labels"]) == (0, ["top/newer"])


def test_feature_files_may_differ_in_width():
    Path("train.svm").write_text("".join(f"c{at % 2} {at % 2}:1 {2 + at}:0.1\n" for at in range(30)))
    Path("test.svm").write_text("c0 0:1\nc1 1:1 99:1\n")
    run("train", "train.svm", *QUICK, "--calibration-file", "test.svm", "--out", "model")
    run("predict", "model", "test.svm", "--out", "answers.jsonl")
    assert [row["labels"] for row in read_rows("answers.jsonl")] == [["c0"], ["c1"]]
    assert json.loads(run("evaluate", "model", "test.svm", "--json").out)["exact_match"] == 100


def test_rows_to_recode_are_written_before_fitting_and_replace_no_earlier_list(fits):
    retired = ROWS[0]["labels"]
    write_rows("map.csv", [{"old": retired, "new": ""}])
    Path("new-recode.xlsx").write_text("a coder's work")
    out = run("train", "train.csv", "--label-map", "map.csv", "--out", "new.hardstack", status=130).out
    assert f"Wrote {LABELS[:300].count([retired])} rows to recode to new-recode-2.xlsx" in out
    assert Path("new-recode-2.xlsx").exists() and Path("new-recode.xlsx").read_text() == "a coder's work"
    assert [retired] not in fits[0][1]["y"]


def test_an_audits_sheet_goes_back_to_train(fits):
    rows = [{"text": f"topic{at % 2} word{at % 2} row{at}", "label": f"c{at % 2}"} for at in range(60)]
    write_rows("train.csv", [*rows[:7], rows[7] | {"label": "c0"}, *rows[8:]])
    run("audit", "train.csv", *QUICK, "--out", "suspects.csv")
    first = read_rows("suspects.csv")[0]
    assert [first[name] for name in ("id", "given", "suggested", "corrected")] == ["8", "c0", "c1", ""]
    write_rows("suspects.csv", [first | {"corrected": "c1"}])
    run("train", "train.csv", "suspects.csv", "--out", "new", status=130)
    assert fits[0][1]["y"] == [[row["label"]] for row in rows]


MISTAKES = {
    "train absent.csv --out new": "absent.csv",
    "train train.csv --text-column body --out new": "train.csv has no column 'body'",
    "train odd.csv --taxonomy nodes.csv --out new": "odd.csv, line 3: label 'stranger' is not in",
    "train train.csv --taxonomy cycle.csv --out new": "cycle.csv, line 3: the taxonomy has a cycle",
    "train absent.csv --out nowhere/new": "there is no folder",
    "train train.csv --out train.csv": "would overwrite the input",
    "train train.csv --taxonomy nodes.csv --out ./nodes.csv": "would overwrite the input",
    "train train.csv --calibration-file test.csv --out test.csv": "would overwrite the input",
    "train train.csv --label-map odd.csv --recode-out a.csv --out a.csv": "different names",
    "train train.csv --held-out 0.3 --out new": "only with --max-error",
    "train train.csv --calibration-file partial.csv --out new": "no random sample",
    "train train.csv --preset best --out new": "preset must be one of",
    "predict absent test.csv --out a.csv": "absent",
    "predict train.csv test.csv --out a.csv": "train.csv",
    "predict model absent.csv --out a.xlsx": "absent.csv",
    "predict model cycle.csv --out a.csv": "cycle.csv has no column 'text'",
    "predict model test.csv --out test.csv": "would overwrite the input",
    "predict model test.csv --out a.pdf": "cannot tell what to write",
    "predict model empty.csv --coverage 0.9999 --out a.csv": "coverage can be at most",
    "predict model empty.csv --max-error 5 --out a.csv": "max_error must be",
    "predict model empty.csv --back-off 2 --out a.csv": "back_off must be",
    "predict model torn.csv --out odd.csv": "torn.csv, line 4",
    "evaluate model empty.csv": "empty.csv has no column 'labels'",
    "evaluate model test.csv --report model": "would overwrite the input",
    "audit train.csv --out train.csv": "would overwrite the input",
}


@pytest.mark.parametrize("command", MISTAKES)
def test_a_mistake_ends_in_one_message_and_changes_no_file(command, monkeypatch):
    monkeypatch.setattr(predict, "BATCH_SIZE", 1)
    Path("odd.csv").write_text("text,label\na,n1\nb,stranger\n")
    Path("cycle.csv").write_text("node,parent\na,b\nb,a\n")
    Path("empty.csv").write_text("text\n")
    Path("torn.csv").write_text("id,text\n1,a\n2,b\n3,c,d\n")
    Path("partial.csv").write_text("text,corrected\na,n1\nb,\n")
    before = contents()
    (message,) = run(*command.split(), status=2).err.splitlines()
    assert message.startswith("error: ") and MISTAKES[command] in message
    assert contents() == before


@pytest.mark.parametrize("out", ["answers.csv", "answers.xlsx"])
def test_ctrl_c_while_writing_leaves_the_previous_output(out, monkeypatch):
    write = RoutedStackingClassifier.predict_details

    def interrupted(model, X, ids, **options):
        if ids[0] != "d300":
            signal.default_int_handler(signal.SIGINT, None)
        return write(model, X, ids, **options)

    monkeypatch.setattr(predict, "BATCH_SIZE", 10)
    monkeypatch.setattr(RoutedStackingClassifier, "predict_details", interrupted)
    Path(out).write_text("previous")
    before = contents()
    assert not run("predict", "model", "test.csv", "--out", out, status=130).err.strip()
    assert contents() == before


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from experiments.cli import COMMANDS, build_app\n"
        "for name in COMMANDS: build_app()([name, '--help'], standalone_mode=False)\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=root
    )
    heavy = {"numpy", "sklearn", "numba", "torch", "hierarchy", "base_models", "detector", "ensemble"}
    assert done.stdout.count("Usage:") == len(COMMANDS)
    assert not heavy & set(done.stderr.split())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["sheet.csv", "sheet.tsv", "sheet.csv.gz", "sheet.jsonl"])
def test_our_sheets_are_read_right_beside_a_file_in_another_encoding(fits, name, encoding):
    Path("old.csv").write_text("id,text,labels\n1,pão,a\n2,maçã,b\n", encoding)
    write_table(name, [{"id": "3", "text": "açúcar", "corrected": "a"}])
    run("train", "old.csv", name, "--encoding", encoding, "--out", "new", status=130)
    assert fits[0][1]["X"] == ["pão", "maçã", "açúcar"]


@pytest.mark.parametrize("command", ["train", "audit", "tune"])
def test_a_taxonomy_that_the_parameters_name_is_not_overwritten(command):
    Path("params.toml").write_text('taxonomy = "nodes.csv"')
    result = run(command, "train.csv", "--params", "params.toml", "--out", "nodes.csv", status=2)
    assert "would overwrite the input" in result.err


@pytest.mark.parametrize("name", ["train", "predict", "evaluate", "audit", "tune", "curves", "reproduce"])
def test_the_example_in_a_commands_help_parses(name):
    command = get_command(build_app()).commands[name]
    (example,) = re.findall(rf"`hardstack {name} (.*)`", command.help)
    given = command.make_context(name, example.split()).params
    assert example.split()[-1] in map(str, given.values())


def test_the_experiment_in_runs_help_is_valid():
    Path("tickets").mkdir()
    shutil.copy("train.csv", "tickets")
    (example,) = re.findall(r"```toml(.*)```", get_command(build_app()).commands["run"].help, re.DOTALL)
    Path("experiment.toml").write_text(example)
    run("run", "experiment.toml", "--out", "results", "--export-folds")
    assert len(read_rows("results/folds.jsonl")) == 5 * 300
