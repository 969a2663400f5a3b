"""Finds the row of column names below any title."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hierarchy.formats.cells import Cell, column_key

HEADER_ROWS = 50

# Sets of column names, any one of which makes a row the header.
Wanted = Sequence[Sequence[str]]
# Rows with their line numbers.
Lines = Iterator[tuple[int, Sequence[Cell]]]


class Header(NamedTuple):
    line: int
    names: Sequence[str]
    is_wanted: bool

    @property
    def rank(self) -> tuple[bool, int, int]:
        """Lowest for the best of several readings of one file."""
        return not self.is_wanted, self.line if self.is_wanted else 0, -n_filled(self.names)


def find_header(rows: Iterable[tuple[int, Sequence[str]]], wanted: Wanted) -> Header:
    """The first row that has the wanted names, or else the first of the fullest rows."""
    choices = [set(map(column_key, names)) for names in wanted]
    fullest = Header(0, [], False)
    below_gap = False
    for line, cells in islice(rows, HEADER_ROWS):
        keys = {column_key(cell) for cell in cells}
        matched = max((len(names) for names in choices if names <= keys), default=0)
        is_fullest = n_filled(cells) > n_filled(fullest.names)
        # One name may be a data cell that happens to read "text", and the rows above it would be lost.
        if matched > 1 or (matched and (is_fullest or below_gap)):
            return Header(line, cells, True)
        if is_fullest:
            fullest = Header(line, cells, False)
        below_gap = not n_filled(cells)
    return fullest


def n_filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def is_data(cells: Sequence[str], header: Header) -> bool:
    """False for an empty row, and for the header again, as in exports that were joined end to end."""
    return any(map(str.strip, cells)) and (len(cells) == 1 or cells != header.names)
