"""The command line. Results go to standard output; progress and messages to standard error."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from experiments.interruption import exit_on_ctrl_c

COMMANDS: tuple[str, ...] = (
    "demo",
    "train",
    "predict",
    "evaluate",
    "audit",
    "run",
    "reproduce",
    "tune",
    "curves",
    "bench",
    "growth",
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="hardstack",
        help="File documents into a taxonomy with a stacked ensemble that routes difficult ones.\n\n"
        "Start with `demo`, or with `train`, `predict` and `evaluate` on your own files. "
        "`hardstack COMMAND --help` explains each.",
        rich_markup_mode="markdown",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        app.command()(getattr(import_module(f"experiments.commands.{name}"), name))
    return app


def main() -> None:
    # Our imports make many lasting objects: searching them for cycles takes a fifth of a short run.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    try:
        with exit_on_ctrl_c():
            build_app()()
    except ValueError as error:
        # Imported this late, since `--help` must not load Numba.
        from hierarchy.errors import HardstackError

        if not isinstance(error, HardstackError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
