"""Progress of long work. The library is silent until a caller asks with `show_progress`."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

Item = TypeVar("Item")

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw progress bars on standard error for the work done inside."""
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items, moving a bar where one was asked for."""
    display = _display.get()
    if display is None:
        yield from items
        return
    bar = display.add_task(description, total=len(items) if isinstance(items, Sized) else total)
    try:
        for item in items:
            yield item
            display.advance(bar)
    finally:
        display.remove_task(bar)
