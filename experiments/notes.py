"""The sentences in which commands account for what they read and what a model promises."""

import sys
from collections.abc import Sequence

from ensemble import RoutedStackingClassifier
from experiments.documents import LabelledDocuments

N_LISTED = 10


def note(*lines: str) -> None:
    """Write to standard error, which keeps standard output for results."""
    for line in lines:
        print(line, file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - N_LISTED:,} more" if len(labels) > N_LISTED else ""
    return ", ".join(map(repr, labels[:N_LISTED])) + more


def reading_notes(documents: LabelledDocuments) -> list[str]:
    """How many documents were read, and what became of every other row."""
    corrected = int(documents.hand_picked.sum())
    others = {
        "Skipped {} without text.": documents.n_without_text,
        "Skipped {} without a label.": documents.n_without_label,
        "Skipped {} of sheets with nothing under 'corrected'.": documents.n_uncorrected,
        "Replaced {} by a later one with the same id.": documents.n_superseded,
        "Left out {} whose code needs recoding.": len(documents.to_recode),
    }
    source = f", {corrected:,} of them from returned sheets" if corrected else ""
    return [
        f"Read {counted(len(documents), 'document')}{source}.",
        *(sentence.format(counted(count, "row")) for sentence, count in others.items() if count),
    ]


def training_notes(documents: LabelledDocuments) -> list[str]:
    notes = reading_notes(documents)
    if documents.unknown_labels:
        strangers = listed(documents.unknown_labels)
        notes.append(f"Only corrections have these labels, which become new classes: {strangers}.")
    return notes


def model_notes(model: RoutedStackingClassifier) -> list[str]:
    task = model.format_.task
    labels = "several labels" if task.multi_label else "one label"
    ends = "may stop at inner nodes" if task.inner_nodes else "end at leaves"
    size = f"{counted(len(task.taxonomy), 'node')} on {counted(task.taxonomy.depth, 'level')}"
    notes = [f"Task: {labels} for each document; answers {ends}; {size}.", f"Routing: {model.routing_}."]
    if idle := [name for name, role in model.roles_.items() if role == "idle"]:
        notes.append(f"Idle: {', '.join(idle)} add nothing out of fold, and predictions skip them.")
    return notes


def review_notes(model: RoutedStackingClassifier) -> list[str]:
    """What the review flag means for this model, and the rule by which errors are counted."""
    unbounded = "answers that are more likely wrong than right are flagged; --max-error sets a bound"
    promise = unbounded if model.max_error is None else model.error_bound()
    return [f"Review: {promise}.", f"Rule: {model.review_.rule}."]
