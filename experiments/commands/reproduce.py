"""`hardstack reproduce`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from experiments.commands.options import JobsOption, LanguageOption, SchedulerOption
from experiments.commands.run import OutFolder

NEWSGROUPS = "20newsgroups"


class Paper(StrEnum):
    MAJORITY_BIAS = "majority-bias"
    MASSIFICA = "massifica"


def reproduce(
    paper: Annotated[
        Paper,
        typer.Argument(
            metavar="PAPER",
            help="`majority-bias` (Santos et al., 2023), which needs the extra `neural`, "
            "or `massifica` (Orair, 2009).",
        ),
    ],
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA_FOLDER",
            help=f"Holds `train.csv` and, optionally, `test.csv` and `hierarchy.tsv`, in any format that "
            f"train reads. `{NEWSGROUPS}` downloads that set.",
        ),
    ],
    out: OutFolder,
    folds: Annotated[
        int | None, typer.Option(metavar="N", min=2, help="Outer folds.", show_default="10")
    ] = None,
    language: LanguageOption = None,
    n_jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Repeat a paper's experiments, and set its published figures beside ours.

    `hardstack reproduce massifica 20newsgroups --out massifica`
    """
    from ensemble.cluster import use_scheduler
    from experiments.notes import note
    from experiments.parameters import read_toml
    from experiments.runs.config import parse_experiment
    from experiments.runs.outputs import REPORT, prepare_run, write_outputs
    from experiments.runs.papers import majority_bias, massifica
    from experiments.runs.runner import run_experiment
    from hierarchy.progress import show_progress

    module = majority_bias if paper is Paper.MAJORITY_BIAS else massifica
    file = Path(str(module.__file__)).with_name(f"{paper}.toml")
    table = read_toml(file)
    settings = table["data"][NEWSGROUPS] | ({"language": language} if language else {})
    if str(data) != NEWSGROUPS or data.is_dir():
        settings |= {"builtin": None, "folder": data.resolve()}
    table["data"] = {data.resolve().name: settings}
    table["folds"] |= {"count": folds} if folds else {}
    notes = module.adapt(table)
    experiment = parse_experiment(table, file)
    prepare_run(out, experiment, file)
    with use_scheduler(scheduler), show_progress("Running the experiment"):
        results = run_experiment(experiment, Path.cwd(), out, n_jobs)
    print(write_outputs(out, experiment, results, module.present(results[0], notes)))
    note(f"Wrote {out / REPORT}, with the tables, figures and predictions beside it.")
