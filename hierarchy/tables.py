"""The one table reader. Every cell is text, and every row knows its place in the file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hierarchy.atomic import AnyPath
from hierarchy.errors import InputError
from hierarchy.formats.cells import Cell, column_key, tidy
from hierarchy.formats.delimited import read_delimited
from hierarchy.formats.header import Lines, Wanted
from hierarchy.formats.json_lines import read_json_lines
from hierarchy.formats.text import extension, is_gzipped

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


class Row(NamedTuple):
    table: "Table"
    line: int
    cells: Sequence[Cell]

    @property
    def place(self) -> str:
        return self.table.place(self.line)

    def cell(self, column: int | None) -> Cell:
        """The cell as stored. An absent column or cell is empty."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def text(self, column: int | None) -> str:
        """The cell as one text, with a list's items on lines of their own."""
        cell = self.cell(column)
        return cell if isinstance(cell, str) else "\n".join(cell)

    def items(self, column: int | None) -> list[str]:
        """The cell's tidied values: none, one, or those of a list."""
        cell = self.cell(column)
        return [item for item in map(tidy, [cell] if isinstance(cell, str) else cell) if item]


class Table:
    """Named columns, and rows that are read once, as they are asked for."""

    def __init__(self, path: Path, names: Sequence[str], lines: Lines) -> None:
        self.path = path
        self.names = [tidy(name) for name in names]
        self._keys = [column_key(name) for name in names]
        self._lines = lines

    def __iter__(self) -> Iterator[Row]:
        return (Row(self, line, cells) for line, cells in self._lines)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._keys

    def place(self, line: int) -> str:
        unit = "row" if extension(self.path) in WORKBOOKS + PARQUET else "line"
        return f"{self.path}, {'file' if self.path.is_dir() else unit} {line}"

    def find(self, name: str) -> int | None:
        """The position of a column, whatever its case and spacing."""
        key = column_key(name)
        if self._keys.count(key) > 1:
            raise InputError(f"{self.path} has more than one column named {name!r}; rename all but one")
        return self._keys.index(key) if key in self._keys else None

    def require(self, name: str, advice: str) -> int:
        column = self.find(name)
        if column is None:
            raise self.missing(name, advice)
        return column

    def missing(self, name: str, advice: str) -> InputError:
        found = ", ".join(repr(name[:40]) for name in self.names[:30] if name)
        return InputError(f"{self.path} has no column {name!r} in its header ({found}); {advice}")

    def named_columns(self) -> dict[str, int]:
        """The position of each column that has a name. A repeated name gets a number."""
        seen: Counter[str] = Counter()
        columns = {}
        for column, name in enumerate(self.names):
            seen[name] += 1
            if name:
                columns[name if seen[name] == 1 else f"{name} ({seen[name]})"] = column
        return columns


def read_table(path: AnyPath, wanted: Wanted, *, encoding: str = "utf-8", sheet: str | None = None) -> Table:
    """Open a table in the format that its extension names.

    `wanted` lists sets of column names. The header is the first row that has all of one set, which also
    settles the separator and the sheet. Where no row does, `Table.require` says what is missing.
    """
    path = Path(path)
    kind = extension(path)
    if not path.is_file():
        raise InputError(f"cannot read {path}: {'it is not a file' if path.exists() else 'no such file'}")
    if kind in DELIMITED:
        names, lines = read_delimited(path, wanted, encoding)
    elif kind in JSON_LINES:
        names, lines = read_json_lines(path)
    elif kind in WORKBOOKS and not is_gzipped(path):
        from hierarchy.formats.workbook import read_workbook

        names, lines = read_workbook(path, wanted, sheet)
    elif kind in PARQUET and not is_gzipped(path):
        from hierarchy.formats.parquet import read_parquet

        names, lines = read_parquet(path)
    else:
        raise InputError(
            f"cannot tell the format of {path}; end its name in .csv, .tsv or .jsonl (with .gz if gzipped), "
            ".xlsx or .parquet"
        )
    if not names:
        raise InputError(f"{path} is empty")
    return Table(path, names, lines)
