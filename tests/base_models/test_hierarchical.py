import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from base_models import (
    AdaBoostMHClassifier,
    CentroidClassifier,
    CentroidFeaturesClassifier,
    HierarchicalClassifier,
    Learner,
    LinearSVMClassifier,
    LogisticClassifier,
    MLACClassifier,
    NeighboursClassifier,
)
from hierarchy import InputError, SettingError, Taxonomy, TaxonomyError
from tests.support import (
    WAIVED_LABEL_CHECKS,
    assert_no_child_above_parent,
    generated_documents,
    random_taxonomy,
    term_matrix,
    waived_weight_checks,
)

TREE = Taxonomy.from_paths(["A/x", "A/y", "B"])
LEARNERS = [
    LinearSVMClassifier(),
    LogisticClassifier(),
    NeighboursClassifier(),
    CentroidClassifier(),
    CentroidFeaturesClassifier(),
    MLACClassifier(),
    AdaBoostMHClassifier(),
    LinearSVC(),
]


class Echo(Learner):
    """Scores each target by the feature that equals its labels in training."""

    def learn(self, X, Y, weights):
        fitted = Echo()
        fitted.columns = [(column[:, None] == X).all(axis=0).argmax() for column in Y.toarray().T]
        return fitted

    def scores(self, X):
        return X[:, self.columns]


def echo(architecture, postprocess, labels=("A/x", "A/y", "B")):
    """A model whose local scores for A, B, A/x and A/y are its four features."""
    X = TREE.close(TREE.encode([label] for label in labels)).toarray()
    return HierarchicalClassifier(Echo(), architecture, TREE, postprocess=postprocess).fit(X, labels)


@pytest.fixture(scope="module", params=[1, 2], ids=["one label, tree", "label sets, DAG"])
def data(request):
    taxonomy = random_taxonomy(1, dag=request.param > 1)
    texts, labels = generated_documents(taxonomy, 300, max_labels=request.param, signal=0.8)
    return taxonomy, term_matrix(texts), labels


@pytest.mark.parametrize("architecture", ["leaves", "all_nodes", "by_level", "top_down"])
@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_every_learner_runs_under_every_architecture(data, learner, architecture):
    taxonomy, X, labels = data
    model = HierarchicalClassifier(learner, architecture, taxonomy).fit(X[:240], labels[:240])
    assert model.score(X[240:], labels[240:]) > 0.75
    assert_no_child_above_parent(taxonomy, model.node_probabilities(X[240:]).to_dense())


def test_a_learner_that_needs_dense_input_gets_it():
    X, y = sparse.csr_array(np.repeat(np.eye(3), 3, axis=0)), np.repeat(["A/x", "A/y", "B"], 3)
    assert HierarchicalClassifier(GaussianNB(), "top_down", TREE).fit(X, y).predict(X).tolist() == y.tolist()


def test_a_given_threshold_decides_label_sets():
    X, y = np.array([[1, 1], [1, 0], [0, 1]]), [["a", "b"], ["a"], ["b"]]
    for threshold, expected in [(0.3, ["a", "b"]), (0.5, ["a"])]:
        model = HierarchicalClassifier(Echo(), threshold=threshold).fit(X, y)
        assert model.predict([[0.9, 0.4]]) == [expected]


@pytest.mark.parametrize("architecture", ["all_nodes", "by_level"])
def test_smoothing_sees_the_scores_before_parents_rise(architecture):
    taxonomy = Taxonomy.from_paths(["A/x/1", "A/x/2", "A/y", "B"])
    labels = ["A/x/1", "A/x/2", "A/y", "B"]
    X = taxonomy.close(taxonomy.encode([label] for label in labels)).toarray()
    # In the order A, B, A/x, A/y, A/x/1, A/x/2: one leaf is outvoted by its two ancestors.
    row = [[0.1, 0.6, 0.1, 0.05, 0.9, 0.05]]
    plain, smoothed = (
        HierarchicalClassifier(Echo(), architecture, taxonomy, postprocess=step).fit(X, labels)
        for step in (None, "smoothing")
    )
    assert (plain.predict(row)[0], smoothed.predict(row)[0]) == ("A/x/1", "B")
    np.testing.assert_allclose(
        smoothed.node_probabilities(row).to_dense(), [[0.1, 0.6, 0.1, 0.05, 0.1, 0.05]]
    )


def test_expected_utility_stops_above_a_close_call():
    # A is worth exp(-1/2) = 0.61 of its children's sum, and a leaf its own probability.
    rows = [[0, 0.1, 0.46, 0.44], [0, 0.1, 0.7, 0.2], [0, 0, 0, 0]]
    assert echo("leaves", None).predict(rows)[:2].tolist() == ["A/x", "A/x"]
    model = echo("leaves", "expected_utility")
    assert model.predict(rows).tolist() == ["A", "A/x", "B"]
    assert model.classes_.tolist() == ["A", "A/x", "A/y", "B"]
    np.testing.assert_allclose(model.predict_proba(rows[:1]), [[0, 0.46, 0.44, 0.1]], atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "y", "error", "words"),
    [
        ({"postprocess": "smooth"}, "ab", SettingError, "postprocess must"),
        ({"postprocess": "smoothing", "architecture": "top_down"}, "ab", SettingError, "by_level"),
        (
            {
                "postprocess": "smoothing",
                "architecture": "by_level",
                "taxonomy": Taxonomy.from_edges(["pa", "qa", "qb"]),
            },
            "ab",
            TaxonomyError,
            "needs a tree",
        ),
        ({"postprocess": "expected_utility", "multi_label": True}, "ab", SettingError, "one label"),
        ({"postprocess": "expected_utility", "inner_nodes": False}, "ab", SettingError, "inner_nodes"),
        (
            {"postprocess": "expected_utility", "taxonomy": Taxonomy.from_edges(["p1", "p2"])},
            [1, 2],
            SettingError,
            "node ids",
        ),
        ({"architecture": "bottom_up"}, "ab", SettingError, "architecture must"),
        ({"select_at": "leaf"}, "ab", SettingError, "select_at must"),
        ({"threshold": 2}, "ab", SettingError, "threshold must"),
        ({"multi_label": "no"}, "ab", SettingError, "multi_label must"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, y, error, words):
    with pytest.raises(error, match=words):
        HierarchicalClassifier(CentroidClassifier(), **settings).fit(np.eye(2), list(y))


def test_a_failed_refit_leaves_the_model_as_it_was():
    model = HierarchicalClassifier(CentroidClassifier()).fit(np.eye(2), ["a", "b"])
    with pytest.raises(InputError, match="one class"):
        model.fit(np.eye(3), ["c"] * 3)
    assert model.predict(np.eye(2)).tolist() == ["a", "b"]


@parametrize_with_checks(
    [HierarchicalClassifier(LogisticClassifier(), "top_down")],
    expected_failed_checks=lambda _: (
        WAIVED_LABEL_CHECKS | waived_weight_checks("the learner's solver stops at a loose tolerance")
    ),
)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_scoring_before_fitting_says_so():
    with pytest.raises(NotFittedError):
        HierarchicalClassifier(LinearSVMClassifier()).score(np.eye(2), [0, 1])
