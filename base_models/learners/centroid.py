"""Cosine similarity to each target's centroid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from base_models.learners.learner import Learner
from base_models.learners.linear_scorer import product
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr, as_matrix, is_sparse, kernel, scale_rows, unit_rows
from hierarchy.settings import check_integer
from hierarchy.storable import storable


@storable("centroid_scorer")
@dataclass(frozen=True, eq=False)
class CentroidScorer:
    """`centroids` has shape (features, targets), and columns of at most unit length."""

    centroids: Matrix

    @classmethod
    def learn(cls, X: Matrix, Y: LabelSets, weights: np.ndarray, max_terms: int | None) -> CentroidScorer:
        return cls.from_sums(target_sums(unit_rows(X), Y, weights), max_terms)

    @classmethod
    def from_sums(cls, sums: Matrix, max_terms: int | None) -> CentroidScorer:
        centroids = unit_rows(sums)
        if not is_sparse(centroids):
            return cls(as_matrix(centroids.T))
        if max_terms is not None:
            centroids = centroids.copy()
            _zero_small_terms(centroids.indptr, centroids.data, max_terms)
            centroids.eliminate_zeros()
        return cls(as_csr(centroids.T.tocsr()))

    def similarities(self, X: Matrix) -> np.ndarray:
        """The product with each centroid, which is the cosine for rows of unit length."""
        return product(X, self.centroids)

    def scores(self, X: Matrix) -> np.ndarray:
        return np.clip(self.similarities(X), 0, 1)


@storable("centroid")
class CentroidClassifier(Learner):
    """Rocchio's classifier, for rows of unit length. A sparse centroid keeps its `max_terms` heaviest."""

    def __init__(self, max_terms: int | None = 2000) -> None:
        self.max_terms = max_terms

    def check_settings(self) -> None:
        if self.max_terms is not None:
            check_integer("max_terms", self.max_terms, 1)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> CentroidScorer:
        return CentroidScorer.learn(X, Y, weights, self.max_terms)


def target_sums(X: Matrix, Y: LabelSets, weights: np.ndarray) -> Matrix:
    """The weighted sum of each target's documents, of shape (targets, features)."""
    return sparse.csr_array(scale_rows(Y, weights).T) @ X


@kernel
def _zero_small_terms(indptr: np.ndarray, values: np.ndarray, count: int) -> None:
    for row in range(len(indptr) - 1):
        own = values[indptr[row] : indptr[row + 1]]
        if len(own) > count:
            sizes = np.abs(own)
            own[sizes < np.partition(sizes, len(own) - count)[len(own) - count]] = 0
