"""`hardstack predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.commands.options import (
    REVIEW,
    JobsOption,
    ModelArgument,
    NewMaxErrorOption,
    TrustOption,
    load_model,
    option,
    with_text_layout,
)

if TYPE_CHECKING:
    from experiments.documents import Layout

OUTPUT = "Output"
# Several of the stack's own batches, so that every thread has work.
BATCH_SIZE = 4096


@with_text_layout
def predict(
    model_file: ModelArgument,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A table with the column `text`: .csv, .tsv, .xlsx, .jsonl or .parquet."
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Answers as .jsonl, or a coder's sheet: .csv, .tsv, .xlsx.")
    ],
    layout: "Layout",
    candidates: Annotated[int, option(OUTPUT, "N", "The best nodes to list.", default=True, min=0)] = 5,
    keep_columns: Annotated[
        bool, option(OUTPUT, None, "Copy the input's columns.", "--keep-columns")
    ] = False,
    explain: Annotated[
        bool,
        option(OUTPUT, None, "Add the base models' votes, similar documents and telling words.", "--explain"),
    ] = False,
    max_error: NewMaxErrorOption = None,
    back_off: Annotated[
        float | None, option(REVIEW, "PROBABILITY", "Cut an answer back to its deepest node this sure.")
    ] = None,
    coverage: Annotated[
        float | None,
        option(REVIEW, "RATE", "Add a set of nodes that holds the truth at this rate, such as 0.9."),
    ] = None,
    spot_check: Annotated[
        float, option(REVIEW, "SHARE", "Also flag this share of sure answers, such as 0.02.")
    ] = 0.0,
    n_jobs: JobsOption = None,
    trust: TrustOption = None,
) -> None:
    """Answer every row of a file, in order, and flag those that a person should check.

    `hardstack predict model.hardstack new.csv --out answers.xlsx`

    Each answer has its `labels`, a `confidence`, a `review` flag and the best candidates. A sheet also has
    the column `corrected`: fill it in, and give the sheet to train.
    """
    from ensemble.details import DetailOptions
    from experiments.documents import stream_documents
    from experiments.notes import counted, note, review_notes
    from experiments.prediction_files import check_format, open_predictions
    from hierarchy.atomic import check_output
    from hierarchy.progress import show_progress, track

    check_format(out)
    check_output(out, [model_file, file])
    model = load_model(model_file, trust, n_jobs, max_error)
    # Each of these refuses a bad option now, even if the input turns out to be empty.
    options = DetailOptions(candidates, model.max_error, back_off, coverage, spot_check)
    promise = review_notes(model)
    if coverage is not None:
        model.review_.coverage_threshold(coverage)

    batches = stream_documents(file, layout, BATCH_SIZE, getattr(model, "n_features_in_", None))
    n_answers = n_flagged = n_routed = 0
    with (
        show_progress("Answering"),
        open_predictions(
            out, n_candidates=candidates, keep_columns=keep_columns, label_separator=layout.label_separator
        ) as writer,
    ):
        for batch in track(batches, f"Batches of {BATCH_SIZE:,} rows"):
            details = model.predict_details(batch.inputs, batch.ids, explain=explain, **vars(options))
            writer.write(details, batch)
            n_answers += len(details)
            n_flagged += int(details["review"].sum())
            n_routed += int((details["route"] == "specialist").sum())
    counts = f"{n_flagged:,} flagged for review, {n_routed:,} from the specialist"
    note(f"Wrote {counted(n_answers, 'answer')} to {out}: {counts}.", *promise)
