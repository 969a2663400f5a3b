"""The classes that a model file may hold, under names that outlive our module paths.

A dataclass is stored as its constructor's fields, and an estimator as its parameters. Renaming one of
those, or a name given here, changes the file format and needs a migration.
"""

from collections.abc import Callable
from typing import TypeVar

ClassType = TypeVar("ClassType", bound=type)

STORABLE: dict[str, type] = {}


def storable(name: str) -> Callable[[ClassType], ClassType]:
    """Register a dataclass or an estimator under its name in model files."""

    def register(cls: ClassType) -> ClassType:
        # A class copied from another, with its name here, would load in the other's place.
        if (owner := _path(STORABLE.get(name, cls))) != _path(cls):
            raise ValueError(f"the storable name {name!r} is taken by {owner}: choose another")
        STORABLE[name] = cls
        return cls

    return register


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
