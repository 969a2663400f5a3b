import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from hierarchy import NodeScores


def random_dense(seed):
    """With ties, zeros, and unscored documents at both ends."""
    rng = np.random.default_rng(seed)
    dense = np.where(rng.random((12, 7)) < 0.4, np.nan, rng.integers(-2, 3, (12, 7)))
    dense[[0, -1]] = np.nan
    return dense


DENSE = random_dense(0)
SCORES = NodeScores.from_dense(DENSE)


def test_a_score_of_zero_survives_conversions():
    assert_array_equal(NodeScores.from_sparse(SCORES.to_sparse()).to_dense(np.nan), DENSE)
    assert_array_equal(SCORES.labels().toarray(), ~np.isnan(DENSE))


@pytest.mark.parametrize("documents", [np.array([5, 0, 5, -2]), np.arange(12) % 3 == 1, np.array([], int)])
def test_selecting_documents(documents):
    assert_array_equal(SCORES[documents].to_dense(np.nan), DENSE[documents])


def test_concatenating_in_turn_and_by_position():
    rows = np.split(np.random.default_rng(0).permutation(12), [3, 3, 8])
    parts = [SCORES[part] for part in rows]
    assert_array_equal(NodeScores.concatenate(parts).to_dense(np.nan), DENSE[np.concatenate(rows)])
    assert_array_equal(NodeScores.concatenate(parts, rows).to_dense(np.nan), DENSE)


def test_selecting_and_replacing_entries():
    positive = SCORES.values > 0
    assert_array_equal(SCORES.where(positive).to_dense(np.nan), np.where(DENSE > 0, DENSE, np.nan))
    assert_array_equal(SCORES.labels(positive).toarray(), DENSE > 0)
    assert_array_equal(SCORES.with_values(-SCORES.values).totals(), -np.nansum(DENSE, axis=1))


def test_looking_up_other_entries():
    other = random_dense(1)
    assert_array_equal(SCORES.at(NodeScores.from_dense(other)), DENSE[~np.isnan(other)])
    assert_array_equal(SCORES.among(sparse.csr_array(other > 0)), (other > 0)[~np.isnan(DENSE)])


def test_earlier_nodes_win_ties_in_ranks():
    places = np.argsort(np.argsort(-DENSE, axis=1, kind="stable"), axis=1)
    assert_array_equal(SCORES.ranks(), places[~np.isnan(DENSE)])
    assert_array_equal(SCORES.top(2).to_dense(np.nan), np.where(places < 2, DENSE, np.nan))
