"""Building objects from TOML tables, in which `use = "module:name"` names a class or a function."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, clone

from hierarchy import SettingError

# TOML has no null.
NONE = "None"


class StageBuilder:
    """Each method's `place` is the dotted path of its value, for messages."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def stage(self, value: Any, place: str, default: Any = None) -> Any:
        """A table with `use`, the bare name of a class, function or object, or changes to `default`."""
        if isinstance(value, str) and value != NONE:
            named = self.named(value, place)
            return self.call(named, {}, place) if isinstance(named, type) else named
        if isinstance(value, dict) and "use" not in value and not isinstance(default, BaseEstimator):
            raise SettingError(f'{place} needs use = "module:name", and has only {", ".join(value) or "{}"}')
        return self.value(value, place, default)

    def value(self, value: Any, place: str, default: Any = None) -> Any:
        """Any argument. `default` is what it replaces."""
        if isinstance(value, list):
            items = [self.value(item, f"{place}[{at + 1}]") for at, item in enumerate(value)]
            # scikit-learn insists on tuples for such as ngram_range.
            return tuple(items) if isinstance(default, tuple) else items
        if not isinstance(value, dict):
            return None if isinstance(value, str) and value == NONE else value
        if "use" in value:
            arguments = {key: item for key, item in value.items() if key != "use"}
            return self.call(self.named(value["use"], place), arguments, place)
        if set(value) == {"function"}:
            return self.named(value["function"], place)
        if isinstance(default, BaseEstimator):
            current = default.get_params(deep=False)
            check_keys(value, [*current, "use"], place)
            return clone(default).set_params(**self._arguments(value, place, current))
        for key, item in value.items():
            if isinstance(item, str) and _is_reference(item):
                raise SettingError(f"{place}.{key} names code, but the key for that is use (or function)")
        return self._arguments(value, place, {})

    def call(self, maker: Callable[..., Any], table: dict[str, Any], place: str) -> Any:
        if not callable(maker):
            raise SettingError(f"{place}: use must name a class or a function, not {maker!r}")
        signature = inspect.signature(maker)
        defaults = keywords(maker)
        if any(own.kind is own.VAR_KEYWORD for own in signature.parameters.values()):
            # It takes any name, so only a near miss can be told from one that it passes on.
            check_keys(
                [key for key in table if get_close_matches(key, defaults, cutoff=0.85)], defaults, place
            )
        else:
            check_keys(table, defaults, place)
        arguments = self._arguments(table, place, defaults)
        try:
            return maker(**arguments)
        except (TypeError, ValueError) as error:
            raise SettingError(f"{place}: {error}") from error

    def named(self, reference: Any, place: str) -> Any:
        if not (isinstance(reference, str) and _is_reference(reference)):
            raise SettingError(f'{place}: name code as "module:name", not as {reference!r}')
        module_name, name = reference.split(":")
        self._expose(module_name.partition(".")[0], place)
        try:
            module = importlib.import_module(module_name)
        except (ImportError, SyntaxError) as error:
            raise SettingError(f"{place}: cannot import {module_name}: {error}") from error
        try:
            return reduce(getattr, name.split("."), module)
        except AttributeError:
            raise SettingError(f"{place}: {module_name} has no {name!r}{_hint(name, dir(module))}") from None

    def _arguments(self, table: dict[str, Any], place: str, defaults: dict[str, Any]) -> dict[str, Any]:
        return {key: self.value(item, f"{place}.{key}", defaults.get(key)) for key, item in table.items()}

    def _expose(self, package: str, place: str) -> None:
        """Make a module beside the file, or in the working directory, importable from now on."""
        importlib.invalidate_caches()
        for folder in (str(self.folder.resolve()), str(Path.cwd())):
            spec = PathFinder.find_spec(package, [folder])
            if spec is None:
                continue
            loaded = getattr(sys.modules.get(package), "__file__", None)
            if loaded and spec.origin and Path(loaded).resolve() != Path(spec.origin).resolve():
                raise SettingError(f"{place}: {spec.origin} has the same name as {loaded}; rename it")
            if package not in sys.modules and folder not in sys.path[:1]:
                sys.path.insert(0, folder)
            return


def modules_in(folder: Path, value: Any) -> set[str]:
    """The modules that a table names, at any depth, and that lie in `folder`."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return {name for item in items for name in modules_in(folder, item)}
    if not (isinstance(value, str) and _is_reference(value)):
        return set()
    package = value.partition(":")[0].partition(".")[0]
    return {package} if PathFinder.find_spec(package, [str(folder.resolve())]) else set()


def keywords(maker: Callable[..., Any]) -> dict[str, Any]:
    """The names that a class or function takes, with their defaults."""
    parameters = inspect.signature(maker).parameters.values()
    return {
        own.name: own.default for own in parameters if own.kind not in (own.VAR_KEYWORD, own.VAR_POSITIONAL)
    }


def check_keys(keys: Iterable[str], known: Collection[str], place: str) -> None:
    for key in keys:
        if key not in known:
            hint = _hint(key, known) or f"; the keys are {', '.join(sorted(known)) or 'none'}"
            raise SettingError(f"unknown key {f'{place}.{key}'.lstrip('.')!r}{hint}")


def _hint(name: str, known: Collection[str]) -> str:
    by_lower_case = {own.lower(): own for own in known}
    close = get_close_matches(name.lower(), by_lower_case, 1)
    return f"; did you mean {by_lower_case[close[0]]!r}?" if close else ""


def _is_reference(text: str) -> bool:
    return text.count(":") == 1 and all(part.isidentifier() for part in text.replace(":", ".").split("."))
