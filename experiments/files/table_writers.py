"""Streams rows to JSON Lines, CSV, TSV or Excel, atomically, with no cell that could run as a formula."""

import csv
import gzip
import io
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol, TextIO

import numpy as np

from experiments.files.sheets import CORRECTED, CUT_MARK, disarm, join_labels
from hierarchy.atomic import AnyPath, atomic_output
from hierarchy.errors import InputError
from hierarchy.formats.text import extension, is_gzipped

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_LENGTH = 32_767

Flat = str | bool | int | float | None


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

    def flatten(value: object) -> Flat:
        value = _plain(value)
        if isinstance(value, list):
            return join_labels([str(item) for item in value], label_separator)
        return value if isinstance(value, Flat) else _json(value)

    with atomic_output(path) as temporary, ExitStack() as stack:
        if kind == ".xlsx":
            with _open_workbook(temporary, flatten, path) as workbook:
                yield workbook
            return
        file: io.BufferedIOBase = stack.enter_context(temporary.open("wb"))
        if compress:
            # Without a name or a time, equal rows give equal bytes.
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        # The mark keeps Excel, and our own --encoding, from reading a legacy encoding. JSON forbids it.
        encoding = "utf-8" if kind == ".jsonl" else "utf-8-sig"
        text = stack.enter_context(io.TextIOWrapper(file, encoding, "replace", newline=""))  # type: ignore[type-var]
        yield _JsonLines(text) if kind == ".jsonl" else _Delimited(text, kind, flatten)


class _JsonLines:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def header(self, names: Sequence[str]) -> None:
        self._names = names

    def row(self, values: Sequence[object]) -> None:
        self._file.write(_json(_plain(dict(zip(self._names, values, strict=True)))) + "\n")


class _Delimited:
    def __init__(self, file: TextIO, kind: str, flatten: Callable[[object], Flat]) -> None:
        self._writer = csv.writer(file, csv.excel if kind == ".csv" else csv.excel_tab)
        self._flatten = flatten

    def header(self, names: Sequence[str]) -> None:
        self.row(names)

    def row(self, values: Sequence[object]) -> None:
        self._writer.writerow([self._cell(self._flatten(value)) for value in values])

    @staticmethod
    def _cell(value: Flat) -> object:
        if isinstance(value, str):
            return disarm(value)
        return str(value).lower() if isinstance(value, bool) else value


@contextmanager
def _open_workbook(temporary: Path, flatten: Callable[[object], Flat], path: AnyPath) -> Iterator["_Sheet"]:
    import xlsxwriter

    # Rows wait on disk; the system's temporary folder may be small, or held in memory.
    with TemporaryDirectory(prefix=".partial-", dir=temporary.parent) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        workbook = xlsxwriter.Workbook(temporary, options)
        sheet = workbook.add_worksheet()
        with closing(sheet.row_data_fh):
            yield _Sheet(workbook, sheet, flatten, path)
            try:
                workbook.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None


class _Sheet:
    def __init__(self, workbook: Any, sheet: Any, flatten: Callable[[object], Flat], path: AnyPath) -> None:
        self._workbook, self._sheet, self._flatten, self._path = workbook, sheet, flatten, path
        self._n_rows = 0

    def header(self, names: Sequence[str]) -> None:
        if CORRECTED in names:
            column = names.index(CORRECTED)
            self._sheet.set_column(column, column, 18, self._workbook.add_format({"num_format": "@"}))
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_row(0, None, self._workbook.add_format({"bold": True}))
        self.row(names)

    def row(self, values: Sequence[object]) -> None:
        if self._n_rows == EXCEL_ROWS or len(values) > EXCEL_COLUMNS:
            raise InputError(
                f"{self._path}: Excel holds at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns; "
                "write .csv or .jsonl instead"
            )
        for column, value in enumerate(map(self._flatten, values)):
            if isinstance(value, str):
                if value:
                    self._sheet.write_string(self._n_rows, column, _fit_cell(value))
            elif value is not None:
                self._sheet.write(self._n_rows, column, value)
        self._n_rows += 1


def _fit_cell(text: str) -> str:
    # XlsxWriter would paste such a text into the file as XML of its own.
    if text.startswith("<r>") and text.endswith("</r>"):
        text += " "
    # Excel counts an emoji as two characters.
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * EXCEL_CELL_LENGTH:
        return units.decode("utf-16-le")
    return units[: 2 * (EXCEL_CELL_LENGTH - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK


def _plain(value: object) -> object:
    """With Python's own types in place of NumPy's, and None for a number that JSON cannot hold."""
    if isinstance(value, str):
        return value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return value


def _json(value: object) -> str:
    # Some readers, Python's splitlines among them, end a line at these.
    text = json.dumps(value, ensure_ascii=False)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")
