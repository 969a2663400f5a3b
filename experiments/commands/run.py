"""`hardstack run`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.commands.options import JobsOption, SchedulerOption

OutFolder = Annotated[
    Path, typer.Option(metavar="FOLDER", help="For the results. Give it again to resume or to extend a run.")
]


def run(
    file: Annotated[Path, typer.Argument(metavar="EXPERIMENT.toml", help="Data sets, systems and folds.")],
    out: OutFolder,
    export_folds: Annotated[
        bool,
        typer.Option("--export-folds", help="Only write the outer and inner folds, for models elsewhere."),
    ] = False,
    n_jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Compare systems on data sets, with intervals, paired tests and a report.

    This file compares two presets on a folder that holds `train.csv` and, optionally, `test.csv` and
    `hierarchy.tsv`. docs/experiments.md has the other keys.

    ```toml
    [folds]
    count = 5
    [data.tickets]
    folder = "tickets"
    [systems.default]
    preset = "lexical"
    [systems.quick]
    preset = "fast"
    ```
    """
    from ensemble.cluster import use_scheduler
    from experiments.notes import note
    from experiments.parameters import read_toml
    from experiments.runs.config import parse_experiment
    from experiments.runs.outputs import FOLDS, REPORT, Reproduction, prepare_run, write_outputs
    from experiments.runs.runner import run_experiment
    from experiments.runs.splits import write_folds
    from hierarchy.progress import show_progress

    experiment = parse_experiment(read_toml(file), file)
    prepare_run(out, experiment, file)
    if export_folds:
        write_folds(experiment, out / FOLDS)
        note(f"Wrote {out / FOLDS}.")
        return
    with use_scheduler(scheduler), show_progress("Running the experiment"):
        results = run_experiment(experiment, file.parent, out, n_jobs)
    print(write_outputs(out, experiment, results, Reproduction()))
    note(f"Wrote {out / REPORT}, with the tables and predictions beside it.")
