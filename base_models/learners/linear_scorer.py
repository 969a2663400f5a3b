"""The fitted form of every learner whose margin is a weighted sum of features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hierarchy import SettingError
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
        matrices = [own.weights if is_sparse(own.weights) else as_csr(own.weights) for _, own in parts]
        counts = np.zeros(n_features + 1, np.int64)
        for (columns, _), weights in zip(parts, matrices, strict=True):
            counts[columns + 1] += np.diff(weights.indptr)
        # Written straight into place: going through coordinates would hold the weights five times over.
        indptr = np.cumsum(counts)
        if indptr[-1] > np.iinfo(np.int32).max:
            raise SettingError("a linear model would hold over two billion weights: raise its `prune`")
        targets, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
        ends, offset = indptr[:-1].copy(), 0
        for (columns, scorer), weights in zip(parts, matrices, strict=True):
            own = (weights.indptr, weights.indices, weights.data * np.float32(scorer.slope))
            _append_weights(*own, columns.astype(np.int32), offset, ends, targets, values)
            offset += weights.shape[1]
        joined = sparse.csr_array((values, targets, indptr.astype(np.int32)), shape=(n_features, offset))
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
def _append_weights(
    indptr: np.ndarray,
    own_targets: np.ndarray,
    weights: np.ndarray,
    features: np.ndarray,
    offset: int,
    ends: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
) -> None:
    for row, feature in enumerate(features):
        for at in range(indptr[row], indptr[row + 1]):
            targets[ends[feature]], values[ends[feature]] = own_targets[at] + offset, weights[at]
            ends[feature] += 1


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
