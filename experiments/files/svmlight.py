"""Feature files in svmlight format."""

import re
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from hierarchy.errors import InputError
from hierarchy.formats.header import Lines
from hierarchy.formats.text import extension, read_lines

_EXTENSIONS = (".svm", ".svmlight", ".libsvm")
_LABELS = re.compile(r"(?![0-9]+:|qid:)\S*")


def is_svmlight(path: Path) -> bool:
    return extension(path) in _EXTENSIONS and not path.is_dir()


def svmlight_lines(path: Path, encoding: str) -> Lines:
    """Each row's labels, and its features still as text. scikit-learn would turn the labels into numbers."""
    for line, text in enumerate(read_lines(path, encoding), 1):
        content = text.partition("#")[0].strip()
        if content:
            labels = found[0] if (found := _LABELS.match(content)) else ""
            yield line, [tuple(labels.split(",")), content[len(labels) :].strip()]


def feature_matrix(
    rows: Sequence[str], place: Callable[[int], str], n_features: int | None = None
) -> sparse.csr_array:
    """Feature i is column i. Features from `n_features` on were never seen in training, and are dropped."""
    matrix = _parse(rows)
    if matrix is None:
        start, end = 0, len(rows)
        while end - start > 1:
            middle = (start + end) // 2
            start, end = (start, middle) if _parse(rows[start:middle]) is None else (middle, end)
        raise InputError(
            f"{place(start)}: expected labels joined by commas, then index:value pairs with rising indices "
            "and finite values"
        )
    if n_features is not None:
        matrix.resize((len(rows), n_features))
    return matrix


def _parse(rows: Sequence[str]) -> sparse.csr_array | None:
    try:
        # Left to guess where indices start, the reader would shift the columns from one file to the next.
        content = BytesIO("".join(f"0 {row}\n" for row in rows).encode())
        matrix = load_svmlight_file(content, dtype=np.float32, zero_based=True)[0]
    except (ValueError, OverflowError):
        return None
    if not np.isfinite(matrix.data).all():
        return None
    # The reader's indices have 64 bits, which liblinear refuses.
    indices, indptr = sparse.safely_cast_index_arrays(matrix)
    return sparse.csr_array((matrix.data, indices, indptr), shape=matrix.shape)
