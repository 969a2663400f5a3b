"""Parquet files."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow
from pyarrow import parquet

from hierarchy.formats.cells import to_cell
from hierarchy.formats.header import Lines
from hierarchy.formats.text import unreadable

_FAULTS = (pyarrow.ArrowException, OSError, UnicodeError)


def read_parquet(path: Path) -> tuple[Sequence[str], Lines]:
    try:
        return parquet.read_schema(path).names, _rows(path)
    except _FAULTS as error:
        raise unreadable(path, error) from None


def _rows(path: Path) -> Lines:
    line = 0
    try:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in file.iter_batches(batch_size=1024, use_threads=False):
                for values in zip(*map(_values, batch.columns), strict=True):
                    line += 1
                    yield line, [to_cell(value) for value in values]
    except _FAULTS as error:
        raise unreadable(path, error) from None


def _values(column: pyarrow.Array) -> list[object]:
    # Python would widen the code 1.1 to 1.100000023841858, where NumPy keeps its shortest spelling.
    if pyarrow.types.is_float32(column.type):
        return list(column.to_numpy(zero_copy_only=False))
    return column.to_pylist()
