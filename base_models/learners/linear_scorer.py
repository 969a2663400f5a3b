"""The fitted form of every learner whose margin is a weighted sum of features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hierarchy.arrays import Matrix, as_csr, is_sparse, kernel, sigmoid
from hierarchy.storable import storable


@storable("linear_scorer")
@dataclass(frozen=True, eq=False)
class LinearScorer:
    """Scores sigmoid(slope * (X @ weights + bias)), with `weights` of shape (features, targets).

    With `on_presence`, a feature counts as 1 where it is above zero and as 0 elsewhere.
    """

    weights: Matrix
    bias: np.ndarray
    slope: float = 1.0
    on_presence: bool = False

    @classmethod
    def join(cls, parts: Sequence[tuple[np.ndarray, LinearScorer]], n_features: int) -> LinearScorer:
        """One scorer with the targets of all parts, each of which reads only its own feature columns."""
        features, targets, values, offset = [], [], [], 0
        for columns, scorer in parts:
            weights = scorer.weights if is_sparse(scorer.weights) else as_csr(scorer.weights)
            features.append(np.repeat(columns, np.diff(weights.indptr)))
            targets.append(weights.indices + offset)
            values.append(weights.data * np.float32(scorer.slope))
            offset += weights.shape[1]
        pairs = (np.concatenate(features), np.concatenate(targets))
        joined = as_csr(sparse.csr_array((np.concatenate(values), pairs), shape=(n_features, offset)))
        bias = np.concatenate([scorer.bias * scorer.slope for _, scorer in parts]).astype(np.float32)
        is_full = 2 * joined.nnz > n_features * offset
        return cls(joined.toarray() if is_full else joined, bias, 1.0, parts[0][1].on_presence)

    def margins(self, X: Matrix) -> np.ndarray:
        return product(self._inputs(X), self.weights) + self.bias

    def scores(self, X: Matrix) -> np.ndarray:
        return sigmoid(self.margins(X) * np.float32(self.slope))

    def contributions(self, row: Matrix, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features of one document, and what each adds to the sum of its margins for `targets`."""
        inputs = as_csr(self._inputs(row))
        features, weights = inputs.indices, self.weights
        if not is_sparse(weights):
            return features, inputs.data * weights[np.ix_(features, targets)].sum(axis=1)
        sums = _sum_targets(weights.indptr, weights.indices, weights.data, features, targets.astype(np.int32))
        return features, inputs.data * sums

    def _inputs(self, X: Matrix) -> Matrix:
        return (X > 0).astype(np.float32) if self.on_presence else X


def product(X: Matrix, weights: Matrix) -> np.ndarray:
    """`X @ weights` as a dense float32 array."""
    if not is_sparse(weights):
        return X @ weights
    rows = as_csr(X)
    result = np.zeros((X.shape[0], weights.shape[1]), np.float32)
    _add_products(rows.indptr, rows.indices, rows.data, weights.indptr, weights.indices, weights.data, result)
    return result


@kernel
def _add_products(
    indptr: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    weight_indptr: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    result: np.ndarray,
) -> None:
    # SciPy would build a sparse product in two passes, only for us to make it dense.
    for row in range(len(result)):
        sums = result[row]
        for entry in range(indptr[row], indptr[row + 1]):
            value, feature = values[entry], features[entry]
            for at in range(np.uint32(weight_indptr[feature]), np.uint32(weight_indptr[feature + 1])):
                sums[np.uint32(targets[at])] += value * weights[at]


@kernel
def _sum_targets(
    indptr: np.ndarray, columns: np.ndarray, weights: np.ndarray, features: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    # A common feature has a weight for most nodes, all of which SciPy would copy to pick a few.
    sums = np.zeros(len(features), np.float32)
    for place, feature in enumerate(features):
        start, end = indptr[feature], indptr[feature + 1]
        for target in targets:
            at = start + np.searchsorted(columns[start:end], target)
            if at < end and columns[at] == target:
                sums[place] += weights[at]
    return sums
