"""Isotonic smoothing of scores over a tree (Punera and Ghosh, 2008)."""

import numpy as np
from numpy.typing import ArrayLike

from hierarchy.arrays import kernel
from hierarchy.errors import InputError, SettingError, TaxonomyError
from hierarchy.scores import NodeScores
from hierarchy.taxonomy import Taxonomy

# The table of costs for one document then takes 200 MB.
MAX_NODES_PER_DOCUMENT = 5_000


def isotonic_smoothing(
    scores: NodeScores,
    taxonomy: Taxonomy,
    *,
    virtual: bool = False,
    weights: ArrayLike = 1.0,
    penalties: ArrayLike = 0.0,
) -> NodeScores:
    """The closest scores in which no child exceeds its parent.

    For each document, minimises the sum over nodes of `weight * |new - old|` and
    `penalty * (new - its best child's new)`. With `virtual`, a parent equals its best child. `weights`
    and `penalties` are one number, or one for each node.

    A document's tree is its scored nodes and their ancestors. An unscored ancestor has no weight and
    comes back with a score; other unscored nodes take no part and stay unscored. Time and memory are
    quadratic in the size of that tree.
    """
    parent_of = _only_parents(taxonomy)
    if scores.n_nodes != len(taxonomy):
        raise InputError(f"the scores have {scores.n_nodes} columns for the taxonomy's {len(taxonomy)} nodes")
    if not np.isfinite(scores.values).all():
        raise InputError("scores to smooth must be finite; leave the others unscored")
    trees = NodeScores.from_sparse(taxonomy.close(scores.labels()))
    if (largest := np.diff(trees.indptr).max(initial=0)) > MAX_NODES_PER_DOCUMENT:
        raise InputError(
            f"a document has {largest:,} nodes to smooth, and the limit is {MAX_NODES_PER_DOCUMENT:,}; "
            "keep its best ones with NodeScores.top"
        )
    smoothed = _smooth_documents(
        trees.indptr,
        trees.nodes,
        scores.at(trees).astype(np.float64),
        parent_of,
        _for_each_node("weights", weights, len(taxonomy)),
        _for_each_node("penalties", penalties, len(taxonomy)),
        virtual,
    )
    return trees.with_values(smoothed)


def _only_parents(taxonomy: Taxonomy) -> np.ndarray:
    for node, parents in zip(taxonomy.nodes, taxonomy.parents, strict=True):
        if len(parents) > 1:
            raise TaxonomyError(
                f"isotonic smoothing needs a tree, but node {node!r} has {len(parents)} parents; "
                "keep one of them, or do without smoothing"
            )
    return np.array([parents[0] if parents else -1 for parents in taxonomy.parents])


def _for_each_node(name: str, given: ArrayLike, n_nodes: int) -> np.ndarray:
    values = np.asarray(given, np.float64)
    if values.shape not in ((), (n_nodes,)) or not (np.isfinite(values) & (values >= 0)).all():
        raise SettingError(f"{name} must be a number of at least 0, or one for each of the {n_nodes} nodes")
    return np.full(n_nodes, values)


@kernel
def _smooth_documents(
    indptr: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    parent_of: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    virtual: bool,
) -> np.ndarray:
    smoothed = np.empty_like(values)
    for row in range(len(indptr) - 1):
        start, end = indptr[row], indptr[row + 1]
        tree = nodes[start:end]
        parents = np.where(parent_of[tree] < 0, -1, np.searchsorted(tree, parent_of[tree]))
        smoothed[start:end] = _smooth(values[start:end], parents, weights[tree], penalties[tree], virtual)
    return smoothed


@kernel
def _smooth(
    values: np.ndarray, parents: np.ndarray, weights: np.ndarray, penalties: np.ndarray, virtual: bool
) -> np.ndarray:
    # Some optimum uses only the given scores. costs[n, g] is the least cost of n's subtree at grid[g].
    grid = np.unique(values[~np.isnan(values)])
    costs = np.zeros((len(values), len(grid)))
    for node in range(len(values) - 1, -1, -1):
        if not np.isnan(values[node]):
            costs[node] = weights[node] * np.abs(grid - values[node])
        children = np.flatnonzero(parents == node)
        if len(children):
            below, _ = _children_costs(costs, children)
            excess = penalties[node] * grid
            costs[node] += below if virtual else excess + _running_minimum(below - excess)

    chosen = np.empty(len(values), np.int64)
    for node in range(len(values)):
        if parents[node] < 0:
            chosen[node] = np.argmin(costs[node])
        children = np.flatnonzero(parents == node)
        if len(children):
            below, best_child = _children_costs(costs, children)
            top = chosen[node]
            if not virtual:
                top = np.argmin((below - penalties[node] * grid)[: top + 1])
            for child in children:
                chosen[child] = top if child == best_child[top] else np.argmin(costs[child, : top + 1])
    return grid[chosen]


@kernel
def _children_costs(costs: np.ndarray, children: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each grid value, the children's least cost when the best of them has it, and which that is."""
    n_values = costs.shape[1]
    total, least_extra = np.zeros(n_values), np.full(n_values, np.inf)
    best_child = np.empty(n_values, np.int64)
    for child in children:
        at_most = _running_minimum(costs[child])
        for value in range(n_values):
            total[value] += at_most[value]
            extra = costs[child, value] - at_most[value]
            if extra < least_extra[value]:
                least_extra[value], best_child[value] = extra, child
    return total + least_extra, best_child


@kernel
def _running_minimum(values: np.ndarray) -> np.ndarray:
    least = values.copy()
    for position in range(1, len(least)):
        least[position] = min(least[position], least[position - 1])
    return least
