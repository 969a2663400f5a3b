"""Streams rows into a workbook of one sheet, in which no cell is a formula."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from experiments.files.sheets import CORRECTED, CUT_MARK, Flat
from hierarchy.atomic import AnyPath
from hierarchy.errors import InputError

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_LENGTH = 32_767


class Sheet:
    def __init__(self, workbook: Workbook, path: AnyPath) -> None:
        self._workbook, self._path = workbook, path
        self.worksheet = workbook.add_worksheet()
        self._n_rows = 0

    def header(self, names: Sequence[str]) -> None:
        if CORRECTED in names:
            column = names.index(CORRECTED)
            self.worksheet.set_column(column, column, 18, self._workbook.add_format({"num_format": "@"}))
        self.worksheet.freeze_panes(1, 0)
        self.worksheet.set_row(0, None, self._workbook.add_format({"bold": True}))
        self.row(names)

    def row(self, values: Sequence[Flat]) -> None:
        if self._n_rows == EXCEL_ROWS or len(values) > EXCEL_COLUMNS:
            raise InputError(
                f"{self._path}: Excel holds at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns; "
                "write .csv or .jsonl instead"
            )
        for column, value in enumerate(values):
            if isinstance(value, str):
                if value:
                    self.worksheet.write_string(self._n_rows, column, _fit_cell(value))
            elif value is not None:
                self.worksheet.write(self._n_rows, column, value)
        self._n_rows += 1


@contextmanager
def open_sheet(temporary: Path, path: AnyPath) -> Iterator[Sheet]:
    """Write to `temporary`; messages name `path`."""
    # Rows wait on disk; the system's temporary folder may be small, or held in memory.
    with TemporaryDirectory(prefix=".partial-", dir=temporary.parent) as scratch:
        workbook = Workbook(temporary, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = Sheet(workbook, path)
        # After a failure, closing the workbook itself would first write all its rows.
        with closing(sheet.worksheet.row_data_fh):
            yield sheet
            try:
                workbook.close()
            except FileCreateError as error:
                raise error.args[0] from None


def _fit_cell(text: str) -> str:
    # XlsxWriter would paste such a text into the file as XML of its own.
    if text.startswith("<r>") and text.endswith("</r>"):
        text += " "
    # Excel counts an emoji as two characters.
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * EXCEL_CELL_LENGTH:
        return units.decode("utf-16-le")
    return units[: 2 * (EXCEL_CELL_LENGTH - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK
