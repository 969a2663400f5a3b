"""`hardstack train`."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from experiments.commands.model_options import (
    ParamsOption,
    estimator_arguments,
    parameter_inputs,
    with_model_flags,
    with_review_flags,
)
from experiments.commands.options import (
    FILES,
    REVIEW,
    LabelMapOption,
    SchedulerOption,
    TaxonomyOption,
    TrainingFiles,
    option,
    read_taxonomy,
    with_layout,
)

if TYPE_CHECKING:
    from experiments.documents import Layout


@with_layout
@with_review_flags
@with_model_flags
def train(
    files: TrainingFiles,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    layout: "Layout",
    model_flags: dict[str, Any],
    review_flags: dict[str, Any],
    taxonomy: TaxonomyOption = None,
    label_map: LabelMapOption = None,
    recode_out: Annotated[
        Path | None,
        option(FILES, "FILE", "For the rows that the label map cannot carry.", default="beside the model"),
    ] = None,
    params: ParamsOption = None,
    calibration_file: Annotated[
        Path | None,
        option(REVIEW, "FILE", "A labelled random sample to prove --max-error on, so that none is held out."),
    ] = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Learn from labelled documents, and save a model.

    `hardstack train train.csv --taxonomy hierarchy.tsv --out model.hardstack`
    """
    from ensemble import RoutedStackingClassifier
    from ensemble.cluster import use_scheduler
    from experiments.calibration_sample import read_calibration
    from experiments.documents import read_labelled
    from experiments.notes import counted, model_notes, review_notes, training_notes
    from experiments.prediction_files import write_table
    from hierarchy import InputError, SettingError
    from hierarchy.progress import show_progress

    inputs = [*files, *filter(None, [taxonomy, label_map, calibration_file]), *parameter_inputs(params)]
    _check_outputs(out, recode_out, inputs)
    model = RoutedStackingClassifier(**estimator_arguments(params, model_flags | review_flags))
    if "held_out" in review_flags and (model.max_error is None or calibration_file):
        raise SettingError("--held-out applies only with --max-error, and without --calibration-file")
    if recode_out and not label_map:
        raise SettingError("--recode-out applies only with --label-map")

    given_taxonomy = read_taxonomy(taxonomy, layout) or model.taxonomy
    with show_progress("Reading"):
        documents = read_labelled(files, layout, given_taxonomy, label_map)
    print(*training_notes(documents), sep="\n", flush=True)
    if documents.to_recode or recode_out:
        sheet = recode_out or _unused_sheet_name(out)
        write_table(sheet, documents.to_recode, columns=["id"], label_separator=layout.label_separator)
        print(f"Wrote {counted(len(documents.to_recode), 'row')} to recode to {sheet}.", flush=True)
        if not len(documents):
            raise InputError(f"every row needs recoding: fill in {sheet}, and give it after the other files")
    sample, model.taxonomy = None, documents.taxonomy
    if calibration_file:
        sample, model.taxonomy = read_calibration(calibration_file, layout, documents, given_taxonomy)

    with use_scheduler(scheduler), show_progress("Training"):
        model.fit(
            documents.inputs,
            documents.labels,
            documents.weights,
            groups=documents.groups,
            ids=documents.ids,
            hand_picked=documents.hand_picked,
            calibration=sample,
        )
    with show_progress("Saving the model"):
        model.save(out)
    print(*model_notes(model), *review_notes(model), sep="\n")
    print(f"Saved {out}, trained on {counted(len(model.precedents_.ids), 'document')}.")


def _check_outputs(out: Path, recode_out: Path | None, inputs: list[Path]) -> None:
    from experiments.prediction_files import check_format
    from hierarchy import InputError
    from hierarchy.atomic import check_output

    check_output(out, inputs)
    if recode_out:
        check_format(recode_out)
        check_output(recode_out, inputs)
        if recode_out.resolve() == out.resolve():
            raise InputError(f"--out and --recode-out are both {out}; give them different names")


def _unused_sheet_name(model: Path) -> Path:
    """An earlier list may hold a coder's work, so it is never replaced unasked."""
    endings = ("" if number == 1 else f"-{number}" for number in count(1))
    names = (model.with_name(f"{model.stem}-recode{ending}.xlsx") for ending in endings)
    return next(name for name in names if not name.exists())
