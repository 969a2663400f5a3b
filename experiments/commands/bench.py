"""`bench`: our presets beside other libraries."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from experiments.commands.options import LanguageOption

ResultsOption = Annotated[
    Path, typer.Option(metavar="FOLDER", help="For tables and the plot. Results add to those already there.")
]
TimeoutOption = Annotated[float, typer.Option(metavar="SECONDS", min=1, help="The limit for each process.")]


def bench(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DATA_FOLDER...", help="Each holds train, test and hierarchy files."),
    ],
    systems: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Presets and peers. A wrong name lists them.", show_default="all but full"
        ),
    ] = None,
    language: LanguageOption = None,
    timeout: TimeoutOption = 1800,
    out: ResultsOption = Path("bench-results"),
) -> None:
    """Time and score our presets and other libraries, each in a process of its own.

    Needs the extra `bench`: run `pip install '.[bench]'` in hardstack's folder.
    """
    require_bench_extra()
    from base_models.text.language import check_language
    from experiments.bench.comparison import SYSTEMS, pose_problem, run_system
    from experiments.bench.results import bench_ledger, publish_bench
    from experiments.runs.config import Data
    from experiments.runs.datasets import load_data_set
    from hierarchy import InputError
    from hierarchy.progress import show_progress
    from hierarchy.settings import check_choice

    names = systems.split(",") if systems else [name for name in SYSTEMS if name != "full"]
    for name in names:
        check_choice("each of --systems", name, SYSTEMS)
    named = {folder.resolve().name: folder for folder in folders}
    if len(named) < len(folders):
        raise InputError("results go by the name of their data folder, and two have the same; rename one")
    data_sets = [
        load_data_set(name, Data(folder=own, language=language or "en")) for name, own in named.items()
    ]
    check_language(data_sets[0].language)
    problems = [pose_problem(data) for data in data_sets]
    ledger = bench_ledger(out)
    for data, problem in zip(data_sets, problems, strict=True):
        for name in names:
            typer.echo(f"{data.name}: {name}", err=True)
            with show_progress("Measuring"):
                text = publish_bench(ledger.add([run_system(name, data, problem, timeout)]), out)
    typer.echo(text)


def require_bench_extra() -> None:
    from hierarchy import SettingError

    if not find_spec("psutil"):
        raise SettingError("benchmarks need an extra: run pip install '.[bench]' in hardstack's folder")
