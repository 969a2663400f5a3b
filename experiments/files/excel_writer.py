"""Streams rows into a workbook of one sheet, in which no cell is a formula.

XlsxWriter makes the workbook and its header. The rows below are spliced into that sheet as XML, since
its own cells would take longer to write than their answers take to predict.
"""

import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from experiments.files.sheets import CORRECTED, CUT_MARK, Flat
from hierarchy.atomic import AnyPath
from hierarchy.errors import InputError

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_LENGTH = 32_767

_SHEET = "xl/worksheets/sheet1.xml"
# Excel spells what XML cannot hold as _xHHHH_, and so too the underscore of a text that looks like that.
_ESCAPED = re.compile("[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class Sheet:
    def __init__(self, rows: IO[bytes], path: AnyPath) -> None:
        self._rows, self._path = rows, path
        self._names: Sequence[str] = ()
        self._letters: list[str] = []
        self._n_rows = 1

    def header(self, names: Sequence[str]) -> None:
        if len(names) > EXCEL_COLUMNS:
            raise self._too_large()
        self._names, self._letters = names, [xl_col_to_name(column) for column in range(len(names))]

    def row(self, values: Sequence[Flat]) -> None:
        if self._n_rows == EXCEL_ROWS:
            raise self._too_large()
        self._n_rows += 1
        row = str(self._n_rows)
        cells = [
            f'<c r="{letters}{row}"{_content(value)}</c>'
            for letters, value in zip(self._letters, values, strict=True)
            if value is not None and value != ""
        ]
        self._rows.write(f'<row r="{row}">{"".join(cells)}</row>'.encode(errors="replace"))

    def save(self, path: Path) -> None:
        # Excel is wary of Zip64, so only a sheet that needs it gets it.
        is_huge = self._rows.tell() > zipfile.ZIP64_LIMIT * 0.9
        with (
            zipfile.ZipFile(_workbook_of_header(self._names)) as frame,
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
        ):
            for entry in frame.infolist():
                if entry.filename != _SHEET:
                    archive.writestr(entry, frame.read(entry))
            above, end, below = frame.read(_SHEET).partition(b"</sheetData>")
            size = f'<dimension ref="A1:{xl_col_to_name(max(len(self._names) - 1, 0))}{self._n_rows}"/>'
            with archive.open(_SHEET, "w", force_zip64=is_huge) as sheet:
                sheet.write(re.sub(rb"<dimension [^>]*>", size.encode(), above))
                self._rows.seek(0)
                shutil.copyfileobj(self._rows, sheet)
                sheet.write(end + below)

    def _too_large(self) -> InputError:
        return InputError(
            f"{self._path}: Excel holds at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns; "
            "write .csv or .jsonl instead"
        )


@contextmanager
def open_sheet(temporary: Path, path: AnyPath) -> Iterator[Sheet]:
    """Write to `temporary`; messages name `path`."""
    # Rows wait on disk; the system's temporary folder may be small, or held in memory.
    with TemporaryFile(prefix=".partial-", dir=temporary.parent) as rows:
        sheet = Sheet(rows, path)
        yield sheet
        sheet.save(temporary)


def _workbook_of_header(names: Sequence[str]) -> BytesIO:
    file = BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        if CORRECTED in names:
            column = names.index(CORRECTED)
            sheet.set_column(column, column, 18, workbook.add_format({"num_format": "@"}))
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, workbook.add_format({"bold": True}))
        for column, name in enumerate(map(_fit_cell, names)):
            # XlsxWriter would paste such a text into the file as XML of its own.
            sheet.write_string(0, column, name + " " * (name.startswith("<r>") and name.endswith("</r>")))
    return file


def _content(value: str | float) -> str:
    """What follows a cell's address."""
    if isinstance(value, str):
        text = _ESCAPED.sub(_escape, _fit_cell(value) if 2 * len(value) > EXCEL_CELL_LENGTH else value)
        space = "" if text == text.strip() else ' xml:space="preserve"'
        return f' t="inlineStr"><is><t{space}>{text}</t></is>'
    return f' t="b"><v>{value:d}</v>' if isinstance(value, bool) else f"><v>{value:.16G}</v>"


def _escape(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0]) or f"_x{ord(match[0]):04X}_"


def _fit_cell(text: str) -> str:
    # Excel counts an emoji as two characters.
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * EXCEL_CELL_LENGTH:
        return units.decode("utf-16-le")
    return units[: 2 * (EXCEL_CELL_LENGTH - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK
