"""Fitted objects as JSON and plain files, and back, without running any code from the file.

JSON's own values stand for themselves. Anything else is an object whose `kind` says how to read it.
"""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, is_dataclass
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hierarchy import ModelFileError
from hierarchy.storable import STORABLE

# Stands in the bytes of `_steps` for a step that no byte holds.
_JUMP = 255
_MIN_LENGTH_FOR_STEPS = 1024


class Encoder:
    """`add(name, content)` stores a file beside the JSON."""

    def __init__(self, add: Callable[[str, bytes], None]) -> None:
        self._add = add
        self._class_names = {cls: name for name, cls in STORABLE.items()}
        # The values are kept too, so that no id is reused while we work.
        self._seen: dict[int, tuple[int, Any]] = {}
        self._n_files = 0

    def encode(self, value: Any, key: str = "bin") -> Any:
        if isinstance(value, np.generic | PathLike):
            value = value.item() if isinstance(value, np.generic) else fspath(value)
        if (
            value is None
            or isinstance(value, str | int)
            or (isinstance(value, float) and math.isfinite(value))
        ):
            return value
        if isinstance(value, float):
            return {"kind": "float", "text": str(value)}
        if isinstance(value, range | pd.Series | pd.Index):
            # A parameter such as `cv`, of which only the items matter.
            value = list(value)
        if type(value) is list:
            return [item if type(item) is str else self.encode(item) for item in value]
        if type(value) is tuple:
            return {"kind": "tuple", "items": self.encode(list(value))}
        if type(value) is dict and all(isinstance(name, str) for name in value):
            return {"kind": "dict", "items": {name: self.encode(item, name) for name, item in value.items()}}
        if isinstance(value, bytes):
            return {"kind": "bytes", "file": self._file(key, value)}
        if id(value) in self._seen:
            return {"kind": "again", "number": self._seen[id(value)][0]}
        number = len(self._seen)
        self._seen[id(value)] = number, value
        return self._shared(value) | {"number": number}

    def _shared(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return {"kind": "objects", "items": self.encode(value.tolist())}
            if steps := _steps(value):
                return {"kind": "steps", "parts": self.encode(steps)}
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"kind": "array", "file": self._file("npy", buffer.getvalue())}
        if isinstance(value, sparse.csr_array):
            parts = self.encode([value.data, value.indices, value.indptr])
            return {"kind": "csr", "parts": parts, "shape": list(map(int, value.shape))}
        if type(value) in self._class_names:
            names = (
                [field.name for field in fields(value)]
                if is_dataclass(value)
                else value.get_params(deep=False)
            )
            encoded = {name: self.encode(getattr(value, name)) for name in names}
            return {"kind": "object", "class": self._class_names[type(value)], "fields": encoded}
        return {"kind": "skops", "file": self._file("skops", _dump_foreign(value))}

    def _file(self, suffix: str, content: bytes) -> str:
        self._n_files += 1
        name = f"data/{self._n_files}.{suffix}"
        self._add(name, content)
        return name


class Decoder:
    """`read(name)` gives a stored file. Only `STORABLE` classes and `trusted` types are ever built."""

    def __init__(self, read: Callable[[str], bytes], trusted: Sequence[str]) -> None:
        self._read = read
        self._trusted = trusted
        self._seen: dict[int, Any] = {}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [item if type(item) is str else self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        match value["kind"]:
            case "float":
                return float(value["text"])
            case "tuple":
                return tuple(self.decode(value["items"]))
            case "dict":
                return {name: self.decode(item) for name, item in value["items"].items()}
            case "bytes":
                return self._read(value["file"])
            case "again":
                return self._seen[value["number"]]
        self._seen[value["number"]] = shared = self._shared(value)
        return shared

    def _shared(self, value: dict[str, Any]) -> Any:
        match value["kind"]:
            case "objects":
                return np.array(self.decode(value["items"]), object)
            case "array":
                return np.load(io.BytesIO(self._read(value["file"])), allow_pickle=False)
            case "steps":
                return _from_steps(*self.decode(value["parts"]))
            case "csr":
                matrix = sparse.csr_array(tuple(self.decode(value["parts"])), shape=tuple(value["shape"]))
                matrix.check_format()
                return matrix
            case "object" if value["class"] in STORABLE:
                return STORABLE[value["class"]](
                    **{name: self.decode(item) for name, item in value["fields"].items()}
                )
            case "skops":
                return _load_foreign(self._read(value["file"]), self._trusted)
        raise ModelFileError(
            f"it holds a {value.get('class', value['kind'])!r}, which this release does not know"
        )


def _steps(array: np.ndarray) -> list[np.ndarray] | None:
    """Integers as a byte for the step up to each, and the steps that fit no byte; None if that saves little.

    Half of a model is the indices of sparse matrices, which mostly rise by little. Deflating them would
    slow down loading, whereas summing steps takes less than checking the bytes that they save.
    """
    if array.dtype.kind != "i" or array.ndim != 1 or len(array) < _MIN_LENGTH_FOR_STEPS:
        return None
    # A step that overflows does so again, the other way, when it is summed.
    steps = np.diff(array, prepend=array.dtype.type(0))
    is_jump = (steps < 0) | (steps >= _JUMP)
    parts = [np.where(is_jump, np.uint8(_JUMP), steps.astype(np.uint8)), steps[is_jump]]
    return parts if sum(part.nbytes for part in parts) < 0.75 * array.nbytes else None


def _from_steps(small: np.ndarray, jumps: np.ndarray) -> np.ndarray:
    steps = small.astype(jumps.dtype)
    steps[np.flatnonzero(small == _JUMP)] = jumps
    return np.cumsum(steps, dtype=steps.dtype, out=steps)


def _dump_foreign(value: Any) -> bytes:
    import skops.io

    try:
        content: bytes = skops.io.dumps(value)
        # Some things, such as a lambda, dump but never load: find out while the model still exists.
        skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))
    except Exception as error:
        raise ModelFileError(
            f"{value!r:.80} cannot be saved ({error}); define your own functions and classes at the top "
            "level of a module"
        ) from error
    return content


def trusted_types(contents: Iterable[bytes], trusted: Sequence[str]) -> list[str]:
    """The types in skops files that need the caller's trust. Refuses, all at once, those that lack it."""
    import skops.io

    foreign = {name for content in contents for name in skops.io.get_untrusted_types(data=content)}
    if untrusted := sorted(foreign.difference([trusted] if isinstance(trusted, str) else trusted)):
        raise ModelFileError(
            f"it holds types that may run any code: {', '.join(untrusted)}. If you trust them and the file's "
            "source, name them in load(trusted=[...]) or with --trust"
        )
    return sorted(foreign)


def _load_foreign(content: bytes, trusted: Sequence[str]) -> Any:
    import skops.io

    try:
        return skops.io.loads(content, trusted=trusted_types([content], trusted))
    except (ImportError, AttributeError) as error:
        raise ModelFileError(f"it needs code that is not installed here: {error}") from error
