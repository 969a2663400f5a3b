"""Excel and OpenDocument workbooks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from hierarchy.errors import InputError
from hierarchy.formats.cells import column_key, to_text
from hierarchy.formats.header import Lines, Wanted, find_header, is_data


def read_workbook(path: Path, wanted: Wanted, sheet: str | None) -> tuple[Sequence[str], Lines]:
    """The column names and the rows of the named sheet, or else of the one that has the wanted columns."""
    # Calamine cannot tell which cells of an OpenDocument sheet are merged.
    has_merges = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
                for name in _sheet_names(path, workbook, sheet)
            }
    except (CalamineError, OSError) as error:
        raise InputError(f"cannot read {path} as a workbook ({error}); save it again as .xlsx") from None
    headers = {name: find_header(_rows(cells, has_merges), wanted) for name, cells in sheets.items()}
    fitting = [name for name, header in headers.items() if header.is_wanted]
    if len(fitting) > 1:
        raise InputError(
            f"{path} has the columns on several sheets ({', '.join(map(repr, fitting))}); "
            "choose one with --sheet, or save it as a file of its own"
        )
    name, header = min(headers.items(), key=lambda reading: reading[1].rank)
    rows = _rows(sheets[name], has_merges)
    return header.names, (row for row in rows if row[0] > header.line and is_data(row[1], header))


def _sheet_names(path: Path, workbook: CalamineWorkbook, choice: str | None) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    # One choice serves all the files of a command, so it does not bind those that offer none.
    if choice is None or len(sheets) == 1:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [sheet.name for sheet in sheets if column_key(sheet.name) == column_key(choice)]
    if not names:
        raise InputError(
            f"{path} has no sheet {'to show' if choice is None else repr(choice)}; "
            f"--sheet can be {', '.join(repr(sheet.name) for sheet in sheets)}"
        )
    return names


def _rows(sheet: CalamineSheet, has_merges: bool) -> Iterator[tuple[int, list[str]]]:
    if sheet.start is None:
        return
    # A cell that is merged down a column holds for each of its rows, but is stored in the first alone.
    merged = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        if 0 <= left - sheet.start[1] < sheet.width:
            for row in range(top + 1, min(bottom, sheet.total_height) + 1):
                merged[row].append(left - sheet.start[1])
    above: list[str] = []
    rows = cast(Iterator[list[object]], sheet.iter_rows(preserve_errors=True))
    for row, values in enumerate(rows):
        cells = [value.value if isinstance(value, CellError) else to_text(value) for value in values]
        if any(cells):
            for column in merged.get(row, ()):
                cells[column] = cells[column] or (above[column] if above else "")
            above = cells
        yield row + 1, cells
