"""What the commands that measure time share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, TypeVar

Result = TypeVar("Result")


def timed(work: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    """The seconds on the wall clock, and the result."""
    start = perf_counter()
    result = work(*arguments)
    return perf_counter() - start, result


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set environment variables for the block, and for the processes that it starts."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
