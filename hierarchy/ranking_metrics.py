"""Metrics on scores: how well they rank each document's nodes, and how well they are calibrated.

`scores` is NodeScores, or an array of shape (documents, nodes) in which NaN means unscored. Unscored
nodes tie for last place. `truth` may be in any form of `hierarchy.label_forms`, and is closed under
ancestors; with no taxonomy it is an indicator matrix, or its labels are column positions.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import average_precision_score

from hierarchy.arrays import row_pointers
from hierarchy.errors import InputError
from hierarchy.label_forms import closed_label_sets, is_indicator
from hierarchy.scores import NodeScores
from hierarchy.settings import check_integer
from hierarchy.taxonomy import Taxonomy
from hierarchy.weights import sample_weights


def one_error(
    truth: Any, scores: Any, taxonomy: Taxonomy | None = None, *, sample_weight: Any = None
) -> float:
    """The share of documents whose best node is not a true one. Earlier nodes win ties."""
    ranking = _Ranking(truth, scores, taxonomy, sample_weight)
    return 1 - ranking.mean(ranking.count(ranking.right & (ranking.scores.ranks() == 0)))


def coverage(
    truth: Any, scores: Any, taxonomy: Taxonomy | None = None, *, sample_weight: Any = None
) -> float:
    """The mean number of best nodes that it takes to include all true ones, as scikit-learn counts it."""
    ranking = _Ranking(truth, scores, taxonomy, sample_weight)
    needed = np.where(ranking.unscored_true > 0, ranking.n_nodes, 0)
    np.maximum.at(needed, ranking.scores.rows[ranking.right], ranking.rivals(np.ones_like(ranking.right)))
    return ranking.mean(needed)


def ranking_loss(
    truth: Any, scores: Any, taxonomy: Taxonomy | None = None, *, sample_weight: Any = None
) -> float:
    """A document's mean share of (true, false) node pairs in which the true one does not score higher."""
    ranking = _Ranking(truth, scores, taxonomy, sample_weight)
    n_false = ranking.n_nodes - ranking.n_true
    scored = np.bincount(ranking.scores.rows[ranking.right], ranking.rivals(~ranking.right), len(n_false))
    return ranking.mean((scored + ranking.unscored_true * n_false) / np.maximum(ranking.n_true * n_false, 1))


def pooled_average_precision(
    truth: Any, scores: Any, taxonomy: Taxonomy | None = None, *, sample_weight: Any = None
) -> float:
    """The area under the precision-recall curve of all (document, node) pairs, without interpolation."""
    ranking = _Ranking(truth, scores, taxonomy, sample_weight)
    if not ranking.weights @ ranking.n_true:
        return 0.0
    unscored_false = ranking.n_nodes - np.diff(ranking.scores.indptr) - ranking.unscored_true
    # Two weighted pairs stand for all the unscored ones.
    unscored = [ranking.weights @ ranking.unscored_true, ranking.weights @ unscored_false]
    area = average_precision_score(
        np.append(ranking.right, [True, False]),
        np.append(ranking.grades, [-1, -1]),
        sample_weight=np.append(ranking.weights[ranking.scores.rows], unscored),
    )
    return float(area)


def calibration_error(confidence: Any, right: Any, bins: int = 10) -> float:
    """Expected calibration error: the gap between confidence and accuracy in bins of equal width.

    Each bin counts by its share of the answers, and includes its upper edge.
    """
    check_integer("bins", bins, 1)
    confidence, right = np.asarray(confidence, np.float64), np.asarray(right, np.float64)
    if confidence.ndim != 1 or confidence.shape != right.shape or not len(right):
        raise InputError(
            f"confidence and right need one value for each answer, not shapes {confidence.shape} "
            f"and {right.shape}"
        )
    if not ((confidence >= 0) & (confidence <= 1)).all():
        raise InputError("confidence must hold probabilities from 0 to 1")
    if not np.isin(right, (0, 1)).all():
        raise InputError("right must hold only True and False")
    bin_of = np.searchsorted(np.arange(1, bins) / bins, confidence)
    return float(np.abs(np.bincount(bin_of, confidence - right)).sum() / len(right))


class _Ranking:
    def __init__(self, truth: Any, scores: Any, taxonomy: Taxonomy | None, sample_weight: Any) -> None:
        self.scores = _as_node_scores(scores)
        n_documents, n_columns = self.scores.shape
        if taxonomy and len(taxonomy) != n_columns:
            raise InputError(f"the scores have {n_columns} columns for the taxonomy's {len(taxonomy)} nodes")
        if taxonomy is None and is_indicator(truth):
            # Without a taxonomy the scores have no column names to match a DataFrame's with.
            truth = truth if sparse.issparse(truth) else np.asarray(truth)
        (true,), covered = closed_label_sets([truth], taxonomy or _numbered(n_columns))
        if taxonomy is None and len(covered) > n_columns:
            raise InputError(
                f"label {covered.nodes[n_columns]!r} is not the position of a column of the scores; "
                "pass the taxonomy that the columns follow"
            )
        if true.shape[0] != n_documents:
            raise InputError(f"there are labels for {true.shape[0]} documents and scores for {n_documents}")
        self.n_nodes = len(covered)
        self.weights = sample_weights(sample_weight, n_documents).astype(np.float64)
        self.right = self.scores.among(true)
        self.n_true = true.sum(axis=1)
        self.unscored_true = self.n_true - self.count(self.right)

    @property
    def grades(self) -> np.ndarray:
        """Whole numbers from 0 that order and tie the entries as their scores do."""
        return np.unique(self.scores.values, return_inverse=True)[1]

    def count(self, entries: np.ndarray) -> np.ndarray:
        return np.bincount(self.scores.rows[entries], minlength=len(self.scores))

    def mean(self, by_document: np.ndarray) -> float:
        return float(np.average(by_document, weights=self.weights))

    def rivals(self, entries: np.ndarray) -> np.ndarray:
        """For each true entry, how many of its document's marked entries score at least as high."""
        span = len(self.right)
        starts = self.scores.rows.astype(np.int64) * span
        keys = starts + self.grades
        marked = np.sort(keys[entries])
        return np.searchsorted(marked, starts[self.right] + span) - np.searchsorted(marked, keys[self.right])


def _as_node_scores(scores: Any) -> NodeScores:
    if sparse.issparse(scores):
        scores = NodeScores.from_sparse(scores)
    if isinstance(scores, NodeScores):
        return scores.where(~np.isnan(scores.values))
    dense = np.asarray(scores, np.float64)
    if dense.ndim != 2:
        raise InputError(f"scores must have the shape (documents, nodes), not {dense.shape}")
    # Not NodeScores.from_dense, whose rounding to float32 would make ties.
    rows, nodes = np.nonzero(~np.isnan(dense))
    return NodeScores(row_pointers(rows, len(dense)), nodes, dense[rows, nodes], dense.shape[1])


def _numbered(n_columns: int) -> Taxonomy:
    blank = ("",) * n_columns
    return Taxonomy(tuple(map(str, range(n_columns))), ((),) * n_columns, blank, blank)
