"""Cross-validating every base model on the same folds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from threading import Lock
from typing import Any

import numpy as np

from base_models.learners.learner import Scorer
from base_models.member import Member
from ensemble.cluster import has_scheduler, run_on_cluster
from ensemble.fits import Fit, TimedScores
from ensemble.panel import Panel
from ensemble.training_set import TrainingSet
from ensemble.workers import run_in_turn, run_jobs
from hierarchy import LabelSets, NodeScores, Task

BLOCK_SIZE = 2048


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

    @cached_property
    def node_sizes(self) -> np.ndarray:
        """Documents under each node: row f leaves out fold f, and the last row counts all."""
        closed = self.task.taxonomy.close(self.labels)
        n_nodes = closed.shape[1]
        inside = [
            np.bincount(closed[self.folds == fold].indices, minlength=n_nodes) for fold in range(self.n_folds)
        ]
        total = np.sum(inside, axis=0)
        return np.vstack([total - np.array(inside), total]).astype(np.float32)

    def sample(self, count: int, seed: int) -> np.ndarray:
        """The rows of `count` random documents, or of all where there are no more."""
        return np.flatnonzero(np.random.default_rng(seed).permutation(len(self.folds)) < count)

    def panel(
        self,
        calibrated: Mapping[str, NodeScores],
        rows: np.ndarray,
        width: int,
        context: Any = None,
        n_jobs: int | None = 1,
    ) -> Panel:
        """What the models in `calibrated` say of some documents. `context` has a row for every document."""

        def part(block: np.ndarray) -> Panel:
            raw = {name: self.scores[name][block] for name in calibrated}
            own = {name: scores[block] for name, scores in calibrated.items()}
            described = None if context is None else context[block]
            return Panel.of(self.task, raw, own, self.node_sizes, self.folds[block], width, described)

        jobs = [partial(part, block) for block in blocks_of(rows)]
        return Panel.concatenate(run_jobs(jobs, n_jobs, "Shortlists"))

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1


def blocks_of(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BLOCK_SIZE] for start in range(0, len(rows), BLOCK_SIZE)]


def cross_validate(
    members: Mapping[str, Member], training: TrainingSet, count: int, n_jobs: int | None
) -> tuple[ScoreBank, dict[str, Scorer]]:
    """Out-of-fold scores of each model's `count` best nodes, and each model fitted on everything."""
    scores: dict[str, NodeScores] = {}
    scorers: dict[str, Scorer] = {}

    def keep_scores(name: str, crossed: TimedScores) -> None:
        scores[name] = crossed.scores

    def keep_scorer(name: str, scorer: Scorer, seconds: float) -> None:
        scorers[name] = scorer

    fit_members(members, members, training, count, n_jobs, keep_scores, keep_scorer)
    in_order = {name: scores[name] for name in members}
    calibrations = {name: member.calibration for name, member in members.items()}
    bank = ScoreBank(training.task, training.labels, training.weights, training.folds, in_order, calibrations)
    return bank, {name: scorers[name] for name in members}


def fit_members(
    crossed: Mapping[str, Member],
    whole: Mapping[str, Member],
    training: TrainingSet,
    count: int,
    n_jobs: int | None,
    on_scores: Callable[[str, TimedScores], None],
    on_scorer: Callable[[str, Scorer, float], None],
) -> None:
    """Cross-validate the members in `crossed`, and fit those in `whole` on everything.

    Each result is handed over, from any thread, as soon as it is complete, so that a caller can store it.
    """
    folds = np.unique(training.folds).tolist()
    rows = [np.flatnonzero(training.folds == fold) for fold in folds]
    fits = []
    for name, member in {**crossed, **whole}.items():
        fits += [Fit(name, member, None, count)] if name in whole else []
        fits += [Fit(name, member, fold, count) for fold in folds if name in crossed]
    parts: dict[str, dict[int, TimedScores]] = {name: {} for name in crossed}
    lock = Lock()

    def collect(fit: Fit, result: Any) -> None:
        if fit.fold is None:
            on_scorer(fit.name, *result)
            return
        with lock:
            parts[fit.name][fit.fold] = result
            if len(parts[fit.name]) < len(folds):
                return
        done = parts.pop(fit.name)
        on_scores(fit.name, TimedScores.concatenate([done[fold] for fold in folds], rows))

    def run_here(fit: Fit) -> None:
        collect(fit, fit(training))

    if has_scheduler():
        run_on_cluster(fits, training, collect)
        return
    run_jobs([partial(run_here, fit) for fit in fits if not fit.member.uses_all_cores], n_jobs, "Base models")
    run_in_turn(
        [partial(run_here, fit) for fit in fits if fit.member.uses_all_cores], n_jobs, "Fine-tuned models"
    )
