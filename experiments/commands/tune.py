"""`hardstack tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from experiments.commands.model_options import (
    ParamsOption,
    parameter_inputs,
    parameter_table,
    with_model_flags,
)
from experiments.commands.options import (
    LabelMapOption,
    SchedulerOption,
    TaxonomyOption,
    TrainingFiles,
    option,
    read_taxonomy,
    with_layout,
)

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

    from experiments.documents import Layout

STUDY = "Study"
STAGE_NAMES = "base_models,detector,stacker,specialist,thresholds"


@with_layout
@with_model_flags
def tune(
    files: TrainingFiles,
    out: Annotated[Path, typer.Option(metavar="PARAMS.toml", help="The parameters, for train --params.")],
    layout: "Layout",
    model_flags: dict[str, Any],
    taxonomy: TaxonomyOption = None,
    label_map: LabelMapOption = None,
    params: ParamsOption = None,
    trials: Annotated[
        int, option(STUDY, "N", "Trials in all, with earlier runs' and other workers'.", default=True, min=1)
    ] = 30,
    time_limit: Annotated[float | None, option(STUDY, "SECONDS", "Start no trial after this.")] = None,
    metric: Annotated[
        str,
        option(
            STUDY, "NAME", "Such as `micro_f1`, `macro_f1`, their `mean_f1`, or `exact_match`.", default=True
        ),
    ] = "mean_f1",
    stages: Annotated[
        str,
        option(
            STUDY,
            "LIST",
            f"What to tune, with commas between: {STAGE_NAMES.replace(',', ', ')}.",
            default="all",
        ),
    ] = STAGE_NAMES,
    cost: Annotated[
        float | None,
        option(
            STUDY, "POINTS", "Also minimise prediction time, giving up at most these points of score.", min=0
        ),
    ] = None,
    storage: Annotated[
        str | None,
        option(
            STUDY, "URL", "The study's database, such as sqlite:///study.db.", default="SQLite beside --out"
        ),
    ] = None,
    study: Annotated[
        str, option(STUDY, "NAME", "The study's name in the storage.", default=True)
    ] = "hardstack",
    bank: Annotated[
        Path | None, option(STUDY, "FOLDER", "Keeps the base models' scores.", default="beside --out")
    ] = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Search for better parameters, by out-of-fold scores on the training documents.

    `hardstack tune train.csv --taxonomy hierarchy.tsv --out best.toml`

    Then train with `--params best.toml`. The same command resumes a study that was stopped.
    """
    from ensemble.cluster import use_scheduler
    from experiments.documents import read_labelled
    from experiments.notes import counted, note, training_notes
    from experiments.parameters import read_parameters, write_parameters
    from experiments.tuning.objective import TuningData
    from experiments.tuning.study import run_study
    from hierarchy.atomic import check_output
    from hierarchy.progress import show_progress

    check_output(out, [*files, *filter(None, [taxonomy, label_map]), *parameter_inputs(params)])
    given_taxonomy = read_parameters(params).get("taxonomy") if params else None
    start = parameter_table(params, model_flags)
    # How many threads a worker has is no part of the study.
    n_jobs = start.pop("n_jobs", -1)
    documents = read_labelled(files, layout, read_taxonomy(taxonomy, layout) or given_taxonomy, label_map)
    note(*training_notes(documents))
    with use_scheduler(scheduler), show_progress("Tuning"):
        tuning = run_study(
            TuningData(
                documents.inputs, documents.labels, documents.taxonomy, documents.weights, documents.groups
            ),
            trials,
            bank=bank or out.with_name(f"{out.stem}-bank"),
            storage=storage or f"sqlite:///{out.with_name(f'{out.stem}-study.db')}",
            name=study,
            start=start,
            folder=params.parent if params else ".",
            stages=[stage.strip() for stage in stages.split(",")],
            metric=metric,
            cost=cost is not None,
            time_limit=time_limit,
            n_jobs=n_jobs,
            on_trial=lambda trial: note(_describe(trial, metric)),
        )
    tolerance = (cost or 0) / 100
    write_parameters(out, chosen := tuning.parameters(tolerance))
    if params:
        _note_modules_left_behind(chosen, params.parent, out)
    print(f"The study has {counted(tuning.n_finished, 'trial')}.")
    if tuning.start is not None:
        print(f"Start: {_describe(tuning.start, metric)}")
    if cost is not None:
        for trial in sorted(tuning.study.best_trials, key=lambda trial: trial.values[1]):
            print(f"Best at its cost: {_describe(trial, metric)}")
    print(f"Chosen: {_describe(tuning.best(tolerance), metric)}")
    print(f"Wrote {out}. The best of many trials is partly luck, so check its gain on a test set.")


def _note_modules_left_behind(table: dict[str, Any], folder: Path, out: Path) -> None:
    from experiments.notes import listed, note
    from experiments.stages import modules_in

    if folder.resolve() not in (out.parent.resolve(), Path.cwd()) and (modules := modules_in(folder, table)):
        note(
            f"{out} names code in {folder} ({listed(sorted(modules))}), where train will not look for it: "
            f"move {out.name} there, or put that folder on PYTHONPATH."
        )


def _describe(trial: "FrozenTrial", metric: str) -> str:
    if trial.state.name != "COMPLETE":
        return f"trial {trial.number} was pruned"
    cost = f", {trial.values[1]:.2f} ms a document" if len(trial.values) > 1 else ""
    return f"trial {trial.number}, {metric} {100 * trial.values[0]:.2f} out of fold{cost}"
