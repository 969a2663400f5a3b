from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from base_models import BaseModel, CentroidClassifier, LinearSVMClassifier, NeighboursClassifier
from base_models.views import TextViewer
from ensemble import (
    BankFolder,
    PairStacker,
    RoutedStackingClassifier,
    Routing,
    fit_bank,
    predict_bank,
    score_models,
    training_folds,
    trim_banks,
)
from hierarchy import InputError, SettingError, Taxonomy
from tests.support import generated_documents, random_taxonomy

TAXONOMY = random_taxonomy(0, size=20)
TEXTS, LABELS = generated_documents(TAXONOMY, 160)
X, Y, X_TEST = TEXTS[:120], LABELS[:120], TEXTS[120:]
BOTH = ("svm", "centroid")


def stack(taxonomy=TAXONOMY, **settings):
    members = [("svm", BaseModel(LinearSVMClassifier())), ("centroid", BaseModel(CentroidClassifier()))]
    return RoutedStackingClassifier(taxonomy, base_models=members, cv=3, n_jobs=1).set_params(**settings)


def assert_same(first, second):
    np.testing.assert_array_equal(first.to_dense(np.nan), second.to_dense(np.nan))


@pytest.fixture
def folder(tmp_path):
    assert score_models(stack(), X, Y, X_TEST, folder=tmp_path / "bank").fitted == BOTH
    return tmp_path / "bank"


@pytest.fixture
def calls(monkeypatch):
    """The base models' fits, and the computations of features."""
    calls = {BaseModel: 0, TextViewer: 0}

    def count(owner):
        learn = owner.learn

        def counted(*arguments):
            calls[owner] += 1
            return learn(*arguments)

        monkeypatch.setattr(owner, "learn", counted)

    count(BaseModel)
    count(TextViewer)
    return calls


@pytest.mark.parametrize("max_labels", [1, 3])
def test_banks_give_what_fit_gives(max_labels, tmp_path):
    taxonomy = random_taxonomy(1, size=25, dag=True)
    texts, labels = generated_documents(taxonomy, 160, max_labels=max_labels, signal=0.3)
    weights = np.random.default_rng(0).integers(0, 4, 120)
    model = stack(taxonomy, shortlist=2, routing=Routing(cut=0.3), deferred=["svm"])
    for _ in range(2):
        banks = score_models(
            model, texts[:120], labels[:120], texts[120:], folder=tmp_path, sample_weight=weights
        )
    outcome = predict_bank(model, banks, fit_bank(model, banks)[0])
    assert banks.fitted == () and outcome.routed.any() and not hasattr(model, "stack_")
    fitted = clone(model).fit(texts[:120], labels[:120], weights)
    assert_same(outcome.verdict.probabilities, fitted.node_probabilities(texts[120:]))
    computed = fitted.stack_.raw_scores(fitted.stack_.viewer.views(np.array(texts[120:], object)), BOTH)
    for name, scores in trim_banks(model, banks).test.items():
        assert len(scores.values) < len(banks.test[name].values)
        assert_same(scores, computed[name])
    folds = training_folds(model, texts[:120], labels[:120], sample_weight=weights)
    assert folds[weights > 0].tolist() == banks.train.folds.tolist() and set(folds[weights == 0]) == {-1}


@pytest.mark.parametrize(
    "change",
    [
        {"stacker": PairStacker(n_trees=3)},
        {"stacker": LogisticRegression()},
        {"specialist": LogisticRegression(), "detector": DecisionTreeClassifier(max_depth=2)},
        {"routing": "off", "shortlist": 40},
        {"deferred": ["svm"]},
        {"base_models": [("renamed", BaseModel(LinearSVMClassifier(), calibration="temperature"))]},
    ],
)
def test_changing_the_upper_stages_fits_nothing(change, calls, folder):
    assert calls == {BaseModel: 2 * (3 + 1), TextViewer: 1}
    model = stack(**change)
    banks = score_models(model, X, Y, X_TEST, folder=folder)
    outcome = predict_bank(model, banks, fit_bank(model, banks)[0])
    assert calls == {BaseModel: 2 * (3 + 1), TextViewer: 1}
    assert np.mean(outcome.verdict.answers.indices == TAXONOMY.encode(LABELS[120:]).indices) > 0.6


def test_only_what_is_missing_is_fitted(calls, folder):
    model = stack()
    model.base_models.append(("knn", BaseModel(NeighboursClassifier())))
    assert score_models(model, X, Y, folder=folder).fitted == ("knn",)
    assert calls[BaseModel] == 8 + 3
    banks = score_models(model, X, Y, X_TEST[:5], folder=folder)
    assert calls[BaseModel] == 8 + 3 + 3 and len(banks.test["svm"]) == 5


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (stack(), {"X": [X[0] + " x1", *X[1:]]}),
        (stack(), {"y": [Y[1], Y[0], *Y[2:]]}),
        (stack(), {"X_test": X_TEST[::-1]}),
        (stack(), {"sample_weight": [2] + [1] * 119}),
        (stack(), {"groups": np.arange(120) // 2}),
        (stack(cv=4), {}),
        (stack(random_state=1), {}),
        (stack(language=None), {}),
        (stack(multi_label=True), {}),
        (stack(Taxonomy(TAXONOMY.nodes, TAXONOMY.parents, TAXONOMY.nodes, TAXONOMY.descriptions)), {}),
    ],
)
def test_changed_inputs_never_hit(model, changes, folder):
    assert score_models(model, **{"X": X, "y": Y, "X_test": X_TEST} | changes, folder=folder).fitted == BOTH


def test_changed_parameters_refit_that_model_alone(folder):
    model = stack()
    banks = score_models(model, X, Y, folder=folder)
    model.base_models[0][1].learner.C = 0.1
    with pytest.raises(SettingError, match="lack the base model 'svm'"):
        fit_bank(model, banks)
    assert score_models(model, X, Y, folder=folder).fitted == ("svm",)
    with pytest.raises(InputError, match="no test scores"):
        predict_bank(stack(), banks, fit_bank(stack(), banks)[0])


@pytest.mark.parametrize("change", [{"language": "pt"}, {"cv": 4}, {"multi_label": True}, {"taxonomy": None}])
def test_a_setting_that_the_scores_depend_on_cannot_change_above_them(change):
    banks = score_models(stack(), X, Y)
    with pytest.raises(SettingError, match=f"another {next(iter(change))}: call score_models again"):
        fit_bank(stack(**change), banks)


def test_feature_matrices_are_keyed_by_their_values(tmp_path):
    matrix = sparse.random_array((120, 30), density=0.2, format="csr", rng=0)
    runs = [matrix, matrix.copy(), matrix * 2]
    assert [score_models(stack(), own, Y, folder=tmp_path).fitted for own in runs] == [BOTH, (), BOTH]


def test_a_large_taxonomy_refits_only_for_a_longer_shortlist(tmp_path, monkeypatch):
    monkeypatch.setattr("ensemble.banks.SMALL_TAXONOMY", 0)
    runs = [score_models(stack(shortlist=width), X, Y, folder=tmp_path) for width in (2, 4, 2)]
    assert [banks.fitted for banks in runs] == [BOTH, BOTH, ()]
    assert_same(runs[0].train.scores["svm"], runs[2].train.scores["svm"])
    with pytest.raises(SettingError, match="call score_models again"):
        fit_bank(stack(shortlist=4), runs[0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: old[:-200],
        lambda old: old[:-900] + bytes(8) + old[-892:],
        lambda old: b"text",
    ],
)
def test_a_damaged_entry_is_computed_again(damage, folder):
    before = score_models(stack(), X, Y, folder=folder)
    key = BankFolder(folder).entries().query("name == 'svm' and part == 'train'")["key"].item()
    file = folder / f"{key}.npz"
    file.write_bytes(damage(file.read_bytes()))
    after = score_models(stack(), X, Y, folder=folder)
    assert after.fitted == ("svm",) and BankFolder(folder).read(key) is not None
    assert_same(after.train.scores["svm"], before.train.scores["svm"])


def test_finished_models_outlive_a_failure(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(CentroidClassifier, "learn", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            score_models(stack(), X, Y, X_TEST, folder=tmp_path)
    assert score_models(stack(), X, Y, X_TEST, folder=tmp_path).fitted == ("centroid",)


def test_workers_share_a_folder(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: score_models(stack(), X, Y, folder=tmp_path), range(3)))
    stored = score_models(stack(), X, Y, folder=tmp_path)
    assert stored.fitted == () and len(list(tmp_path.iterdir())) == 2
    for banks in runs:
        assert_same(banks.train.scores["svm"], stored.train.scores["svm"])


def test_a_bank_can_be_listed_and_read(folder):
    entries = BankFolder(folder).entries().set_index(["name", "part"])
    assert entries.loc["svm", "documents"].to_dict() == {"train": 120, "test": 40}
    frame = BankFolder(folder).read(entries.loc[("svm", "test"), "key"]).to_frame()
    first = frame[frame["id"] == "121"].set_index("node")["score"]
    expected = score_models(stack(), X, Y, X_TEST).test["svm"].to_dense()[0]
    assert first.reindex(TAXONOMY.nodes, fill_value=0).tolist() == expected.tolist()
