"""Progress of long work. The library is silent until a caller asks with `show_progress`."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from numba.core.event import Event, Listener, install_listener
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, Task, TimeElapsedColumn
from rich.text import Text

Item = TypeVar("Item")

COMPILING = "Compiling kernels, on first use only"

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def show_progress(description: str = "Working") -> Iterator[None]:
    """Draw progress bars for the work done inside, if standard error is a terminal.

    The first line, `description`, keeps moving through the steps that have no bar of their own.
    """
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    columns = ("{task.description}", BarColumn(), _CountColumn(), TimeElapsedColumn())
    display = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    display.add_task(description, total=None)
    with display, install_listener("numba:compile", _CompilingBar(display)):
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items, moving a bar where one was asked for."""
    display = _display.get()
    total = len(items) if isinstance(items, Sized) else total
    if display is None or total == 0:
        yield from items
        return
    bar = display.add_task(description, total=total)
    try:
        for item in items:
            yield item
            display.advance(bar)
    finally:
        display.remove_task(bar)


class _CountColumn(MofNCompleteColumn):
    def render(self, task: Task) -> Text:
        return super().render(task) if task.total or task.completed else Text()


class _CompilingBar(Listener):
    """Numba reports no kernel that it loads from disk. Its lock keeps the reports of threads apart."""

    def __init__(self, display: Progress) -> None:
        self.display = display
        self.bar = display.add_task(COMPILING, total=None, start=False, visible=False)
        # A kernel's helpers are compiled inside its own compilation.
        self.depth = 0

    def on_start(self, event: Event) -> None:
        self.depth += 1
        self.display.start_task(self.bar)
        self.display.update(self.bar, visible=True, refresh=self.depth == 1)

    def on_end(self, event: Event) -> None:
        self.depth -= 1
        self.display.update(self.bar, visible=self.depth > 0)
