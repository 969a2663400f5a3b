import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import f1_score

from base_models import BaseModel, HierarchicalClassifier, LinearSVMClassifier, TopDown
from base_models.neural.checkpoint import Checkpoint
from base_models.neural.encoder import FrozenEncoder
from ensemble import RoutedStackingClassifier, write_scores
from experiments.commands.reproduce import Paper, reproduce
from experiments.commands.run import run
from experiments.parameters import estimator_parameters, read_toml
from experiments.runs import outputs, runner
from experiments.runs.config import parse_experiment
from experiments.runs.papers import majority_bias
from experiments.runs.papers.massifica import BlockingTopDown
from hierarchy import InputError, SettingError
from hierarchy.metrics import document_f1
from tests.support import generated_documents, random_taxonomy, term_matrix

TAXONOMY = random_taxonomy(1)
HEAD = """
[folds]
count = 3
inner = 2
[data.toy]
folder = "data"
flat = true
"""
STACK = """
[systems.stack]
routing = "published"
stacker = "ensemble:ClassicalStacker"
detector = { use = "sklearn.ensemble:RandomForestClassifier", n_estimators = 5 }
base_models.svm = "base_models:LinearSVMClassifier"
base_models.knn = { use = "base_models:NeighboursClassifier", n_neighbors = 1 }
base_models.guess = "sklearn.dummy:DummyClassifier"
"""
SINGLE = """
[systems."<b>svm"]
learner = "base_models:LinearSVMClassifier"
"""


def write_data(folder):
    folder.mkdir()
    for seed, (part, count) in enumerate({"train": 150, "test": 60}.items()):
        texts, labels = generated_documents(TAXONOMY, count, seed, signal=0.35)
        frame = pd.DataFrame({"id": [f"{part}{n}" for n in range(count)], "text": texts, "labels": labels})
        frame.to_json(folder / f"{part}.jsonl", orient="records", lines=True)
    rows = [
        f"{node},{TAXONOMY.nodes[up[0]] if up else ''}"
        for node, up in zip(TAXONOMY.nodes, TAXONOMY.parents, strict=True)
    ]
    (folder / "hierarchy.csv").write_text("\n".join(["node,parent", *rows]))


def trials(folder, text):
    """Run without writing any report."""
    (file := folder / "experiment.toml").write_text(text)
    (folder / "out" / "trials").mkdir(parents=True, exist_ok=True)
    return runner.run_experiment(parse_experiment(read_toml(file), file), folder, folder / "out", 1)[0]


def table(folder, name):
    return pd.read_csv(folder / "out" / "tables" / f"{name}.csv")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    write_data(folder / "data")
    (folder / "experiment.toml").write_text(HEAD + STACK + SINGLE)
    run(folder / "experiment.toml", folder / "out", n_jobs=2)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.fixture(scope="module")
def predictions(finished):
    frame = pd.read_json(finished / "out" / "predictions.jsonl.gz", lines=True)
    return frame.assign(truth=frame.truth.str[0], labels=frame.labels.str[0]).set_index("system")


@pytest.fixture
def fits(monkeypatch):
    calls, learn = [], BaseModel.learn
    monkeypatch.setattr(BaseModel, "learn", lambda *given: calls.append(1) or learn(*given))
    return calls


def test_scores_are_scikit_learns_on_the_recorded_predictions(finished, predictions):
    scores = table(finished, "scores").set_index("system")
    kinds = ["best single model", "majority vote", "plain stacking", "perfect detector (oracle)"]
    assert scores.index.tolist() == ["stack", *(f"stack: {kind}" for kind in kinds), "<b>svm"]
    for system, row in scores.iterrows():
        folds = predictions.loc[system].groupby("fold")
        expected = np.mean([f1_score(own.truth, own.labels, average="macro") for _, own in folds])
        assert row["macro F1"] == pytest.approx(100 * expected)
    own = predictions.loc["stack"]
    difficult = own[own.wrong_models >= 2]
    row = table(finished, "difficulty").set_index(["part", "system"]).loc["difficult", "stack"]
    assert row.documents == len(difficult) > 0
    by_fold = (difficult.truth == difficult.labels).groupby(difficult.fold).mean()
    assert row["exact match"] == pytest.approx(100 * by_fold.mean())
    assert len(table(finished, "tests")) == 2 * 4
    assert set(table(finished, "folds")["best single model"].dropna()) == {"svm"}


def test_the_oracle_agrees_with_the_real_detector_wherever_that_is_right(predictions):
    own = predictions.loc["stack"].set_index("id")
    oracle, plain = (
        predictions.loc[f"stack: {kind}"].set_index("id").labels
        for kind in ("perfect detector (oracle)", "plain stacking")
    )
    difficult = own.wrong_models >= 2
    assert (oracle == own.labels)[difficult == own.routed].all()
    assert (oracle == plain)[~difficult].all()
    assert (oracle != plain).any()


def test_a_fold_gets_the_answers_of_the_estimator(folder):
    results = trials(folder, HEAD + STACK)
    split, taxonomy = results.splits[1], results.data.taxonomy
    parameters = estimator_parameters(read_toml(folder / "experiment.toml")["systems"]["stack"])
    model = RoutedStackingClassifier(taxonomy, cv=split.train.folds, n_jobs=1, **parameters)
    model.fit(split.train.X, taxonomy.decode(split.train.labels))
    assert results.trials["stack"][1].answers == model.predict(split.test.X)


def test_the_report_escapes_names_and_the_record_has_seed_and_versions(finished):
    page = (finished / "out" / "report.html").read_text("utf-8")
    assert "&lt;b&gt;svm" in page and "<b>" not in page
    assert "hardest documents" in page
    record = json.loads((finished / "out" / "run.json").read_text("utf-8"))
    assert (record["experiment"]["seed"], record["versions"]["numpy"]) == (0, np.__version__)


def test_resuming_redoes_only_missing_and_damaged_trials(folder, monkeypatch):
    files = sorted((folder / "out" / "trials").iterdir())
    before = [json.loads(file.read_bytes())["answers"] for file in files]
    files[0].unlink()
    files[1].write_text("{")
    written, write = [], runner.write_text
    monkeypatch.setattr(runner, "write_text", lambda path, text: written.append(path) or write(path, text))
    trials(folder, HEAD + STACK + SINGLE)
    assert sorted(written) == files[:2]
    assert [json.loads(file.read_bytes())["answers"] for file in files] == before


def test_another_stacker_fits_no_base_model(folder, fits):
    other = '[systems.other]\nlike = "stack"\nstacker = "sklearn.naive_bayes:GaussianNB"'
    results = trials(folder, HEAD + STACK + other)
    assert not fits
    assert (results.answers["stack"] != results.answers["other"]).nnz


@pytest.mark.parametrize("change", ["text", "seed", "setting"])
def test_a_change_is_never_served_from_earlier_results(folder, fits, change):
    text = HEAD + SINGLE + 'architecture = "by_level"' * (change == "setting")
    if change == "text":
        file = folder / "data" / "test.jsonl"
        file.write_text(file.read_text().replace('"text":"', '"text":"new ', 1))
    trials(folder, "seed = 1\n" * (change == "seed") + text)
    assert len(fits) == 3


def test_other_weights_under_an_encoders_name_make_another_trial(folder, monkeypatch):
    (file := folder / "experiment.toml").write_text(
        HEAD + STACK + 'base_models.bert = "base_models:FineTunedClassifier"'
    )
    experiment = parse_experiment(read_toml(file), file)
    data = runner.load_data_set("toy", experiment.data["toy"])

    def fingerprint(weights):
        monkeypatch.setattr(Checkpoint, "load", lambda _: SimpleNamespace(fingerprint=lambda: weights))
        return runner.contenders(experiment, data, folder, 1)[0].fingerprint

    assert fingerprint("old") == fingerprint("old") != fingerprint("new")


def test_plain_stacking_reads_the_deferred_models_too(folder):
    own = STACK.replace('"published"', '{ cut = 0.5 }\ndeferred = ["svm"]')
    results = trials(folder, HEAD + own + '[systems.off]\nlike = "stack"\nrouting = "off"')
    assert not (results.answers["stack: plain stacking"] != results.answers["off"]).nnz
    assert "off: perfect detector (oracle)" not in results.answers


def test_the_oracle_has_a_specialist_where_the_system_has_none(folder):
    own = STACK.replace('routing = "published"', "").replace(
        'stacker = "ensemble:ClassicalStacker"', "shortlist = 2"
    )
    results = trials(folder, HEAD + own + '[systems.fixed]\nlike = "stack"\nrouting = { cut = 0.5 }')
    assert "no base model is deferred" in results.trials["stack"][0].stack.routing
    oracle, fixed = (results.answers[f"{name}: perfect detector (oracle)"] for name in ("stack", "fixed"))
    assert not (oracle != fixed).nnz
    assert (oracle != results.answers["stack: plain stacking"]).nnz


def test_plots_judge_by_right_f1_and_blame_the_standard_stacker(folder, monkeypatch):
    own = STACK.replace('"published"', '{ cut = 1.0 }\ndeferred = ["svm"]\nright_f1 = 0.5')
    results = trials(folder, HEAD.replace("flat = true", "") + own)
    drawn = {}
    for name in ("reliability_diagram", "errors_by_wrong_models"):
        monkeypatch.setattr(outputs.plots, name, lambda *given, name=name: drawn.update({name: given[1]}))
    assert "at least 0.5" in next(outputs._diagnosis(results, "stack")).parts[0]
    # Nothing is routed, so the answers are the standard stacker's.
    f1 = document_f1(results.truth, results.answers["stack"], results.data.taxonomy)
    assert ((f1 >= 0.5) & (f1 < 1)).any()
    assert (drawn["reliability_diagram"] == (f1 >= 0.5)).all()
    assert (drawn["errors_by_wrong_models"] == (f1 < 0.5)).all()


def test_no_table_replaces_an_input(folder):
    text = HEAD.replace('folder = "data"', 'train = "out/tables/scores.csv"') + SINGLE
    (folder / "experiment.toml").write_text(text)
    with pytest.raises(InputError, match="would overwrite the input"):
        run(folder / "experiment.toml", folder / "out")


def test_scores_made_on_exported_folds_join_the_stack(folder):
    text = HEAD.replace("count = 3", 'kind = "fixed"') + STACK + 'imported.gpu.files = "scores/{data}/{fold}"'
    (folder / "experiment.toml").write_text(text)
    run(folder / "experiment.toml", folder / "out", export_folds=True)
    with pytest.raises(InputError, match="cannot read the imported scores"):
        trials(folder, text)
    rows = pd.read_json(folder / "out" / "folds.jsonl", lines=True)
    train, truth = rows[rows.part == "train"], pd.get_dummies(rows.labels.str[0])
    (scores := folder / "scores" / "toy" / "0").mkdir(parents=True)

    def best_single(values):
        for inner, own in rows.groupby("inner_fold", dropna=False):
            learned = train.id[train.inner_fold != inner]
            write_scores(scores / f"{inner}.npz", own.id, truth.columns, learned, values.loc[own.index])
        return trials(folder, text).trials["stack"][0].stack.best_single

    assert best_single(truth) == "gpu"
    # Perfect on the test documents alone, it must not be chosen.
    assert best_single(truth.mul(rows.part == "test", axis=0) * 0.9 + 0.01) == "svm"
    run(folder / "experiment.toml", folder / "out", n_jobs=1)
    best = table(folder, "scores").set_index("system").loc["stack: best single model"]
    share = best["exact match"] / 100
    assert best["exact match margin"] == pytest.approx(196 * np.sqrt(share * (1 - share) / 60), rel=0.2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sed = 1\n" + HEAD + SINGLE, r"unknown key sed \(did you mean seed"),
        (HEAD.replace("inner", "iner") + SINGLE, "unknown key folds.iner"),
        (
            HEAD + "layout.text_column = 'a'" + SINGLE,
            r"data.toy.layout.text_column \(did you mean text_columns",
        ),
        (HEAD + SINGLE + STACK.replace("n_neighbors", "neighbors"), "systems.stack: .*knn.neighbors"),
        (HEAD + STACK + SINGLE + "architectur = 'leaves'", "svm: unknown key 'architectur'"),
        (HEAD + SINGLE + STACK + "max_routed_share = 2", "systems.stack: max_routed_share"),
        (HEAD + STACK + SINGLE + "postprocess = 'smooth'", "svm: postprocess must be one of"),
        (HEAD + STACK + SINGLE + "threshold = 2", "svm: threshold must be"),
        (HEAD + STACK + "cv = 3", "inner in"),
        (HEAD + STACK + "thresholds = [0.5]", "for a single classifier"),
        (HEAD + SINGLE + "like = 'stack'", "earlier system"),
        (HEAD + "train = 'a.csv'" + SINGLE, "exactly one of"),
        (HEAD + "folds = 'a.csv'" + SINGLE, "go together"),
        (HEAD.replace("toy", '"../up"') + SINGLE, "cannot start with a dot"),
    ],
    ids=range(14),
)
def test_mistakes_are_refused_before_any_fit(folder, fits, text, message):
    shutil.rmtree(folder / "out")
    with pytest.raises(SettingError, match=message):
        trials(folder, text)
    assert not fits


def test_blocking_equals_plain_top_down_at_each_threshold():
    texts, labels = generated_documents(TAXONOMY, 150, max_labels=2, signal=0.3)
    X, svm = term_matrix(texts), LinearSVMClassifier()
    model = HierarchicalClassifier(svm, BlockingTopDown(), TAXONOMY, threshold=0.5)
    scores = clone(model).fit(X[:100], labels[:100]).node_probabilities(X[100:]).to_dense()
    for threshold in (0.1, 0.5):
        plain = model.set_params(architecture=TopDown("threshold", threshold)).fit(X[:100], labels[:100])
        assert ((plain.node_probabilities(X[100:]).to_dense() >= threshold) == (scores >= threshold)).all()


def test_massifica_sweeps_from_one_fit_and_shows_the_published_figures(folder, fits):
    reproduce(Paper.MASSIFICA, folder / "data", folder / "out", folds=2, n_jobs=1)
    assert len(fits) == 6 * 2
    sweep = table(folder, "table-6.1").query("system == 'SVM top-down'")
    assert sweep["folds that chose it"].sum() == 2
    assert sweep.query("threshold == -0.8").source.tolist() == ["ours", "published"]
    overall = table(folder, "table-6.4").query("level == 'all'").set_index("system")
    assert overall["published macro F1"]["AdaBoost top-down"] == "34.9 ± 0.4"
    assert (overall["micro F1"] > 40).all()
    assert (folder / "out" / "figure-6.4.png").exists()


def test_majority_bias_says_when_it_replaces_the_transformers(folder, monkeypatch, capsys):
    monkeypatch.setattr(majority_bias, "has_gpu", lambda: False)
    encoder = SimpleNamespace(fingerprint="", max_tokens=0, transform=lambda texts: embed(texts).toarray())
    monkeypatch.setattr(FrozenEncoder, "load", lambda *_: encoder)
    reproduce(Paper.MAJORITY_BIAS, folder / "data", folder / "out", folds=2, n_jobs=1)
    assert "BERT and XLNet are replaced" in capsys.readouterr().out
    ours, scores = table(folder, "table-3").iloc[0], table(folder, "scores").set_index("system")["macro F1"]
    assert float(ours["gain of routing"]) == pytest.approx(
        scores["published"] - scores["published: plain stacking"]
    )
    assert table(folder, "table-1").documents.tolist() == [210, 18846, 24897]
    # Seven models, each with a training and a test entry in two folds, serve both systems.
    assert len(list((folder / "out" / "banks").iterdir())) == 3 * 2 * 3 + 7 * 2 * 2


def test_with_a_gpu_the_papers_own_transformers_stay(monkeypatch):
    monkeypatch.setattr(majority_bias, "has_gpu", lambda: True)
    file = Path(majority_bias.__file__).with_name("majority-bias.toml")
    content = read_toml(file)
    assert majority_bias.NO_GPU not in majority_bias.adapt(content)
    for system in parse_experiment(content, file).systems.values():
        models = dict(estimator_parameters(system.parameters)["base_models"])
        assert (len(models), models["xlnet"].encoder) == (7, "xlnet/xlnet-base-cased")


def test_feature_files_serve_stacks_and_single_classifiers(tmp_path):
    texts, labels = generated_documents(TAXONOMY, 120, signal=0.8)
    classes = [TAXONOMY.index[own[0]] for own in labels]
    dump_svmlight_file(term_matrix(texts).toarray(), classes, str(tmp_path / "train.svm"))
    results = trials(tmp_path, HEAD.replace('folder = "data"', 'train = "train.svm"') + STACK + SINGLE)
    assert all(results.scores[system]["micro_f1"].mean() > 60 for system in results.trials)


def embed(texts):
    return HashingVectorizer(n_features=64, dtype=np.float32).transform(texts)
