"""Tables, folders of text files and svmlight files, all as rows with an id and a text."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from experiments.files.layout import Layout
from experiments.files.sheets import CORRECTED, MACHINE_COLUMNS
from experiments.files.svmlight import is_svmlight, svmlight_lines
from hierarchy.errors import InputError
from hierarchy.formats.header import Lines
from hierarchy.formats.text import read_lines, unreadable
from hierarchy.limits import MAX_TEXT_LENGTH
from hierarchy.tables import Row, Table, read_table
from hierarchy.taxonomy import path_id

TEXT_ADVICE = "name the column that holds the texts with --text-column"
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def open_source(path: Path, layout: Layout) -> tuple[Table, Layout]:
    """The rows, and the layout that applies to them: only a table has columns to choose from."""
    fixed = Layout(path_separator=layout.path_separator)
    if path.is_dir():
        return Table(path, ["id", "labels", "text"], _folder_lines(path, layout)), fixed
    if is_svmlight(path):
        return Table(path, ["labels", "text"], svmlight_lines(path, layout.encoding)), fixed
    companions = [layout.id_column or "id", "labels", "label", *layout.label_columns, *layout.level_columns]
    wanted = [
        layout.texts,
        *([*layout.texts, name] for name in companions),
        *([CORRECTED, name] for name in ("id", "text")),
        *(["labels", name] for name in MACHINE_COLUMNS),
    ]
    return read_table(path, wanted, encoding=layout.encoding, sheet=layout.sheet), layout


def id_column(table: Table, layout: Layout) -> int | None:
    if layout.id_column is None:
        return table.find("id")
    return table.require(layout.id_column, "check --id-column") if layout.id_column else None


def row_id(row: Row, column: int | None, number: int) -> str:
    """A row's number stands in for its id, with the file's name where other rows have real ids."""
    if column is None:
        return str(number)
    return str(row.text(column).strip()) or f"{row.table.path.name}:{number}"


def row_text(row: Row, parts: list[str]) -> str:
    """The text of a row's text cells, a line apart."""
    text = "\n".join(filter(None, map(str.strip, parts)))
    if len(text) > MAX_TEXT_LENGTH and not is_svmlight(row.table.path):
        raise _too_long(row.place)
    return unicodedata.normalize("NFC", text.replace("\N{NO-BREAK SPACE}", " "))


def _too_long(place: object) -> InputError:
    return InputError(f"{place}: the text is over the limit of {MAX_TEXT_LENGTH:,} characters; shorten it")


def _folder_lines(root: Path, layout: Layout) -> Lines:
    for number, path in enumerate(_files(root, ()), 1):
        lines, length = [], 0
        for line in read_lines(path, layout.encoding):
            lines.append(line.replace("\r\n", "\n"))
            length += len(lines[-1])
            if length > MAX_TEXT_LENGTH:
                raise _too_long(path)
        steps = [os.fsencode(step).decode(errors="replace") for step in path.relative_to(root).parts]
        label = path_id(steps[:-1], layout.path_separator or "/")
        yield number, ["/".join(steps), (label,), "".join(lines)]


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if folder.resolve() in above:
        raise InputError(f"{folder} links to a folder that contains it; remove the link")
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise unreadable(folder, error) from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FILES:
            continue
        if entry.is_dir():
            yield from _files(entry, (*above, folder.resolve()))
        elif entry.is_file():
            yield entry
        else:
            raise InputError(f"{entry} is neither a file nor a folder; remove it")
