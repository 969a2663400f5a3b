"""The caller's `X`: texts, or a feature matrix."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hierarchy import InputError
from hierarchy.limits import MAX_TEXT_LENGTH


def as_texts(X: Any, expected: bool = False) -> np.ndarray | None:
    """An object array of texts, or None where `X` is a matrix. A missing text is an empty one.

    The columns of a table of texts are joined. Where texts are `expected`, nothing else passes.
    """
    if isinstance(X, str | bytes):
        raise InputError("X is a single text: pass a list with one text for each document")
    if not _is_numeric(X):
        cells = np.asarray(X, dtype=object)
        if cells.ndim == 0:
            raise InputError(f"X must be a list of texts or a matrix, not {type(X).__name__}")
        if not len(cells):
            return np.empty(0, object)
        if cells.ndim <= 2 and (texts := _joined(cells.reshape(len(cells), -1), expected)) is not None:
            return _within_limit(texts)
    if expected:
        raise InputError("this model was trained on texts: pass one text for each document")
    return None


def _is_numeric(X: Any) -> bool:
    """Told by types alone, which spares a large matrix a Python object for each cell."""
    if isinstance(X, pd.DataFrame):
        # pandas reads a column of missing texts as floats.
        return all(map(pd.api.types.is_numeric_dtype, X.dtypes)) and bool(X.notna().any(axis=None))
    return sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind not in "OUTS")


def _joined(cells: np.ndarray, expected: bool) -> list[str] | None:
    is_text = np.array([isinstance(cell, str) for cell in cells.flat], bool).reshape(cells.shape)
    missing = pd.isna(cells)
    if cells.size and isinstance(cells[0, 0], bytes):
        raise InputError("X holds bytes: decode them to texts first")
    if not (is_text.any() or (expected and missing.all())):
        return None
    if len(others := np.argwhere(~is_text & ~missing)):
        row, column = others[0]
        raise InputError(f"X holds texts, but document {row + 1} has {cells[row, column]!r:.60}")
    return ["\n".join(row) for row in np.where(missing, "", cells).tolist()]


def _within_limit(texts: list[str]) -> np.ndarray:
    for position, text in enumerate(texts):
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(
                f"document {position + 1} has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}"
            )
    return np.array(texts, object)


def document_ids(values: Any, count: int, name: str = "ids") -> np.ndarray:
    """One text for each document; by default its row number, from 1."""
    ids = np.array([str(value) for value in (range(1, count + 1) if values is None else values)], object)
    _check_length(name, ids, count)
    return ids


def document_mask(name: str, values: Any, count: int) -> np.ndarray:
    mask = np.zeros(count, bool) if values is None else np.asarray(values, bool)
    _check_length(name, mask, count)
    return mask


def _check_length(name: str, values: np.ndarray, count: int) -> None:
    if values.shape != (count,):
        raise InputError(f"{name} has {values.size:,} entries for {count:,} documents")
