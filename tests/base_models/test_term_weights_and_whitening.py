import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from base_models import CentroidClassifier, LinearSVMClassifier, WhitenedClassifier
from base_models.learners.term_relevance import PRIOR_DOCUMENTS, term_relevance
from hierarchy.arrays import as_csr

RNG = np.random.default_rng(0)
X = (RNG.random((60, 12)) * (RNG.random((60, 12)) < 0.3)).astype(np.float32)
Y = np.eye(3, dtype=bool)[RNG.integers(3, size=60)]


def test_term_relevance_is_the_largest_shift_in_log_odds():
    hits, shares = (X > 0).T.astype(int) @ Y, Y.mean(axis=0)
    chances = (hits + PRIOR_DOCUMENTS * shares) / ((X > 0).sum(axis=0)[:, None] + PRIOR_DOCUMENTS)
    shifts = np.max(np.abs(logit(chances) - logit(shares)) * (hits > 0), axis=1)
    shifts *= np.linalg.norm(X) / np.linalg.norm(X * shifts)
    np.testing.assert_allclose(term_relevance(as_csr(X), sparse.csr_array(Y)), shifts, rtol=1e-4)


def test_weighing_terms_equals_learning_on_scaled_columns():
    scaled = X * term_relevance(as_csr(X), sparse.csr_array(Y))
    weighed = LinearSVMClassifier(weigh_terms=True).fit(X, Y.argmax(axis=1)).predict_proba(X)
    plain = LinearSVMClassifier().fit(scaled, Y.argmax(axis=1)).predict_proba(scaled)
    np.testing.assert_allclose(weighed, plain, atol=1e-4)


def test_whitening_ignores_a_noisy_direction_as_discriminant_analysis_does():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    points = (
        np.outer(y - 0.5, [2, 0]) + rng.normal(0, 0.3, (400, 2)) + np.outer(rng.normal(0, 4, 400), [1, 1])
    )
    theirs = LinearDiscriminantAnalysis().fit(points, y).predict(points)
    assert np.mean(WhitenedClassifier(shrinkage=0.001).fit(points, y).predict(points) == theirs) > 0.97
    assert np.mean(CentroidClassifier().fit(points, y).predict(points) == theirs) < 0.9
