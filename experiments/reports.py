"""Self-contained HTML reports: a page of any sections, and the standard sections of an evaluation."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from ensemble import RoutedStackingClassifier
from ensemble.evaluation import Evaluation
from ensemble.review import NEVER_ANSWERED
from experiments import plots
from hierarchy import Taxonomy
from hierarchy.atomic import AnyPath, atomic_output
from hierarchy.metrics import HierarchicalScores, node_counts

N_ROWS = 20
QUOTED_CHARACTERS = 300


@dataclass(frozen=True)
class Section:
    """Paragraphs, tables and figures in turn. A table is shown without its index, to two decimals."""

    title: str
    parts: Sequence[str | pd.DataFrame | Figure]


def write_report(path: AnyPath, title: str, sections: Sequence[Section]) -> None:
    """Write one page, atomically, that escapes all text and loads nothing else."""
    environment = Environment(
        loader=PackageLoader("experiments"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.tests["figure"] = lambda part: isinstance(part, Figure)
    environment.filters.update(
        cell=cell_text, data_address=_data_address, is_number=pd.api.types.is_numeric_dtype
    )
    page = environment.get_template("report.html").render(title=title, sections=sections)
    with atomic_output(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def write_evaluation_report(
    path: AnyPath,
    model: RoutedStackingClassifier,
    evaluation: Evaluation,
    ids: Sequence[Any] | None = None,
    texts: Sequence[str] | None = None,
) -> None:
    """The page of `evaluate --report`. It quotes the hardest documents where `texts` are given."""
    sections = evaluation_sections(evaluation, ids, texts, model.max_error)
    write_report(path, f"Evaluation on {len(evaluation):,} documents", sections)


def evaluation_sections(
    evaluation: Evaluation,
    ids: Sequence[Any] | None = None,
    texts: Sequence[str] | None = None,
    max_error: float | None = None,
) -> list[Section]:
    """The standard sections that apply. `max_error` is the model's bound, if it has one."""
    return [
        _scores(evaluation),
        _majority_bias(evaluation),
        _node_sizes(evaluation),
        _review(evaluation, max_error),
        *error_sections(evaluation, ids, texts),
    ]


def error_sections(
    evaluation: Evaluation, ids: Sequence[Any] | None, texts: Sequence[str] | None
) -> list[Section]:
    """The confusions and the hardest documents, each a note and a table; none where all answers are right."""
    if not evaluation.wrong(evaluation.outcome.verdict.answers).any():
        return []
    return [_confusions(evaluation), _hardest(evaluation, ids, texts)]


def right_rule(right_f1: float) -> str:
    """What a right answer has."""
    return f"a hierarchical F1 of at least {right_f1:g}" if right_f1 < 1 else "the true labels"


def review_figure(evaluation: Evaluation, max_error: float | None) -> Figure:
    """Error against share answered, with the model's own cut."""
    outcome = evaluation.outcome
    series = {"by confidence": (review_confidence(evaluation), evaluation.wrong(outcome.verdict.answers))}
    return plots.error_by_share_answered(series, max_error, float((~evaluation.review).mean()))


def review_confidence(evaluation: Evaluation) -> np.ndarray:
    """The confidence by which review goes: no cut answers a blank document."""
    return np.where(evaluation.blank, NEVER_ANSWERED, evaluation.outcome.confidence)


def cell_text(value: object) -> str:
    """A table's value as it is shown; a missing one is blank."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return f"{value:,}" if isinstance(value, Integral) else f"{value:,.2f}"


def _data_address(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=plots.DPI)
    return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"


def _scores(evaluation: Evaluation) -> Section:
    final, roles = evaluation.outcome.verdict.answers, evaluation.router.roles
    systems = [("The model", final), ("Standard stacker alone", evaluation.plain.answers)]
    systems += [
        (name if roles[name] == "standard" else f"{name} ({roles[name]})", own)
        for name, own in evaluation.answers.items()
    ]
    parts: list[str | pd.DataFrame] = [
        f"Hierarchical scores in percent. {evaluation.outcome.routed.mean():.1%} of the documents went to "
        "the specialist.",
        _score_table("System", [(name, evaluation.scores(answers)) for name, answers in systems]),
    ]
    if evaluation.taxonomy.depth > 1:
        levels = [(f"Level {n}", own) for n, own in enumerate(evaluation.scores_by_level(final), 1)]
        parts += ["The model at each level, from the top.", _score_table("Level", levels)]
    if count := sum(map(bool, evaluation.unknown)):
        parts.append(f"Documents with a label that the model does not know, counted as errors: {count:,}.")
    return Section("Scores", parts)


def _score_table(column: str, rows: Iterable[tuple[str, HierarchicalScores]]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            column: name,
            "Micro hF1": 100 * own.micro_f1,
            "Macro hF1": 100 * own.macro_f1,
            "Micro precision": 100 * own.micro_precision,
            "Micro recall": 100 * own.micro_recall,
            "Exact match": 100 * own.exact_match,
        }
        for name, own in rows
    )


def _majority_bias(evaluation: Evaluation) -> Section:
    router, majority, wrong = evaluation.router, evaluation.majority_wrong, evaluation.wrong_voters
    errors = evaluation.wrong(evaluation.plain.answers)
    parts: list[str | Figure] = [
        f"Most of the {wrong.shape[1]} voting base models are wrong on {majority.mean():.1%} of the "
        f"documents, which hold {(errors & majority).sum():,} of the stacker's {errors.sum():,} errors.",
        plots.errors_by_wrong_models(wrong.sum(axis=1), errors, wrong.shape[1]),
    ]
    if paper := router.detector.importances(evaluation.taxonomy.depth):
        importances = {name.replace("_", " "): own for name, own in paper.items()}
        if (others := 1 - sum(paper.values())) > 1e-6:
            importances["margins and others" if router.routing.margins else "others"] = others
        parts.append(plots.meta_feature_importances(importances))
    return Section("Difficult documents", parts)


def _node_sizes(evaluation: Evaluation) -> Section:
    counts = node_counts(*evaluation.comparison(evaluation.outcome.verdict.answers))
    trained = dict(zip(evaluation.taxonomy.nodes, evaluation.router.standard.sizes[0], strict=True))
    sizes, seen = np.array([trained.get(node, 0) for node in counts.nodes]), counts.true > 0
    scores = {"Precision": counts.precision[seen], "Recall": counts.recall[seen], "F1": counts.f1[seen]}
    note = f"A dot for each of the {seen.sum():,} nodes that have a test document."
    return Section("Nodes by training size", [note, plots.node_scores_by_size(sizes[seen], scores)])


def _review(evaluation: Evaluation, max_error: float | None) -> Section:
    outcome, summary = evaluation.outcome, evaluation.review_summary()
    note = f"{summary['answered']:.1f}% of the documents are answered without review"
    if summary["error"] is not None:
        note += f", {summary['error']:.1f}% of them wrongly"
    rule = right_rule(evaluation.right_f1)
    note += f". A right answer has {rule}. Expected calibration error: {summary['calibration_error']:.1f}%."
    reliability = plots.reliability_diagram(outcome.confidence, ~evaluation.wrong(outcome.verdict.answers))
    return Section("Confidence and review", [note, reliability, review_figure(evaluation, max_error)])


def _confusions(evaluation: Evaluation) -> Section:
    taxonomy, pairs = evaluation.taxonomy, Counter[tuple[str, str]]()
    answers = taxonomy.decode(evaluation.outcome.verdict.answers)
    for true, said in zip(map(set, evaluation.true_labels), map(set, answers), strict=True):
        if true != said:
            pairs.update(product(sorted(true - said) or [""], sorted(said - true) or [""]))
    rows = [(*(_named(taxonomy, [node]) for node in pair), n) for pair, n in pairs.most_common(N_ROWS)]
    note = "True labels that were missed, and the wrong labels that the same documents were given."
    return Section(
        "Most confused nodes", [note, pd.DataFrame(rows, columns=["Missed", "Given", "Documents"])]
    )


def _hardest(evaluation: Evaluation, ids: Sequence[Any] | None, texts: Sequence[str] | None) -> Section:
    outcome, taxonomy = evaluation.outcome, evaluation.taxonomy
    n_wrong = evaluation.wrong_models.sum(axis=1)
    order = np.lexsort((-outcome.confidence, -n_wrong))
    rows = order[evaluation.wrong(outcome.verdict.answers)[order]][:N_ROWS]
    table = pd.DataFrame(
        {
            "Id": [str(row + 1 if ids is None else ids[row]) for row in rows],
            "True": [_named(taxonomy, evaluation.true_labels[row]) for row in rows],
            "Answer": [_named(taxonomy, own) for own in taxonomy.decode(outcome.verdict.answers[rows])],
            "Wrong models": n_wrong[rows],
            "Confidence": outcome.confidence[rows],
            "Difficulty": outcome.difficulty[rows],
            "Route": np.where(outcome.routed[rows], "specialist", "standard"),
        }
    )
    if texts is not None:
        quoted = [
            texts[row][:QUOTED_CHARACTERS] + "…" * (len(texts[row]) > QUOTED_CHARACTERS) for row in rows
        ]
        table.insert(1, "Text", quoted)
    note = "The errors that most base models share, the surest first. Check their true labels too."
    return Section("Hardest documents", [note, table])


def _named(taxonomy: Taxonomy, nodes: Iterable[str]) -> str:
    names = {node: taxonomy.name(node) if node in taxonomy.index else node for node in nodes if node}
    return (
        "; ".join(node if name in ("", node) else f"{node} ({name})" for node, name in names.items())
        or "none"
    )
