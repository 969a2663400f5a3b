"""The table of answers: one row for each document, with the fields of a predictions file."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ensemble.outcome import Outcome
from ensemble.review import ReviewRecord
from hierarchy import LabelSets, NodeScores, Task, Taxonomy
from hierarchy.decoding import label_probabilities
from hierarchy.settings import check_integer, check_number

FIELDS = ("id", "labels", "names", "confidence", "difficulty", "route", "review", "candidates")


@dataclass(frozen=True)
class DetailOptions:
    """See `RoutedStackingClassifier.predict_details`."""

    n_candidates: int
    max_error: float | None
    back_off: float | None
    coverage: float | None
    spot_check: float

    def __post_init__(self) -> None:
        check_integer("n_candidates", self.n_candidates, 0)
        check_number("spot_check", self.spot_check, 0, 1)
        if self.back_off is not None:
            check_number("back_off", self.back_off, 0, 1, exclusive=True)


def detail_columns(
    task: Task,
    record: ReviewRecord,
    outcome: Outcome,
    blank: np.ndarray,
    ids: list[str],
    options: DetailOptions,
) -> dict[str, Any]:
    taxonomy, probabilities = task.taxonomy, outcome.verdict.probabilities
    answers, confidence = outcome.verdict.answers, outcome.confidence
    cut = 0.5 if options.max_error is None else record.bound(options.max_error).cut
    review = (confidence < cut) | blank
    optional: dict[str, Any] = {}
    if options.back_off is not None:
        # The bound was tested on full answers, so those that it accepts must stay as they are.
        open_rows = np.ones(len(review), bool) if options.max_error is None else review
        answers, shortened, chances = _back_off(taxonomy, probabilities, answers, options.back_off, open_rows)
        review, confidence = review | shortened, np.where(shortened, chances, confidence)
    if options.spot_check:
        optional["spot_check"] = ~review & (_draws(ids) < options.spot_check)
        review = review | optional["spot_check"]
    exclusive = label_probabilities(task, probabilities)
    if options.coverage is not None:
        kept = exclusive.where(exclusive.values >= record.coverage_threshold(options.coverage))
        optional["candidate_set"] = [[own["label"] for own in row] for row in ranked_labels(taxonomy, kept)]
    labels = taxonomy.decode(answers)
    return {
        "id": ids,
        "labels": labels,
        "names": [[taxonomy.name(label) for label in own] for own in labels],
        "confidence": confidence.astype(np.float64),
        "difficulty": outcome.difficulty.astype(np.float64),
        "route": np.where(outcome.routed, "specialist", "standard"),
        "review": review,
        "candidates": ranked_labels(taxonomy, exclusive.top(options.n_candidates)),
    } | optional


def empty_details(options: DetailOptions, explain: bool) -> pd.DataFrame:
    """No rows, but the columns that the same options give to any."""
    optional = {"spot_check": options.spot_check, "candidate_set": options.coverage, "explanation": explain}
    return pd.DataFrame(columns=[*FIELDS, *(name for name, wanted in optional.items() if wanted)])


def ranked_labels(taxonomy: Taxonomy, scores: NodeScores) -> list[list[dict[str, Any]]]:
    """Each document's scored nodes, best first."""
    order = np.lexsort((-scores.values, scores.rows))
    entries = [
        {
            "label": taxonomy.nodes[node],
            "name": taxonomy.names[node] or taxonomy.nodes[node],
            "probability": round(value, 4),
        }
        for node, value in zip(scores.nodes[order].tolist(), scores.values[order].tolist(), strict=True)
    ]
    bounds = scores.indptr.tolist()
    return [entries[bounds[row] : bounds[row + 1]] for row in range(len(scores))]


def _back_off(
    taxonomy: Taxonomy, probabilities: NodeScores, answers: LabelSets, level: float, open_rows: np.ndarray
) -> tuple[LabelSets, np.ndarray, np.ndarray]:
    """The answers cut back to their nodes of at least `level`, which rows changed, and their chances."""
    closed = taxonomy.close(answers)
    unsure = probabilities.among(closed) & (probabilities.values < level) & open_rows[probabilities.rows]
    shorter = taxonomy.most_specific(sparse.csr_array(closed > probabilities.labels(unsure)))
    kept = probabilities.where(probabilities.among(shorter))
    chances = np.exp(kept.with_values(np.log(np.maximum(kept.values, 1e-12))).totals())
    shortened = np.bincount(probabilities.rows[unsure], minlength=len(open_rows)) > 0
    return shorter, shortened, np.where(np.diff(shorter.indptr) > 0, chances, 0)


def _draws(ids: list[str]) -> np.ndarray:
    """A number in [0, 1) for each id, so that a document's draw does not depend on its batch."""
    digests = b"".join(hashlib.blake2b(own.encode(errors="replace"), digest_size=4).digest() for own in ids)
    return np.frombuffer(digests, "<u4") / 2**32
