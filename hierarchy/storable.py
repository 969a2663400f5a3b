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
        STORABLE[name] = cls
        return cls

    return register
