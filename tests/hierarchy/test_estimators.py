import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from hierarchy import SettingError
from hierarchy.estimators import FittedEstimators, check_classifier, reads_text

RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.normal(size=(60, 3)), RNG.uniform(0.5, 2, 60)


def scores(estimator, Y, weights=WEIGHTS):
    return FittedEstimators.learn(estimator, X, sparse.csr_array(Y), weights, 0).scores(X)


def test_one_target_each_is_one_multi_class_fit_with_a_class_for_none():
    y = X.argmax(axis=1)
    expected = LogisticRegression().fit(X, y, WEIGHTS).predict_proba(X) * [1, 0, 1]
    Y = np.column_stack([y == 0, np.zeros(60, bool), y == 2])
    np.testing.assert_allclose(scores(LogisticRegression(), Y), expected, atol=1e-3)


def test_several_targets_each_get_a_fit_and_constant_ones_need_none():
    Y = np.column_stack([X[:, :2] > 0, np.ones(60, bool), np.zeros(60, bool)])
    own = [LogisticRegression().fit(Normalizer().transform(X), y, WEIGHTS) for y in Y.T[:2]]
    expected = np.column_stack(
        [*(one.predict_proba(Normalizer().transform(X))[:, 1] for one in own), Y[:, 2:]]
    )
    np.testing.assert_allclose(
        scores(make_pipeline(Normalizer(), LogisticRegression()), Y), expected, atol=1e-5
    )


def test_an_unseeded_estimator_repeats():
    forest = RandomForestClassifier(3)
    np.testing.assert_array_equal(scores(forest, X > 0), scores(forest, X > 0))
    assert forest.random_state is None


def test_weights_are_never_dropped_silently():
    with pytest.raises(SettingError, match="KNeighborsClassifier takes no sample weights"):
        scores(KNeighborsClassifier(), X > 0)


def test_weights_that_miss_one_by_rounding_are_no_weights():
    weights = np.full(60, np.nextafter(np.float32(1), np.float32(0)))
    expected = KNeighborsClassifier().fit(X, X[:, 0] > 0).predict_proba(X)[:, 1:]
    np.testing.assert_allclose(scores(KNeighborsClassifier(), X[:, :1] > 0, weights), expected, atol=1e-6)


def test_weights_reach_a_pipeline_under_metadata_routing():
    pipeline = make_pipeline(Normalizer(), LogisticRegression())
    with config_context(enable_metadata_routing=True):
        routed = scores(pipeline, X > 0)
    np.testing.assert_array_equal(routed, scores(pipeline, X > 0))


@pytest.mark.parametrize("estimator", [Ridge(), Normalizer(), LogisticRegression, "svm"])
def test_only_classifiers_pass(estimator):
    with pytest.raises(SettingError, match="stacker must be a scikit-learn classifier"):
        check_classifier("stacker", estimator)


def test_a_vectoriser_marks_a_pipeline_as_reading_text():
    assert reads_text(make_pipeline(TfidfVectorizer(), LogisticRegression()))
    assert not reads_text(make_pipeline(Normalizer(), LogisticRegression()))
