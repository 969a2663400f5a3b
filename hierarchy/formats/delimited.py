"""Text separated by commas, semicolons or tabs."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from hierarchy.errors import InputError
from hierarchy.formats.header import Header, Lines, Wanted, find_header, is_data
from hierarchy.formats.text import read_lines
from hierarchy.limits import MAX_LINE_LENGTH

# A table of one column has no separator, so its commas belong to its texts.
_NO_SEPARATOR = "\x1f"
_QUOTED = re.compile(r'\s*"(?:[^"]|"")*+"\s*')
_QUOTING_RULE = 'Put double quotes around a cell that holds a separator, a line break or a quote ("")'


def read_delimited(path: Path, wanted: Wanted, encoding: str) -> tuple[Sequence[str], Lines]:
    """The column names and the rows. The separator is the one that reveals the wanted columns."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    headers = {separator: find_header(_head(path, encoding, separator), wanted) for separator in ",;\t"}
    separator, header = min(headers.items(), key=lambda reading: reading[1].rank)
    return header.names, _rows(path, encoding, separator if len(header.names) > 1 else _NO_SEPARATOR, header)


def _head(path: Path, encoding: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(read_lines(path, encoding), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error:
        # Expected of a wrong separator. With the right one, reading the rows reports it.
        return


def _rows(path: Path, encoding: str, separator: str, header: Header) -> Lines:
    unquoted = separator == "\t" and _quotes_are_text(path, encoding, header)
    width = 0
    with closing(read_lines(path, encoding)) as lines:
        reader = csv.reader(
            islice(lines, header.line, None),
            delimiter=separator,
            quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        line = header.line + 1
        try:
            for cells in reader:
                # In a table of one column, "" is how programs write an empty text.
                if is_data(cells, header) or (separator == _NO_SEPARATOR and cells == [""]):
                    width = width or _width(header, cells)
                    if len(cells) != width and _is_broken(cells, width, separator):
                        raise InputError(
                            f"{path}, line {line}: {len(cells)} cell{'s' * (len(cells) > 1)} under "
                            f"{len(header.names)} column names. {_QUOTING_RULE}"
                        )
                    yield line, cells
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            message = f"{path}, line {line}: a quote is unclosed or out of place ({error}). {_QUOTING_RULE}"
            raise InputError(message) from None


def _width(header: Header, first_row: list[str]) -> int:
    """Some exports end every row but the header with a separator."""
    named = len(header.names)
    return named if any(first_row[named:]) else max(named, len(first_row))


def _is_broken(cells: list[str], width: int, separator: str) -> bool:
    """Whether a row cannot be one that merely leaves out its empty last cells, as when editors trim a tab."""
    return len(cells) > width or (len(cells) == 1 and (width > 2 or separator != "\t"))


def _quotes_are_text(path: Path, encoding: str, header: Header) -> bool:
    """Whether each line is one whole row, and some quote stands where no spreadsheet would put it.

    Databases write TSV without quoting, and to honour its quotes would merge rows.
    """
    stray_quote = False
    for line in filter(str.strip, islice(read_lines(path, encoding), header.line, None)):
        cells = line.split("\t")
        if len(cells) != len(header.names):
            return False
        stray_quote = stray_quote or any('"' in cell and not _QUOTED.fullmatch(cell) for cell in cells)
    return stray_quote
