"""Cross-validating every base model on the same folds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from base_models.learners.learner import Scorer
from base_models.member import Member
from ensemble.cluster import has_scheduler, run_on_cluster
from ensemble.fits import Fit, TimedScores
from ensemble.score_bank import ScoreBank
from ensemble.training_set import TrainingSet
from ensemble.workers import run_in_turn, run_jobs
from hierarchy import NodeScores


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
