"""JSON Lines: one object a line, always in UTF-8."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from hierarchy.errors import InputError
from hierarchy.formats.cells import column_key, to_cell
from hierarchy.formats.header import Lines
from hierarchy.formats.text import read_lines

_key = lru_cache(maxsize=4096)(column_key)


class _Fields(dict[str, object]):
    """An object that remembers a repeated key, of which `json` keeps only the last value."""

    def __init__(self, pairs: list[tuple[str, object]]) -> None:
        super().__init__(pairs)
        self.n_pairs = len(pairs)


_DECODER = json.JSONDecoder(object_pairs_hook=_Fields, strict=False)


def read_json_lines(path: Path) -> tuple[Sequence[str], Lines]:
    """The keys of all the objects, found in a pass of their own, and the rows."""
    names: dict[str, str] = {}
    for _, fields in _objects(path):
        for name in fields:
            names.setdefault(_key(name), name)
    return list(names.values()), _rows(path, list(names))


def _rows(path: Path, keys: list[str]) -> Lines:
    for line, fields in _objects(path):
        values = {_key(name): value for name, value in fields.items()}
        if len(values) < fields.n_pairs:
            raise InputError(f"{path}, line {line}: a key occurs twice, ignoring case; keep one")
        yield line, [to_cell(_encodable(values.get(key))) for key in keys]


def _objects(path: Path) -> Iterator[tuple[int, _Fields]]:
    for line, text in enumerate(read_lines(path, None), 1):
        if text.isspace():
            continue
        try:
            fields = _DECODER.decode(text)
        except (ValueError, RecursionError) as error:
            fields, cause = None, f"invalid JSON ({getattr(error, 'msg', error)})"
        else:
            cause = "not a JSON object"
        if not isinstance(fields, _Fields):
            raise InputError(
                f"{path}, line {line}: {cause}. JSON Lines has one whole object on each line, "
                "with no array around them and no comma between them"
            )
        yield line, fields


def _encodable(value: object) -> object:
    # JSON can spell half an emoji, as left by cutting a text short, and nothing else can store that.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
