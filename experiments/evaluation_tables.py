"""An evaluation's summary, for the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from ensemble.evaluation import Summary

# Wide enough never to cut a figure short; a table takes only the width that it needs.
WIDTH = 1000


def print_evaluation(summary: Summary) -> None:
    print_scores(summary)
    routing, detector, review = summary["routing"], summary["detector"], summary["review"]
    table = _table("Detector, against", "Share", "Above", "Precision", "Recall", "Macro F1")
    for target, name in (("stacker_errors", "the stacker's errors"), ("majority_wrong", "most models wrong")):
        for key, cut in (("at_cut", f"its cut, {detector['cut']:.2f}"), ("at_half", "0.50")):
            figures = (_figure(detector[target][key][own]) for own in ("precision", "recall", "macro_f1"))
            table.add_row(name, _figure(detector[target]["share"]), cut, *figures)
    _print(table)
    print(
        f"AUC for the stacker's errors: detector {_figure(detector['auc'])}, "
        f"the stacker's own top probability {_figure(detector['stacker_auc'])}.",
        f"Routed: {routing['share']:.1f}% of documents, for {routing['micro_hf1_gain']:+.2f} points of micro "
        f"hF1 ({routing['fixed']:,} fixed, {routing['broken']:,} broken).",
        f"Shortlist recall: {_figure(summary['shortlist_recall'], '%')} of the true labels.",
        f"Calibration error of confidence: {review['calibration_error']:.1f} points.",
        f"Answered without review: {review['answered']:.1f}%; wrong among those: "
        f"{_figure(review['error'], '%')}.",
        sep="\n",
    )


def print_scores(summary: Summary) -> None:
    """Every model's scores, with micro hF1 by level where there are several."""
    depth = len(summary["by_level"])
    levels = range(depth if depth > 1 else 0)
    table = _table("Percent", "Micro hF1", "Macro hF1", "Exact", *(f"Level {level + 1}" for level in levels))

    def add(name: str, scores: Summary) -> None:
        figures = [scores["micro_hf1"], scores["macro_hf1"], scores["exact_match"]]
        figures += [scores["by_level"][level]["micro_hf1"] for level in levels]
        table.add_row(name, *map(_figure, figures))

    for name, scores in summary["base_models"].items():
        add(name + " (deferred)" * scores["deferred"] + " (idle)" * scores["idle"], scores)
    table.add_section()
    add("standard stacker", summary["plain_stacker"])
    add("routed result", summary)
    _print(table)


def _table(first: str, *others: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in others:
        table.add_column(header, justify="right")
    return table


def _print(table: Table) -> None:
    Console(width=WIDTH, markup=False, highlight=False).print(table)


def _figure(value: float | None, unit: str = "") -> str:
    return "n/a" if value is None else f"{value:.1f}{unit}"
