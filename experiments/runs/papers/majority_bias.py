"""The tables and figures of Santos et al. (2023)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from base_models.neural.checkpoint import best_device, require_neural_extra
from experiments.result_tables import Row, Table
from experiments.runs.outputs import Reproduction, errors_figure, importance_figure
from experiments.runs.results import Results, baseline_name
from experiments.runs.trial import ORACLE, PLAIN_STACKING

PUBLISHED = "published"
CPU_INNER_FOLDS = 3
FROZEN_HEADS = {
    "frozen_logistic": "base_models:LogisticClassifier",
    "frozen_discriminant": "base_models:WhitenedClassifier",
}
NO_GPU = (
    "There is no GPU, so BERT and XLNet are replaced by two heads on one frozen sentence encoder (logistic "
    f"regression and discriminant analysis), and stacks use {CPU_INNER_FOLDS} inner folds."
)
DEPARTURES = (
    "The paper tunes its models and preprocesses its texts otherwise, so compare gains, not absolute scores. "
    "The system 'published' follows its recipe; 'validated' is our routing and stacker on the same scores."
)


def has_gpu() -> bool:
    require_neural_extra()
    return bool(best_device().type != "cpu")


def adapt(table: dict[str, Any]) -> list[str]:
    """Fit the experiment's table to this machine, and say how."""
    if has_gpu():
        return [DEPARTURES]
    models = table["systems"][PUBLISHED]["base_models"]
    del models["bert"], models["xlnet"]
    for name, learner in FROZEN_HEADS.items():
        frozen = {"view": "embedding", "deferred": True, "calibration": "temperature"}
        models[name] = {"use": "base_models:BaseModel", "learner": {"use": learner}} | frozen
    table["folds"]["inner"] = CPU_INNER_FOLDS
    return [NO_GPU, DEPARTURES]


def present(results: Results, notes: list[str]) -> Reproduction:
    figures = {
        "figure-1": ("Figure 1: stacker errors by wrong base models", errors_figure(results, PUBLISHED))
    }
    if ranking := list(results.importances(PUBLISHED)):
        figures["figure-3"] = (
            "Figure 3: the most important meta-features",
            importance_figure(results, PUBLISHED),
        )
        notes = [
            *notes,
            f"Our most important meta-features are {', '.join(ranking[:7])}. In the paper, entropy and "
            "largest agreement lead, and the TF-IDF models' features rank above the transformers'.",
        ]
    return Reproduction(notes, [_documents(results), _detector(results), _routing(results)], figures)


def _rows(columns: Sequence[str], sources: dict[str, Sequence[Any]]) -> list[Row]:
    return [{"source": name} | dict(zip(columns, cells, strict=True)) for name, cells in sources.items()]


def _documents(results: Results) -> Table:
    difficult, errors = results.difficult(PUBLISHED), results.stacker_errors(PUBLISHED)
    count, held = int(difficult.sum()), (errors & difficult).sum() / max(errors.sum(), 1)
    rows = _rows(
        ("documents", "easy", "difficult", "difficult %", "% of stacker errors that are difficult"),
        {
            "ours": (len(difficult), len(difficult) - count, count, 100 * difficult.mean(), 100 * held),
            "paper, 20NG": (18846, 16942, 1904, "10.10", "50"),
            "paper, ACM": (24897, 19877, 5020, "20.16", "58"),
        },
    )
    return Table(
        "table-1", "Table 1: easy and difficult documents", rows, "The last column sums up figure 1."
    )


def _detector(results: Results) -> Table:
    difficult, flagged = results.difficult(PUBLISHED), results.recorded(PUBLISHED, "difficulty") > 0.5

    def scores(rows: np.ndarray) -> list[float]:
        precision, recall, f1, _ = precision_recall_fscore_support(
            difficult[rows], flagged[rows], labels=[False, True], zero_division=0
        )
        return [f1.mean(), f1[1], f1[0], *precision, *recall]

    by_fold = 100 * np.array([scores(rows) for rows in results.sampling.samples()])
    rows = _rows(
        ("macro F1", "F1 difficult", "F1 easy", "P easy", "P difficult", "R easy", "R difficult"),
        {
            "ours": [results.sampling.estimate(values) for values in by_fold.T],
            "paper, 20NG": ("81.0", "67.7", "95.6", "97.1", "67.9", "96.0", "75.0"),
            "paper, ACM": ("75.2", "68.8", "88.2", "92.3", "55.2", "84.7", "74.2"),
        },
    )
    note = "The paper's own precision and recall give an F1 for difficult documents of 71.3 and 63.3."
    return Table("table-2", "Table 2: the detector", rows, note)


def _routing(results: Results) -> Table:
    sources: dict[str, Sequence[Any]] = {}
    for system in results.stacks:
        names = (baseline_name(system, PLAIN_STACKING), system, baseline_name(system, ORACLE))
        plain, routed, oracle = (results.scores[name]["macro_f1"] for name in names)
        columns = (plain, routed, oracle, routed - plain, oracle - plain)
        sources[f"ours, {system} routing"] = [results.sampling.estimate(values) for values in columns]
    sources["paper, 20NG"] = ("92.18", "89.79", "92.34", "-2.39", "0.16")
    sources["paper, ACM"] = ("73.74", "69.72", "75.68", "-4.02", "1.94")
    rows = _rows(("stacking", "routed", ORACLE, "gain of routing", "gain of the oracle"), sources)
    note = (
        "Stacking reads all seven models on every document. The published oracle routes the difficult "
        "documents; the validated one routes exactly the standard stacker's errors."
    )
    return Table("table-3", "Table 3: macro F1 of stacking and of routing", rows, note)
