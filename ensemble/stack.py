"""The fitted pipeline, from texts or features to an outcome."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from base_models.learners.learner import Scorer
from base_models.neural.checkpoint import require_neural_extra
from base_models.shortlists import best_scores
from base_models.views import MatrixViewer, TextViewer, Views
from ensemble.router import Outcome, Router
from ensemble.workers import Result, run_in_turn, run_jobs
from hierarchy import NodeScores
from hierarchy.storable import storable

BATCH_SIZE = 512


@storable("fitted_member")
@dataclass(frozen=True, eq=False)
class FittedMember:
    view: str
    scorer: Scorer
    is_neural: bool


@storable("stack")
@dataclass(frozen=True, eq=False)
class Stack:
    """`count` is the number of best nodes that each member scores."""

    viewer: TextViewer | MatrixViewer
    members: dict[str, FittedMember]
    count: int
    router: Router

    def predict(self, X: Any, n_jobs: int | None) -> tuple[Outcome, np.ndarray]:
        """The outcome, and a mask of the documents that hold nothing known."""
        names = [*self.router.standard.models, *self.router.deferred]
        outcomes, blanks = zip(*self.in_batches(self._predict, X, names, n_jobs, "Predicting"), strict=True)
        return Outcome.concatenate(list(outcomes)), np.concatenate(blanks)

    def in_batches(
        self,
        work: Callable[[Any], Result],
        X: Any,
        names: Iterable[str],
        n_jobs: int | None,
        description: str,
    ) -> list[Result]:
        """The result for each batch of `X`, of work that runs the named members."""
        jobs = [partial(work, X[start : start + BATCH_SIZE]) for start in range(0, X.shape[0], BATCH_SIZE)]
        if not any(self.members[name].is_neural for name in names):
            return run_jobs(jobs, n_jobs, description)
        require_neural_extra()
        # The thread limit reaches only libraries that are already loaded.
        import_module("torch")
        return run_in_turn(jobs, n_jobs, description)

    def raw_scores(self, views: Views, names: Iterable[str]) -> dict[str, NodeScores]:
        members = {name: self.members[name] for name in names}
        views = self.viewer.extend(views, {member.view for member in members.values()})
        task = self.router.task
        return {
            name: best_scores(task, own.scorer, views[own.view], self.count) for name, own in members.items()
        }

    def _predict(self, X: Any) -> tuple[Outcome, np.ndarray]:
        views = self.viewer.views(X)

        def score_deferred(routed: np.ndarray) -> dict[str, NodeScores]:
            return self.raw_scores(view_rows(views, routed), self.router.deferred)

        outcome = self.router.predict(self.raw_scores(views, self.router.standard.models), score_deferred)
        return outcome, self.viewer.is_blank(views)


def view_rows(views: Views, rows: np.ndarray) -> Views:
    return {name: view[rows] for name, view in views.items()}
