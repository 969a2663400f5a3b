import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from hierarchy import InputError, NodeScores, SettingError, Taxonomy, TaxonomyError
from hierarchy.smoothing import MAX_NODES_PER_DOCUMENT, isotonic_smoothing
from tests.support import lineage, random_taxonomy

TREE = Taxonomy.from_edges(["ab", "ac"])


def smooth(values, taxonomy=TREE, **options):
    return isotonic_smoothing(NodeScores.from_dense(np.array(values)), taxonomy, **options).to_dense(np.nan)


def solver_optimum(given, families, weights, penalties, virtual):
    """The variables, one of each kind for each node, lie from 0 to 1."""
    score, change, excess, is_best = np.split(np.eye(4 * len(given)), 4)
    constraints = []
    for node in np.flatnonzero(~np.isnan(given)):
        constraints += [LinearConstraint(change[node] + s * score[node], s * given[node]) for s in (1, -1)]
    for parent, children in families.items():
        constraints.append(LinearConstraint(is_best[children].sum(axis=0), 1, 1))
        for child in children:
            gap = score[parent] - score[child]
            constraints.append(LinearConstraint(gap, 0))
            constraints.append(LinearConstraint(gap - excess[parent] + is_best[child], ub=1))
    return milp(
        weights @ change + penalties @ excess,
        constraints=constraints,
        integrality=is_best.sum(axis=0),
        bounds=Bounds(0, 1 - virtual * excess.sum(axis=0)),
        options={"mip_rel_gap": 0},
    ).fun


@pytest.mark.parametrize("virtual", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_the_objective_equals_a_general_solvers_optimum(seed, virtual):
    rng = np.random.default_rng(seed)
    taxonomy = random_taxonomy(seed)
    weights, penalties = rng.random((2, 14)) * 2 * (rng.random((2, 14)) > 0.2)
    documents = rng.integers(0, 33, (3, 14)) / 32
    documents[rng.random((3, 14)) < [[0], [0.3], [0.6]]] = np.nan
    results = smooth(documents, taxonomy, virtual=virtual, weights=weights, penalties=penalties)
    nodes = np.array(taxonomy.nodes)
    for given, result in zip(documents, results, strict=True):
        tree = set().union(*(lineage(taxonomy, node) for node in nodes[~np.isnan(given)]))
        assert set(nodes[~np.isnan(result)]) == tree
        families = {}
        for parent, child in zip(*taxonomy.edges, strict=True):
            if nodes[child] in tree:
                families.setdefault(parent, []).append(child)
        excess = np.array([result[parent] - result[children].max() for parent, children in families.items()])
        assert (excess == 0 if virtual else excess >= 0).all()
        objective = np.nansum(weights * abs(result - given)) + penalties[list(families)] @ excess
        optimum = solver_optimum(given, families, weights, penalties, virtual)
        assert objective == pytest.approx(optimum, abs=1e-5)


def test_consistent_scores_are_left_alone_and_an_unscored_parent_takes_its_best_childs():
    result = smooth([[2, -1, 0.5], [np.nan] * 3, [np.nan, 0.25, 0.75]])
    np.testing.assert_array_equal(result, [[2, -1, 0.5], [np.nan] * 3, [0.75, 0.25, 0.75]])


def test_mistakes_are_named():
    with pytest.raises(TaxonomyError, match="'c' has 2 parents"):
        smooth([[0, 0, 0]], Taxonomy.from_edges(["ac", "bc"]))
    with pytest.raises(SettingError, match="weights"):
        smooth([[0, 0, 0]], weights=[1, 1])
    with pytest.raises(SettingError, match="penalties"):
        smooth([[0, 0, 0]], penalties=-1)
    with pytest.raises(InputError, match="finite"):
        smooth([[0, np.inf, 0]])
    with pytest.raises(InputError, match="2 columns"):
        smooth([[0, 0]])
    with pytest.raises(InputError, match="limit"):
        smooth(np.zeros((1, MAX_NODES_PER_DOCUMENT + 1)), Taxonomy.flat(range(MAX_NODES_PER_DOCUMENT + 1)))
