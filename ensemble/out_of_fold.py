"""Cross-validating every base model on the same folds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from base_models.learners.learner import Scorer
from base_models.member import Member
from base_models.shortlists import best_scores
from ensemble.training_set import TrainingSet
from ensemble.workers import run_in_turn, run_jobs
from hierarchy import LabelSets, NodeScores, Task


@dataclass(frozen=True, eq=False)
class ScoreBank:
    """All that the stages above the base models learn from.

    `scores` holds each model's raw scores of the training documents, each from a fit without its fold.
    """

    task: Task
    labels: LabelSets
    weights: np.ndarray
    folds: np.ndarray
    scores: dict[str, NodeScores]
    calibrations: dict[str, str] = field(default_factory=dict)

    def node_sizes(self) -> np.ndarray:
        """Documents under each node: row f leaves out fold f, and the last row counts all."""
        closed = self.task.taxonomy.close(self.labels)
        n_nodes = closed.shape[1]
        inside = [
            np.bincount(closed[self.folds == fold].indices, minlength=n_nodes) for fold in range(self.n_folds)
        ]
        total = np.sum(inside, axis=0)
        return np.vstack([total - np.array(inside), total]).astype(np.float32)

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1


def cross_validate(
    members: Mapping[str, Member], training: TrainingSet, count: int, n_jobs: int | None
) -> tuple[ScoreBank, dict[str, Scorer]]:
    """Out-of-fold scores of each model's `count` best nodes, and each model fitted on everything."""
    folds = np.unique(training.folds).tolist()
    rows = [np.flatnonzero(training.folds == fold) for fold in folds]

    def fit(member: Member, fold: int | None) -> Scorer | NodeScores:
        scorer = member.learn(training.examples(member, fold))
        if fold is None:
            return scorer
        return best_scores(training.task, scorer, training.views[member.view][rows[folds.index(fold)]], count)

    jobs = {
        (name, fold): partial(fit, member, fold)
        for name, member in members.items()
        for fold in [None, *folds]
    }
    alone = [key for key in jobs if members[key[0]].uses_all_cores]
    shared = [key for key in jobs if key not in alone]
    done: dict = dict(
        zip(shared, run_jobs([jobs[key] for key in shared], n_jobs, "Base models"), strict=True)
    )
    done |= zip(alone, run_in_turn([jobs[key] for key in alone], n_jobs, "Fine-tuned models"), strict=True)
    scores = {
        name: NodeScores.concatenate([done.pop((name, fold)) for fold in folds], rows) for name in members
    }
    calibrations = {name: member.calibration for name, member in members.items()}
    bank = ScoreBank(training.task, training.labels, training.weights, training.folds, scores, calibrations)
    return bank, {name: done[name, None] for name in members}
