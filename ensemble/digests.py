"""Digests of values and of the code behind them, which are the same in every process."""

from __future__ import annotations

import copyreg
import dis
import hashlib
import importlib.util
import secrets
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from importlib import metadata
from io import TextIOWrapper
from pathlib import Path
from pickle import PicklingError
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from scipy import sparse

# What computes a base model's scores. A change to any other file of ours leaves banks valid.
SCORING_CODE = ("hierarchy/**/*.py", "base_models/**/*.py", "ensemble/fits.py", "ensemble/training*.py")
SCORING_LIBRARIES = ("numba", "numpy", "PyStemmer", "scikit-learn", "scipy", "stop-words")
ROOT = Path(__file__).resolve().parents[1]
# Entries that Python and abc add to a class, and that say nothing of what it computes.
BOOKKEEPING = {
    "__annotations__",
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}
STATELESS = (type(threading.Lock()), type(threading.RLock()), TextIOWrapper)

_opaque: dict[int, tuple[str, Any]] = {}


def digest(*values: Any) -> str:
    """Equal for equal content. A user's classes and functions count by their code and all that it names."""
    walk = _Walk()
    walk.add(values)
    return walk.hash.hexdigest()


@cache
def scoring_code_digest() -> str:
    files = sorted(file for pattern in SCORING_CODE for file in ROOT.glob(pattern))
    versions = [metadata.version(name) for name in SCORING_LIBRARIES]
    return digest([file.read_bytes() for file in files], versions)


class _Walk:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        # Objects are kept too, so that no id is reused while we work.
        self._open: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any) -> None:
        if isinstance(value, str):
            self._write("str", value.encode(errors="surrogatepass"))
        elif isinstance(value, bytes):
            self._write("bytes", value)
        elif value is None or value is Ellipsis or type(value) in (bool, int, float, complex):
            self._write("scalar", repr(value).encode())
        elif id(value) in self._open:
            self._write("again", b"%d" % self._open[id(value)][0])
        else:
            self._open[id(value)] = len(self._open), value
            parts = list(_parts(value))
            self._write(type(value).__name__, b"%d" % len(parts))
            for part in parts:
                self.add(part)
            # Code is walked once. Data is walked each time, since sharing it must not count.
            if not isinstance(value, type | FunctionType):
                del self._open[id(value)]

    def _write(self, kind: str, content: bytes) -> None:
        self.hash.update(f"{kind} {len(content)} ".encode())
        self.hash.update(content)


def _parts(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple):
        yield from value
    elif isinstance(value, set | frozenset):
        yield from sorted(map(digest, value))
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, np.ndarray | np.generic):
        yield from (str(value.dtype), value.shape)
        yield value.tolist() if value.dtype.kind in "OT" else value.tobytes()
    elif sparse.issparse(value):
        matrix = sparse.csr_array(value)
        yield from (
            matrix.shape,
            matrix.data,
            matrix.indices.astype(np.int64),
            matrix.indptr.astype(np.int64),
        )
    elif isinstance(value, ModuleType):
        yield value.__name__, _library_mark(value.__name__) or _source(getattr(value, "__file__", None))
    elif isinstance(value, type | FunctionType):
        yield from _definition(value)
    elif isinstance(value, CodeType):
        # Not the file name or line numbers: moving code does not change it.
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, cached_property):
        yield value.func
    elif (callable(value) and hasattr(value, "__wrapped__")) or isinstance(value, classmethod):
        yield value.__wrapped__
    else:
        yield from _state(value)


def _state(value: Any) -> Iterator[Any]:
    """What a pickle would hold."""
    kind = type(value)
    yield kind
    if isinstance(value, STATELESS):
        return
    try:
        reduced = (
            copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
        )
    except (TypeError, PicklingError):
        # Its content is unknown, so it must equal nothing but itself, and only in this process.
        reduced = _opaque.setdefault(id(value), (secrets.token_hex(), value))[0]
    if isinstance(reduced, str):
        yield reduced
    else:
        yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)


def _definition(value: type | FunctionType) -> Iterator[Any]:
    # A decorator may copy another function's `__module__`, but not its globals.
    module = value.__module__ if isinstance(value, type) else value.__globals__.get("__name__")
    mark = _library_mark(module)
    yield value.__qualname__
    if isinstance(value, FunctionType) and (not mark or "<locals>" in value.__qualname__):
        yield [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
    if mark:
        yield module, mark, getattr(value, "__wrapped__", None)
    elif isinstance(value, type):
        yield value.__bases__
        yield {name: entry for name, entry in vars(value).items() if name not in BOOKKEEPING}
    else:
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        steps = list(_instructions(value.__code__))
        names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
        for step in steps:
            if step.opname == "LOAD_GLOBAL" and step.argval in value.__globals__:
                yield _named_part(value.__globals__[step.argval], names)
            elif step.opname == "IMPORT_NAME":
                yield _imported_source(step.argval)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _named_part(value: Any, names: list[str]) -> Any:
    """Of a user's module, its file and also what the code takes from it, which may come from another."""
    if isinstance(value, ModuleType) and not _library_mark(value.__name__):
        return value, {name: vars(value)[name] for name in names if name in vars(value)}
    return value


def _imported_source(name: str) -> list[bytes]:
    """The files of a user's module or package that a function imports only when it runs."""
    package = name.partition(".")[0]
    spec = importlib.util.find_spec(package) if package and package != "__main__" else None
    if spec is None or not spec.has_location or _is_library(package, spec.origin):
        return []
    folders = spec.submodule_search_locations or []
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return [_source(file) for file in files] or [_source(spec.origin)]


def _library_mark(module: str | None) -> str:
    """Stands for the code of an installed library, or of ours. Empty for a user's own."""
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    if not _is_library(package, file):
        return ""
    return _file_mark(file, str(getattr(sys.modules.get(package), "__version__", "")))


def _is_library(package: str, file: str | None) -> bool:
    if package in sys.stdlib_module_names and file is None:
        return True
    if file is None:
        return False
    return package in ("base_models", "hierarchy") or bool(
        {"site-packages", "dist-packages"} & set(Path(file).parts)
        or Path(file).is_relative_to(sysconfig.get_path("stdlib"))
    )


@cache
def _file_mark(file: str | None, version: str) -> str:
    return f"{version} {hashlib.sha256(_source(file)).hexdigest()}"


def _source(file: str | Path | None) -> bytes:
    return Path(file).read_bytes() if str(file).endswith(".py") and file and Path(file).is_file() else b""
