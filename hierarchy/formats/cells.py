"""Cells: whatever a file stores, as text."""

import json
import unicodedata
from datetime import datetime, time
from decimal import Decimal
from numbers import Integral, Real

# JSON Lines and Parquet can hold a list in a cell.
Cell = str | tuple[str, ...]


class Number(str):
    """The text of a value that was stored as a number, and so has lost any zeros at its ends."""

    __slots__ = ()


def to_cell(value: object) -> Cell:
    return tuple(map(to_text, value)) if isinstance(value, list) else to_text(value)


def to_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral):
        return Number(value)
    if isinstance(value, float | Real | Decimal):
        number = float(value)
        return Number(int(number) if number.is_integer() and abs(number) < 2**53 else value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode() if isinstance(value, bytes) else str(value)


def tidy(text: str) -> str:
    """With composed accents, single plain spaces and none at the ends."""
    return text if isinstance(text, Number) else unicodedata.normalize("NFC", " ".join(text.split()))


def column_key(name: str) -> str:
    """What is left of a header without its case and spacing, or the apostrophe that disarms a formula."""
    return tidy(name.replace("_", " ")).casefold().lstrip("'")
