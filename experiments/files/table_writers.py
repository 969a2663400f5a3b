"""Streams rows to JSON Lines, CSV, TSV or Excel, atomically, with no cell that could run as a formula."""

import csv
import gzip
import io
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import NoneType
from typing import Any, Protocol, TextIO

import numpy as np

from experiments.files.excel_writer import Sheet, open_sheet
from experiments.files.sheets import Flat, disarm, join_labels
from hierarchy.atomic import AnyPath, atomic_output
from hierarchy.errors import InputError
from hierarchy.formats.text import extension, is_gzipped

# Most values are of these types, and a file may hold millions: they skip all conversion.
_PLAIN_TYPES = frozenset({str, bool, int, NoneType})
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class TableWriter(Protocol):
    def header(self, names: Sequence[str]) -> None: ...

    def row(self, values: Sequence[object]) -> None: ...


def check_format(path: AnyPath) -> str:
    """The extension that names an output's format."""
    kind = extension(Path(path))
    if kind not in (".jsonl", ".csv", ".tsv") and (kind != ".xlsx" or is_gzipped(Path(path))):
        raise InputError(
            f"cannot tell what to write to {path}; end its name in .jsonl, .csv or .tsv (and .gz to "
            "compress it), or .xlsx"
        )
    return kind


@contextmanager
def open_table(path: AnyPath, label_separator: str) -> Iterator[TableWriter]:
    kind, compress = check_format(path), is_gzipped(Path(path))
    with atomic_output(path) as temporary, ExitStack() as stack:
        if kind == ".xlsx":
            yield _Flattened(stack.enter_context(open_sheet(temporary, path)), label_separator)
            return
        file: io.BufferedIOBase = stack.enter_context(temporary.open("wb"))
        if compress:
            # Without a name or a time, equal rows give equal bytes.
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        # The mark keeps Excel, and our own --encoding, from reading a legacy encoding. JSON forbids it.
        encoding = "utf-8" if kind == ".jsonl" else "utf-8-sig"
        text = stack.enter_context(io.TextIOWrapper(file, encoding, "replace", newline=""))  # type: ignore[type-var]
        yield _JsonLines(text) if kind == ".jsonl" else _Flattened(_Delimited(text, kind), label_separator)


class _JsonLines:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def header(self, names: Sequence[str]) -> None:
        self._names = names

    def row(self, values: Sequence[object]) -> None:
        self._file.write(_json(_plain(dict(zip(self._names, values, strict=True)))) + "\n")


class _Delimited:
    def __init__(self, file: TextIO, kind: str) -> None:
        self._writer = csv.writer(file, csv.excel if kind == ".csv" else csv.excel_tab)

    def header(self, names: Sequence[str]) -> None:
        self.row(names)

    def row(self, values: Sequence[Flat]) -> None:
        self._writer.writerow(map(self._cell, values))

    @staticmethod
    def _cell(value: Flat) -> object:
        if isinstance(value, str):
            return disarm(value)
        return str(value).lower() if isinstance(value, bool) else value


class _Flattened:
    """Makes one cell of any value: a list holds labels, and other structures become JSON."""

    def __init__(self, table: _Delimited | Sheet, label_separator: str) -> None:
        self._table, self._label_separator = table, label_separator

    def header(self, names: Sequence[str]) -> None:
        self._table.header(names)

    def row(self, values: Sequence[Any]) -> None:
        self._table.row([value if type(value) in _PLAIN_TYPES else self._cell(value) for value in values])

    def _cell(self, value: object) -> Flat:
        value = _plain(value)
        if isinstance(value, list):
            return join_labels([str(item) for item in value], self._label_separator)
        return value if isinstance(value, Flat) else _json(value)


def _plain(value: object) -> object:
    """With Python's own types in place of NumPy's, and None for a number that JSON cannot hold."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [item if type(item) in _PLAIN_TYPES else _plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): item if type(item) in _PLAIN_TYPES else _plain(item) for key, item in value.items()}
    return _plain(value.tolist()) if isinstance(value, np.generic | np.ndarray) else value


def _json(value: object) -> str:
    # Some readers, Python's splitlines among them, end a line at these.
    text = _ENCODER.encode(value)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")
