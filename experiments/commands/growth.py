"""`growth`: how time and memory grow with the documents and the taxonomy."""

import re
from pathlib import Path
from typing import Annotated

import typer

from experiments.commands.bench import ResultsOption, TimeoutOption, require_bench_extra


def growth(
    sizes: Annotated[
        list[str], typer.Argument(metavar="SIZE...", help="Documents and nodes, such as 88000x1784.")
    ],
    presets: Annotated[str, typer.Option(metavar="A,B", help="The presets to measure.")] = "lexical",
    first_run: Annotated[bool, typer.Option("--first-run", help="Also time compiling the kernels.")] = False,
    timeout: TimeoutOption = 1800,
    out: ResultsOption = Path("bench-results"),
) -> None:
    """Measure time and memory of fit, save, load and predict on generated data of given sizes."""
    require_bench_extra()
    from ensemble.presets import PRESETS
    from experiments.bench.growth import measure_first_run, measure_size
    from experiments.bench.results import growth_ledger, publish_growth
    from hierarchy.progress import show_progress
    from hierarchy.settings import check_choice

    shapes, names = [_size(size) for size in sizes], presets.split(",")
    for name in names:
        check_choice("each of --presets", name, PRESETS)
    ledger = growth_ledger(out)
    for name in names:
        if first_run:
            typer.echo(f"{name}: first run", err=True)
            with show_progress("Measuring"):
                ledger.add(measure_first_run(name, timeout))
        for shape in shapes:
            typer.echo(f"{name}: {shape[0]:,} documents, {shape[1]:,} nodes", err=True)
            with show_progress("Measuring"):
                text = publish_growth(ledger.add(measure_size(name, shape, timeout)), out)
    typer.echo(text)


def _size(text: str) -> tuple[int, int]:
    from experiments.bench.growth import MIN_NODES
    from hierarchy import SettingError
    from hierarchy.settings import check_integer
    from hierarchy.taxonomy import MAX_NODES

    if not (match := re.fullmatch(r"(\d+)x(\d+)", text)):
        raise SettingError(f"a size is documents and nodes, such as 88000x1784, not {text!r}")
    documents, nodes = map(int, match.groups())
    check_integer("the number of documents", documents, 100)
    check_integer("the number of nodes", nodes, MIN_NODES, MAX_NODES)
    return documents, nodes
