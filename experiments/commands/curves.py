"""`curves`: accuracy and time against the routed share, and error against the share answered."""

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

REVIEW_FILES = ("review.png", "review.csv")
ROUTING_FILES = ("routing.png", "routing.csv", "routing-time.csv")


@with_test_layout
def curves(
    model_file: ModelArgument,
    test_file: Annotated[
        Path,
        typer.Argument(metavar="TEST_FILE", help="Documents new to the model, with `text` and `labels`."),
    ],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the plots and their CSV files go.")],
    layout: "Layout",
    timed_documents: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many documents to time.")
    ] = 300,
    max_error: NewMaxErrorOption = None,
    n_jobs: JobsOption = None,
    trust: TrustOption = None,
) -> None:
    """Plot accuracy and time against the routed share, and error against the share answered.

    `hardstack curves model.hardstack test.csv --out curves`
    """
    import pandas as pd

    from experiments import plots
    from experiments.notes import note, review_notes
    from experiments.outputs import prepare_folder, write_csv
    from experiments.reports import review_confidence, review_figure
    from experiments.trade_offs import BothRoutes
    from hierarchy.progress import show_progress

    model = load_model(model_file, trust, n_jobs, max_error)
    note(*review_notes(model))
    has_specialist = model.stack_.router.specialist is not None
    names = REVIEW_FILES + ROUTING_FILES * has_specialist
    prepare_folder(out, names, [model_file, test_file])
    test = read_test_file(test_file, layout, model)
    with show_progress("Measuring"):
        both = BothRoutes.of(model, test.inputs, test.labels)
        own = both.evaluation()
        points = plots.error_points(review_confidence(own), own.wrong(own.outcome.verdict.answers))
        columns = dict(zip(("cut", "answered_share", "error"), points, strict=True))
        write_csv(out / "review.csv", pd.DataFrame(columns))
        plots.save_figure(review_figure(own, model.max_error), out / "review.png")
        if has_specialist:
            scores, times = both.scores(), both.times(test.inputs, timed_documents)
            write_csv(out / "routing.csv", scores)
            write_csv(out / "routing-time.csv", times)
            series = {
                title: {
                    "most difficult first": (scores["routed_share"], scores[column]),
                    "at random": (scores["routed_share"], scores[f"random_{column}"]),
                }
                for title, column in (("Micro hF1", "micro_hf1"), ("Exact match", "exact_match"))
            }
            cost = (times["routed_share"], times["milliseconds_per_document"])
            figure = plots.routing_curves(series, cost, float(own.outcome.routed.mean()))
            plots.save_figure(figure, out / "routing.png")
    if not has_specialist:
        note(f"There is no routing plot, since the model has no specialist ({model.routing_}).")
    typer.echo("\n".join(str(out / name) for name in names))
