import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from base_models import LinearSVMClassifier, LogisticClassifier
from base_models.learners.linear_scorer import LinearScorer
from hierarchy.arrays import as_csr, as_dense


def problem(n_targets):
    rng = np.random.default_rng(n_targets)
    X = rng.normal(size=(90, 25)) * (rng.random((90, 25)) < 0.25) / 2
    Y = X @ rng.normal(size=(25, n_targets)) + rng.normal(size=(90, n_targets)) / 2 > 0.6
    return as_csr(X), Y, rng.uniform(0.2, 3, 90).astype(np.float32)


@pytest.mark.parametrize("n_targets", [1, 5, 37])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (LinearSVMClassifier(C=0.7, tol=1e-5, prune=0), LinearSVC(C=0.7, tol=1e-8, dual=False)),
        (
            LinearSVMClassifier(intercept_scaling=0.5, tol=1e-5, prune=0),
            LinearSVC(intercept_scaling=0.5, tol=1e-8, dual=False),
        ),
        (LogisticClassifier(C=4, tol=1e-5, prune=0), LogisticRegression(C=4, tol=1e-8, solver="liblinear")),
    ],
)
def test_weighted_fits_equal_scikit_learns(ours, theirs, n_targets):
    X, Y, weights = problem(n_targets)
    scorer = ours.learn(X, sparse.csr_array(Y), weights)
    for target, y in enumerate(Y.T):
        theirs.fit(X, y, weights)
        np.testing.assert_allclose(as_dense(scorer.weights)[:, target], theirs.coef_[0], atol=5e-3)
        np.testing.assert_allclose(scorer.margins(X)[:, target], theirs.decision_function(X), atol=5e-3)


def test_pruning_drops_the_small_weights_and_no_others():
    X, Y, weights = problem(5)
    full, pruned = (
        as_dense(LinearSVMClassifier(prune=prune).learn(X, sparse.csr_array(Y), weights).weights)
        for prune in (0, 0.2)
    )
    assert 0 < np.count_nonzero(pruned) < np.count_nonzero(full)
    np.testing.assert_array_equal(pruned, np.where(np.abs(full) > 0.2, full, 0))


def test_joined_scorers_score_as_their_parts():
    X, Y, weights = problem(5)
    columns = [np.arange(0, 25, 2), np.arange(7)]
    learners = [LinearSVMClassifier(), LogisticClassifier()]
    parts = [
        (own, one.learn(X[:, own], sparse.csr_array(Y), weights))
        for own, one in zip(columns, learners, strict=True)
    ]
    apart = np.hstack([scorer.scores(X[:, own]) for own, scorer in parts])
    np.testing.assert_allclose(LinearScorer.join(parts, 25).scores(X), apart, atol=1e-5)
