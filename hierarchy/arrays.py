"""Array types and helpers that all five packages share."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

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
    return cast(Function, numba.njit(cache=True, nogil=True)(function))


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


def as_csr(X: Matrix) -> sparse.csr_array:
    """One layout for kernels, so that each compiles once: float32, sorted int32 indices, no repeats."""
    if isinstance(X, sparse.csr_array) and (X.dtype, X.indices.dtype) == (np.float32, np.int32):
        if X.has_canonical_format:
            return X
    csr = sparse.csr_array(X, dtype=np.float32, copy=True)
    csr.sum_duplicates()
    csr.indices, csr.indptr = sparse.safely_cast_index_arrays(csr, np.int32)
    return csr


def as_matrix(X: Matrix) -> Matrix:
    return as_csr(X) if sparse.issparse(X) else np.ascontiguousarray(X, np.float32)
