"""The unit of training work: one base model on one fold."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from base_models.learners.learner import Scorer
from base_models.member import Member
from base_models.shortlists import best_scores
from ensemble.training_set import TrainingSet
from hierarchy import NodeScores, Task


@dataclass(frozen=True, eq=False)
class TimedScores:
    """`seconds` covers fitting and scoring; `document_seconds` is what scoring one document took."""

    scores: NodeScores
    seconds: float
    document_seconds: float

    @classmethod
    def of(
        cls, task: Task, member: Member, scorer: Scorer, X: Any, count: int, seconds: float
    ) -> TimedScores:
        """The scores of `X`, from a scorer that took `seconds` to fit."""
        clock = _clock(member)
        start = clock()
        scores = best_scores(task, scorer, X, count)
        elapsed = clock() - start
        return cls(scores, seconds + elapsed, elapsed / len(scores))

    @classmethod
    def concatenate(cls, parts: Sequence[TimedScores], rows: Sequence[np.ndarray]) -> TimedScores:
        return cls(
            NodeScores.concatenate([part.scores for part in parts], rows),
            sum(part.seconds for part in parts),
            # The first fold also pays for loading kernels.
            min(part.document_seconds for part in parts),
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """Gives the scores of the fold that it leaves out or, with no fold, the scorer and its seconds."""

    name: str
    member: Member
    fold: int | None
    count: int

    def __call__(self, training: TrainingSet) -> TimedScores | tuple[Scorer, float]:
        member, clock = self.member, _clock(self.member)
        start = clock()
        scorer = member.learn(training.examples(member, self.fold))
        seconds = clock() - start
        if self.fold is None:
            return scorer, seconds
        X = training.views[member.view][np.flatnonzero(training.folds == self.fold)]
        return TimedScores.of(training.task, member, scorer, X, self.count, seconds)


def _clock(member: Member) -> Callable[[], float]:
    """A thread's own time does not count its neighbours, but misses a GPU's and other threads' work."""
    return time.perf_counter if member.uses_all_cores else time.thread_time
