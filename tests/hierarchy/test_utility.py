import numpy as np
import pytest

from hierarchy import InputError, NodeScores, Taxonomy
from hierarchy.utility import expected_utility_labels
from tests.support import random_taxonomy

TREE = Taxonomy.from_edges(["ab", "ac"])


def decode(probabilities, taxonomy=TREE):
    return taxonomy.decode(expected_utility_labels(NodeScores.from_dense(np.array(probabilities)), taxonomy))


def distance(taxonomy, node, ancestor):
    if node == ancestor:
        return 0
    return 1 + min((distance(taxonomy, up, ancestor) for up in taxonomy.parents[node]), default=np.inf)


@pytest.mark.parametrize("dag", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_answers_equal_brute_force(seed, dag):
    taxonomy = random_taxonomy(seed, dag=dag)
    probabilities = np.random.default_rng(seed).dirichlet(np.full(14, 0.4), 200)
    probabilities[probabilities < 0.02] = np.nan
    distances = np.array([[distance(taxonomy, true, said) for said in range(14)] for true in range(14)])
    best = (np.nan_to_num(probabilities) @ np.exp(-distances / 2)).argmax(axis=1)
    assert decode(probabilities, taxonomy) == [[taxonomy.nodes[node]] for node in best]


def test_close_siblings_give_their_parent_and_no_evidence_gives_nothing():
    probabilities = [[np.nan, 0.55, 0.45], [np.nan, 0.3, 0.7], [np.nan] * 3, [0, 0, 0]]
    assert decode(probabilities) == [["a"], ["c"], [], []]


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [([1, 0.6, 0.4], "document 1 sum to 2"), ([0, -1, 1], "from 0 to 1"), ([0, 1], "2 columns")],
)
def test_what_is_not_exclusive_probabilities_is_refused(probabilities, message):
    with pytest.raises(InputError, match=message):
        decode([probabilities])
