"""Any learner on centroid meta-features: a document's cosine to each centroid (Canuto et al.)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from base_models.learners.centroid import CentroidScorer, target_sums
from base_models.learners.learner import Learner, Scorer, check_inner_learner, row_blocks
from base_models.learners.linear import LinearSVMClassifier
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr, entry_rows, keep_best, row_lengths, unit_rows
from hierarchy.settings import check_integer
from hierarchy.storable import storable


@storable("centroid_features_scorer")
@dataclass(frozen=True, eq=False)
class CentroidFeaturesScorer:
    centroids: CentroidScorer
    n_nearest: int
    scorer: Scorer

    def scores(self, X: Matrix) -> np.ndarray:
        return self.scorer.scores(_meta_features(self.centroids.similarities(unit_rows(X)), self.n_nearest))


@storable("centroid_features")
class CentroidFeaturesClassifier(Learner):
    """Runs `learner`, by default a linear SVM, on the similarities to the `n_nearest` centroids."""

    def __init__(self, learner: Learner | None = None, n_nearest: int = 20) -> None:
        self.learner = learner
        self.n_nearest = n_nearest

    def check_settings(self) -> None:
        check_integer("n_nearest", self.n_nearest, 1)
        check_inner_learner(self.learner)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> CentroidFeaturesScorer:
        X = unit_rows(X)
        sums = target_sums(X, Y, weights)
        centroids, lengths = CentroidScorer.from_sums(sums, None), row_lengths(sums)
        blocks = []
        for rows, own, own_weights in zip(
            *(row_blocks(part, Y.shape[1]) for part in (X, Y, weights)), strict=True
        ):
            similarities = centroids.similarities(rows)
            _leave_self_out(similarities, own, own_weights, lengths)
            blocks.append(_meta_features(similarities, self.n_nearest))
        learner = LinearSVMClassifier() if self.learner is None else self.learner
        features = as_csr(sparse.vstack(blocks)) if sparse.issparse(blocks[0]) else np.concatenate(blocks)
        scorer = learner.learn(features, Y, weights)
        return CentroidFeaturesScorer(centroids, self.n_nearest, scorer)


def _leave_self_out(similarities: np.ndarray, Y: LabelSets, weights: np.ndarray, lengths: np.ndarray) -> None:
    """Take each document out of its own centroids, or training would show a closeness that new ones lack."""
    rows, targets = entry_rows(Y.indptr), Y.indices
    weight, length = weights[rows].astype(np.float64), lengths[targets].astype(np.float64)
    products = similarities[rows, targets] * length
    squares = length**2 - 2 * weight * products + weight**2
    others = (products - weight) / np.sqrt(np.maximum(squares, 1e-12))
    similarities[rows, targets] = np.where(squares > 1e-3 * weight**2, others, 0)


def _meta_features(similarities: np.ndarray, n_nearest: int) -> Matrix:
    # Squares favour the nearest centroids, and unit length makes short and long texts alike.
    nearest = keep_best(similarities, n_nearest)
    nearest.data *= np.abs(nearest.data)
    return unit_rows(nearest.toarray() if similarities.shape[1] <= 4 * n_nearest else nearest)
