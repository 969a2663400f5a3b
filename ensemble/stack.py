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
from ensemble.outcome import Outcome
from ensemble.router import Router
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
        batches = self.in_batches(lambda rows: self._predict(X[rows]), X.shape[0], n_jobs, "Predicting")
        outcomes, blanks = zip(*batches, strict=True)
        return Outcome.concatenate(list(outcomes)), np.concatenate(blanks)

    def in_batches(
        self,
        work: Callable[[slice], Result],
        count: int,
        n_jobs: int | None,
        description: str,
        with_idle: bool = False,
    ) -> list[Result]:
        """The results of work that runs the members, for each batch of `count` documents."""
        jobs = [partial(work, slice(start, start + BATCH_SIZE)) for start in range(0, count, BATCH_SIZE)]
        running = (name for name, role in self.router.roles.items() if with_idle or role != "idle")
        if not any(self.members[name].is_neural for name in running):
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
