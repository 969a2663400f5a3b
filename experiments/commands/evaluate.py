"""`hardstack evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.commands.options import (
    JobsOption,
    ModelArgument,
    NewMaxErrorOption,
    TrustOption,
    load_model,
    read_test_file,
    with_test_layout,
)

if TYPE_CHECKING:
    from experiments.documents import Layout


@with_test_layout
def evaluate(
    model_file: ModelArgument,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Documents new to the model, with `text` and `labels`.")
    ],
    layout: "Layout",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    max_error: NewMaxErrorOption = None,
    n_jobs: JobsOption = None,
    trust: TrustOption = None,
) -> None:
    """Score each base model, the standard stacker and the routed result on labelled documents.

    `hardstack evaluate model.hardstack test.csv`
    """
    from ensemble.evaluation import evaluate as evaluate_model
    from experiments.evaluation_tables import print_evaluation
    from experiments.notes import note, review_notes
    from hierarchy.atomic import check_output
    from hierarchy.progress import show_progress

    if report:
        check_output(report, [model_file, file])
    model = load_model(model_file, trust, n_jobs, max_error)
    promise = review_notes(model)
    documents = read_test_file(file, layout, model)
    with show_progress("Scoring"):
        evaluation = evaluate_model(model, documents.inputs, documents.labels)
    if report:
        from experiments.reports import write_evaluation_report

        texts = documents.inputs if isinstance(documents.inputs, list) else None
        write_evaluation_report(report, model, evaluation, documents.ids, texts)
        note(f"Wrote {report}.")
    summary = evaluation.summary()
    if as_json:
        summary["review"] |= {"max_error": model.max_error, "rule": model.review_.rule}
        print(json.dumps(summary, indent=2))
    else:
        print_evaluation(summary)
        print(*promise, sep="\n")
