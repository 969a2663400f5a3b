"""What the model knows of its own errors, for deciding what people should check."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from detector import wrong_answers
from ensemble.error_bound import ErrorBound, ErrorCurve, bound_error
from ensemble.held_out import Sample
from ensemble.outcome import Outcome
from ensemble.stack import Stack
from hierarchy import LabelSets, NodeScores, SettingError, Task
from hierarchy.decoding import label_probabilities
from hierarchy.settings import check_number
from hierarchy.storable import storable

NEVER_ANSWERED = -1.0


@storable("review_record")
@dataclass(frozen=True, eq=False)
class ReviewRecord:
    """`expected` is from out-of-fold answers, and `held_out` from documents that no stage has seen.

    `true_probabilities` holds, sorted, the probability of each document's least probable true label:
    of the held-out documents if there are any.
    """

    right_f1: float
    expected: ErrorCurve
    true_probabilities: np.ndarray
    held_out: ErrorCurve | None = None

    @classmethod
    def learn(cls, task: Task, outcome: Outcome, labels: LabelSets, right_f1: float) -> ReviewRecord:
        wrong = wrong_answers(task.taxonomy, labels, outcome.verdict.answers, right_f1)
        return cls(
            right_f1, ErrorCurve.of(outcome.confidence, wrong), _true_probabilities(task, outcome, labels)
        )

    def tested(self, stack: Stack, sample: Sample, n_jobs: int | None) -> ReviewRecord:
        """The record with a held-out sample, which may be empty. An unknown label counts as an error."""
        task, cuts = stack.router.task, self.expected.cuts
        if not len(sample.unknown):
            return replace(self, held_out=ErrorCurve.of(np.empty(0), sample.unknown, cuts))
        outcome, blank = stack.predict(sample.X, n_jobs)
        wrong = wrong_answers(task.taxonomy, sample.labels, outcome.verdict.answers, self.right_f1)
        return replace(
            self,
            held_out=ErrorCurve.of(
                np.where(blank, NEVER_ANSWERED, outcome.confidence), wrong | sample.unknown, cuts
            ),
            true_probabilities=_true_probabilities(task, outcome, sample.labels, sample.unknown),
        )

    @property
    def rule(self) -> str:
        if self.right_f1 == 1:
            return "an answer is right when its most specific labels equal the true ones"
        return f"an answer is right when its hierarchical F1 is at least {self.right_f1:g}"

    def bound(self, max_error: float) -> ErrorBound:
        check_number("max_error", max_error, 0, 1, exclusive=True)
        if self.held_out is None:
            raise SettingError(
                "this model was trained on all its documents, so none can test an error rate: "
                "train it with max_error (--max-error), after which the rate can be changed"
            )
        return bound_error(self.expected, self.held_out, max_error)

    def coverage_threshold(self, coverage: float) -> float:
        """The probability above which candidates hold the true labels at this rate (split conformal)."""
        check_number("coverage", coverage, 0, 1, exclusive=True)
        count = len(self.true_probabilities)
        n_below = math.floor((1 - coverage) * (count + 1) + 1e-9)
        if not n_below or self.true_probabilities[n_below - 1] <= 0:
            most = math.floor(1000 * np.count_nonzero(self.true_probabilities) / (count + 1)) / 1000
            raise SettingError(
                f"coverage can be at most {most:g} for this model, whose candidates miss the rest"
            )
        return float(self.true_probabilities[n_below - 1])


def _true_probabilities(
    task: Task, outcome: Outcome, labels: LabelSets, unknown: np.ndarray | bool = False
) -> np.ndarray:
    true = NodeScores.from_sparse(labels)
    lowest = np.ones(len(true), np.float32)
    np.minimum.at(lowest, true.rows, label_probabilities(task, outcome.verdict.probabilities).at(true, 0.0))
    return np.sort(np.where(unknown, 0, lowest))
