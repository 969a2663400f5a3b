import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from detector import META_FEATURES, DifficultyDetector, Votes
from hierarchy import InputError, SettingError


def simulated(seed, count=300):
    """Five models that are sure and right on some documents and guess on the rest."""
    rng = np.random.default_rng(seed)
    y, signal = rng.integers(0, 4, count), np.where(rng.random((count, 1)) < 0.3, 0, 4)
    models = {name: softmax(signal * np.eye(4)[y] + rng.normal(size=(count, 4)), axis=1) for name in "abcde"}
    wrong = np.sum([own.argmax(axis=1) != y for own in models.values()], axis=0)
    return Votes.from_probabilities(models, range(4)), y, wrong >= 3


@pytest.fixture(scope="module")
def fitted():
    return DifficultyDetector(n_jobs=1).fit(*simulated(0)[:2])


def test_alone_it_learns_the_papers_label(fitted):
    np.testing.assert_array_equal(fitted.difficult_, simulated(0)[2])
    votes, _, difficult = simulated(1)
    assert roc_auc_score(difficult, fitted.predict_proba(votes)[:, 1]) > 0.9
    assert np.mean(fitted.predict(votes) == difficult) > 0.85


def test_importances_cover_the_seven_features(fitted):
    importances = fitted.importances_
    assert tuple(importances) == META_FEATURES
    assert sum(importances.values()) == pytest.approx(1)
    assert importances["confidence"] > importances["class_weight"]


@pytest.mark.parametrize(("margins", "model"), [(None, "c"), (np.zeros((300, 1)), "mean")])
def test_importances_by_model_find_the_feature_that_decides(margins, model):
    votes, y, _ = simulated(0)
    confidence = votes.confidences[:, 0, 2] if margins is None else votes.confidences[:, 0].mean(axis=1)
    detector = DifficultyDetector(n_jobs=1).fit(votes, y, difficult=confidence < 0.9, margins=margins)
    importances = detector.detector_.importances_by_model(1, list(votes.scores))
    assert max(importances, key=importances.get) == (model, "confidence")


@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier()])
def test_out_of_fold_estimates_of_a_random_label_stay_at_chance(estimator):
    votes, y, _ = simulated(0)
    coin = np.random.default_rng(5).random(300) < 0.4
    detector = DifficultyDetector(estimator, n_jobs=1).fit(votes, y, difficult=coin)
    assert roc_auc_score(coin, detector.predict_proba(votes)[:, 1]) > 0.8
    assert roc_auc_score(coin, detector.out_of_fold_) == pytest.approx(0.5, abs=0.1)


def test_an_own_meta_feature_is_read():
    def first_score(votes):
        return votes.scores["a"].to_dense()[:, 0]

    (votes, y, _), later = simulated(0), simulated(1)[0]
    detector = DifficultyDetector(DecisionTreeClassifier(max_depth=1), [first_score])
    detector.fit(votes, y, difficult=first_score(votes) > 0.05)
    assert np.mean(detector.predict(later) == (first_score(later) > 0.05)) > 0.98


def test_where_no_document_is_difficult_none_is_flagged():
    votes = Votes.from_probabilities({"a": np.eye(2)[[0, 1] * 5]}, "xy")
    assert not DifficultyDetector().fit(votes, list("xy" * 5)).predict_proba(votes)[:, 1].any()


def test_classes_may_be_whole_floats_as_an_svmlight_files_are():
    y = np.array([0.0, 1.0] * 5)
    votes = Votes.from_probabilities({"a": np.eye(2)[[0] * 10]}, np.unique(y))
    assert DifficultyDetector(n_jobs=1).fit(votes, y).difficult_.tolist() == [False, True] * 5


@pytest.mark.parametrize("name", ["folds", "difficult", "margins"])
def test_an_array_of_another_length_is_named(name):
    with pytest.raises(InputError, match=f"{name} needs"):
        DifficultyDetector().fit(*simulated(0)[:2], **{name: np.ones((10, 1))})


def test_mistakes_are_named(fitted):
    votes, y, _ = simulated(0)
    with pytest.raises(InputError, match="in that order"):
        fitted.predict(Votes(votes.task, dict(reversed(votes.scores.items()))))
    with pytest.raises(InputError, match="for 300 documents"):
        DifficultyDetector().fit(votes, y[:10])
    with pytest.raises(InputError, match="x 3 classes"):
        Votes.from_probabilities({"a": np.eye(2)}, "xyz")
    with pytest.raises(SettingError, match="finite numbers"):
        DifficultyDetector(meta_features=[len]).fit(votes, y)
