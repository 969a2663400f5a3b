"""`hardstack audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from experiments.commands.model_options import (
    ParamsOption,
    estimator_arguments,
    parameter_inputs,
    with_model_flags,
)
from experiments.commands.options import (
    LabelMapOption,
    SchedulerOption,
    TaxonomyOption,
    TrainingFiles,
    read_taxonomy,
    with_layout,
)

if TYPE_CHECKING:
    from experiments.documents import Layout


@with_layout
@with_model_flags
def audit(
    files: TrainingFiles,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The sheet: .csv, .tsv, .xlsx or .jsonl.")],
    layout: "Layout",
    model_flags: dict[str, Any],
    taxonomy: TaxonomyOption = None,
    label_map: LabelMapOption = None,
    params: ParamsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """List the training documents whose labels the ensemble contradicts, most confidently first.

    `hardstack audit train.csv --taxonomy hierarchy.tsv --out suspects.xlsx`

    It takes as long as training. Fill in the sheet's column `corrected`, and give it to train.
    """
    from ensemble import RoutedStackingClassifier
    from ensemble.cluster import use_scheduler
    from experiments.documents import read_labelled
    from experiments.files.sheets import CORRECTED
    from experiments.notes import counted, note, training_notes
    from experiments.prediction_files import check_format, write_table
    from hierarchy import InputError
    from hierarchy.atomic import check_output
    from hierarchy.progress import show_progress

    check_format(out)
    check_output(out, [*files, *filter(None, [taxonomy, label_map]), *parameter_inputs(params)])
    model = RoutedStackingClassifier(**estimator_arguments(params, model_flags))
    documents = read_labelled(files, layout, read_taxonomy(taxonomy, layout) or model.taxonomy, label_map)
    note(*training_notes(documents))
    if not len(documents):
        raise InputError("every row needs recoding; train with --label-map lists them")
    with use_scheduler(scheduler), show_progress("Auditing"):
        suspects = model.set_params(taxonomy=documents.taxonomy).audit(
            documents.inputs, documents.labels, documents.weights, groups=documents.groups
        )
    findings = suspects.drop(columns="id")
    rows = [
        documents.identify(at) | found | {CORRECTED: ""} for at, found in findings.to_dict("index").items()
    ]
    # Any row may be the only one with `row_of`, and an audit that finds nothing still has a header.
    identity = dict.fromkeys(name for at in range(len(documents)) for name in documents.identify(at))
    write_table(out, rows, columns=[*identity, *findings, CORRECTED], label_separator=layout.label_separator)
    note(
        f"Wrote {counted(len(rows), 'suspect')} to {out}. Fill in {CORRECTED!r}, and give the sheet to train."
    )
