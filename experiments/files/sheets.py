"""How our tables spell things, for the writer and for reading them back."""

import re
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress

from hierarchy.formats.cells import column_key, tidy, to_text

CORRECTED = "corrected"
# Names the file whose row numbers stand in the `id` column, so that they are not taken for real ids.
ROW_OF = "row_of"
OLD_CODE = "old_code"
MACHINE_COLUMNS = (
    "names",
    "confidence",
    "difficulty",
    "route",
    "review",
    "spot_check",
    "candidates",
    "candidate_1",
    "probability_1",
    "candidate_set",
    "explanation",
)
CUT_MARK = " [cut to fit an Excel cell]"

# What one cell of a table can hold.
Flat = str | bool | int | float | None

_RESERVED = {column_key(name) for name in ("id", "labels", CORRECTED, ROW_OF, OLD_CODE, *MACHINE_COLUMNS)}
_NUMBERED = re.compile(r"(candidate|name|probability) [0-9]+")
# Apostrophes count, so that removing one restores a text that itself began with one.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+@\-\uff1d\uff0b\uff20\uff0d])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def kept_name(name: str) -> str:
    """The header of an input's column beside ours."""
    key = column_key(name)
    return f"input_{name}" if key in _RESERVED or _NUMBERED.fullmatch(key) else name


def disarm(text: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def rearm(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def join_labels(labels: Sequence[str], separator: str) -> str:
    """One cell. A separator inside a label gets a backslash, and backslashes before any separator double."""
    if len(labels) == 1 and separator not in labels[0]:
        return labels[0]
    inside = re.compile(rf"(\\*)({re.escape(separator)})")
    escaped = [inside.sub(r"\1\1\\\2", label) for label in labels]
    ends = [label + label[len(label.rstrip("\\")) :] for label in escaped[:-1]]
    return separator.join(ends + escaped[-1:])


def split_labels(cell: str, separator: str) -> list[str]:
    """The labels that `join_labels` joined, or those of a list as pandas prints it into a cell."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            # Python reads NumPy's ['a' 'b'] as the one label "ab".
            listed = literal_eval(cell.replace("' '", "', '"))
            if isinstance(listed, list):
                return [label for label in map(tidy, map(to_text, listed)) if label]
    if separator not in cell:
        return [cell]
    labels = [""]
    *parts, last = cell.split(separator)
    for part in parts:
        bare = part.rstrip("\\")
        n_backslashes, is_escaped = divmod(len(part) - len(bare), 2)
        labels[-1] += bare + "\\" * n_backslashes + separator * is_escaped
        if not is_escaped:
            labels.append("")
    labels[-1] += last
    return [label for label in map(tidy, labels) if label]
