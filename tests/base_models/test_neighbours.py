import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

from base_models import NeighboursClassifier
from base_models.learners.neighbours import ABSTAINING_COSINE
from hierarchy.arrays import as_csr, as_matrix

RNG = np.random.default_rng(0)
ROWS = RNG.random((150, 60)) * (RNG.random((150, 60)) < 0.15)
DOCUMENTS, QUERIES = ROWS[:120], ROWS[120:]
LABELS = RNG.random((120, 4)) < 0.3
WEIGHTS = RNG.uniform(0.5, 2, 120).astype(np.float32)
COSINES = cosine_similarity(QUERIES, DOCUMENTS)


def scorer(form=as_csr, **settings):
    return NeighboursClassifier(**settings).learn(form(DOCUMENTS), sparse.csr_array(LABELS), WEIGHTS)


@pytest.mark.parametrize("form", [as_csr, as_matrix])
def test_neighbours_and_votes_equal_an_exact_search(form):
    fitted = scorer(form, n_neighbors=7, sharpness=2)
    nearest = np.argsort(-COSINES, axis=1)[:, :7]
    rows, cosines = fitted.neighbours(form(QUERIES))
    np.testing.assert_array_equal(rows, nearest)
    np.testing.assert_allclose(cosines, np.take_along_axis(COSINES, nearest, axis=1), atol=1e-5)
    for scores, own, best in zip(fitted.scores(form(QUERIES)), COSINES, nearest, strict=True):
        votes = own[best] ** 2 * WEIGHTS[best]
        np.testing.assert_allclose(
            scores, votes @ LABELS[best] / (votes.sum() + ABSTAINING_COSINE**2), atol=1e-5
        )


def test_a_small_budget_finds_most_neighbours_and_measures_them_exactly():
    rows, cosines = scorer(n_neighbors=3, budget=40).neighbours(as_csr(QUERIES))
    np.testing.assert_allclose(cosines, np.take_along_axis(COSINES, rows, axis=1), atol=1e-5)
    assert np.mean(rows[:, 0] == COSINES.argmax(axis=1)) > 0.8


@pytest.mark.parametrize("form", [as_csr, as_matrix])
def test_a_query_that_shares_nothing_gets_no_votes(form):
    assert not scorer(form, n_neighbors=500).scores(form(np.zeros((1, 60)))).any()
