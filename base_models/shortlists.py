"""Each model's best nodes for a document, and the candidates that the models propose together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from base_models.learners.learner import Scorer, row_blocks
from hierarchy import NodeScores, SettingError, Task
from hierarchy.arrays import best_columns, kernel

# Reciprocal rank fusion (Cormack et al.), with a small constant: one model's first choice must get in.
RANK_OFFSET = 2


def ranked_nodes(task: Task) -> np.ndarray:
    """The nodes that compete for a place: all for several labels, else those that can be the answer."""
    return np.ones_like(task.assignable) if task.multi_label else task.assignable


def best_scores(task: Task, scorer: Scorer, X: Any, count: int) -> NodeScores:
    """The scores of each document's `count` best nodes and of their ancestors.

    Dense scores exist for one block of documents at a time. A node that scores 0 takes no place.
    """
    ranked = np.flatnonzero(ranked_nodes(task))
    lineages = task.taxonomy.lineage_matrix
    parts = []
    for block in row_blocks(X, len(task.taxonomy)):
        scores = np.ascontiguousarray(scorer.scores(block), np.float32)
        _check_scores(scorer, scores, (block.shape[0], len(task.taxonomy)))
        best = ranked[best_columns(scores.take(ranked, axis=1), count)]
        kept = _with_ancestors(scores, best, lineages.indptr, lineages.indices)
        parts.append(NodeScores(*kept, len(task.taxonomy)))
    return parts[0] if len(parts) == 1 else NodeScores.concatenate(parts)


def _check_scores(scorer: Scorer, scores: np.ndarray, shape: tuple[int, int]) -> None:
    """A caller's own scorer may give anything, and kernels do not check their bounds."""
    # NaN fails both comparisons, and a sum of probabilities may round to just over 1.
    if scores.shape != shape or not (scores.min() >= 0 and scores.max() <= 1.001):
        raise SettingError(
            f"{type(scorer).__name__}.scores must give numbers from 0 to 1 for {shape[0]} documents x "
            f"{shape[1]} nodes, not from {scores.min():.3g} to {scores.max():.3g} in shape {scores.shape}"
        )


def shortlist(task: Task, scores: Sequence[NodeScores], fallback: np.ndarray, count: int) -> NodeScores:
    """Each document's `count` candidates and their ancestors, valued by the models' fused ranks.

    Ranks need no calibration, so no label of a document's own fold has a say. The `fallback` nodes are
    proposed last, so that a document that no model can place has candidates all the same.
    """
    ranked, shape = ranked_nodes(task), scores[0].shape
    rows, nodes = (
        [np.repeat(np.arange(shape[0], dtype=np.int32), len(fallback))],
        [np.tile(fallback, shape[0])],
    )
    votes: list[np.ndarray] = [np.full(len(rows[0]), 1e-6, np.float32)]
    for proposals in (own.where(ranked[own.nodes]) for own in scores):
        rows.append(proposals.rows)
        nodes.append(proposals.nodes)
        votes.append(1 / (RANK_OFFSET + proposals.ranks().astype(np.float32)))
    pairs = (np.concatenate(rows), np.concatenate(nodes))
    fused = NodeScores.from_sparse(sparse.csr_array((np.concatenate(votes), pairs), shape=shape))
    candidates = NodeScores.from_sparse(task.taxonomy.close(fused.top(count).labels()))
    return candidates.with_values(fused.at(candidates, 0.0) / len(scores))


@kernel
def _with_ancestors(
    scores: np.ndarray, best: np.ndarray, lineage_indptr: np.ndarray, lineages: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    most = min(scores.size, np.sum(lineage_indptr[best.ravel() + 1] - lineage_indptr[best.ravel()]))
    indptr = np.zeros(len(scores) + 1, np.int64)
    nodes, values = np.empty(most, np.int32), np.empty(most, np.float32)
    last_row = np.full(scores.shape[1], -1)
    end = 0
    for row in range(len(scores)):
        for node in best[row]:
            if scores[row, node] > 0:
                for kept in lineages[lineage_indptr[node] : lineage_indptr[node + 1]]:
                    if last_row[kept] != row:
                        last_row[kept], nodes[end] = row, kept
                        end += 1
        nodes[indptr[row] : end].sort()
        for entry in range(indptr[row], end):
            values[entry] = scores[row, nodes[entry]]
        indptr[row + 1] = end
    return indptr, nodes[:end].copy(), values[:end].copy()
