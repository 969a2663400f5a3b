"""Array types and helpers that all five packages share."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias, TypeGuard, TypeVar, cast

import numba
import numpy as np
from scipy import sparse

Function = TypeVar("Function", bound=Callable[..., Any])

LabelSets: TypeAlias = sparse.csr_array
"""Boolean, documents x nodes, with sorted indices and no stored False."""

Matrix: TypeAlias = sparse.csr_array | np.ndarray
"""Documents x features, float32."""


def kernel(function: Function) -> Function:
    """Compile with Numba, cached on disk and free of the GIL so that threads can share the work."""
    return _compiled(function)


def vector_kernel(function: Function) -> Function:
    """A `kernel` that may reorder and fuse its arithmetic, which lets sums run in vector registers."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: Function, **options: Any) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:
        _warn_of_no_cache()
        return cast(Function, numba.njit(nogil=True, **options)(function))


@cache
def _warn_of_no_cache() -> None:
    message = "every run compiles its kernels again: set NUMBA_CACHE_DIR to a folder that can be written"
    warnings.warn(message, stacklevel=1)


def entry_rows(indptr: np.ndarray) -> np.ndarray:
    """The row of each stored entry of a compressed sparse row structure."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def row_pointers(rows: np.ndarray, n_rows: int) -> np.ndarray:
    """The inverse of `entry_rows`, for entries that are sorted by row."""
    return np.searchsorted(rows, np.arange(n_rows + 1))


def label_sets(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> LabelSets:
    """Label sets from (document, node) pairs, in any order and with repeats."""
    pairs = (np.asarray(rows, np.int32), np.asarray(columns, np.int32))
    return sparse.csr_array((np.ones(len(rows), bool), pairs), shape=shape)


def logit(probabilities: np.ndarray, floor: float = 1e-6) -> np.ndarray:
    """Log odds, kept finite; NaN stays NaN."""
    clipped = np.clip(probabilities, floor, 1 - floor)
    return np.log(clipped / (1 - clipped))


def sigmoid(margins: np.ndarray) -> np.ndarray:
    # NumPy's vectorised exp is several times faster on float32 than scipy.special.expit.
    return 1 / (1 + np.exp(-np.maximum(margins, -60)))


def is_sparse(X: Matrix) -> TypeGuard[sparse.csr_array]:
    return bool(sparse.issparse(X))


def as_csr(X: Matrix) -> sparse.csr_array:
    """One layout for kernels, so that each compiles once: float32, sorted int32 indices, no repeats."""
    is_ours = isinstance(X, sparse.csr_array) and X.dtype == np.float32
    if is_ours and is_sparse(X) and X.indices.dtype == np.int32 and X.has_canonical_format:
        return X
    csr = sparse.csr_array(X, dtype=np.float32, copy=True)
    csr.sum_duplicates()
    csr.indices, csr.indptr = sparse.safely_cast_index_arrays(csr, np.int32)
    return csr


def as_dense(X: Matrix) -> np.ndarray:
    return X.toarray() if is_sparse(X) else X


def as_matrix(X: Matrix) -> Matrix:
    return as_csr(X) if is_sparse(X) else np.ascontiguousarray(X, np.float32)


@kernel
def best_columns(scores: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` highest scores, best first. Earlier columns win ties."""
    count = min(count, scores.shape[1])
    best, values = np.empty((len(scores), count), np.int32), np.empty(count, scores.dtype)
    for row in range(len(scores)):
        filled = 0
        for column in range(scores.shape[1]):
            score = scores[row, column]
            if filled < count or score > values[count - 1]:
                at = min(filled, count - 1)
                while at > 0 and values[at - 1] < score:
                    values[at], best[row, at] = values[at - 1], best[row, at - 1]
                    at -= 1
                values[at], best[row, at] = score, column
                filled = min(filled + 1, count)
    return best


def keep_best(scores: np.ndarray, count: int) -> sparse.csr_array:
    """Each row's `count` highest scores, as a sparse matrix."""
    columns = np.sort(best_columns(scores, count), axis=1)
    values = np.take_along_axis(scores, columns, axis=1)
    indptr = np.arange(len(scores) + 1, dtype=np.int32) * np.int32(columns.shape[1])
    return sparse.csr_array((values.ravel(), columns.ravel(), indptr), shape=scores.shape)


def row_lengths(X: Matrix) -> np.ndarray:
    """Each row's Euclidean length, with 1 in place of 0 so that it can divide."""
    squares = _row_squares(X.indptr, X.data) if is_sparse(X) else np.sum(X * X, axis=1)
    return np.sqrt(np.where(squares > 0, squares, 1)).astype(np.float32)


@kernel
def _row_squares(indptr: np.ndarray, values: np.ndarray) -> np.ndarray:
    squares = np.zeros(len(indptr) - 1)
    for row in range(len(squares)):
        for entry in range(indptr[row], indptr[row + 1]):
            squares[row] += values[entry] * values[entry]
    return squares


def scale_rows(X: Matrix, factors: np.ndarray) -> Matrix:
    if not is_sparse(X):
        return X * factors[:, None]
    return sparse.csr_array(
        (X.data * np.repeat(factors, np.diff(X.indptr)), X.indices, X.indptr), shape=X.shape
    )


def unit_rows(X: Matrix) -> Matrix:
    return scale_rows(X, 1 / row_lengths(X))
