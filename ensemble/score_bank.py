"""The base models' out-of-fold scores, and what the stages above take from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ensemble.calibration import Calibrator
from ensemble.panel import Panel
from ensemble.workers import run_jobs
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

    def calibrate(self, n_jobs: int | None) -> tuple[dict[str, Calibrator], dict[str, NodeScores]]:
        """Each model's calibrator, and its scores with each fold calibrated by the others."""
        taxonomy = self.task.taxonomy
        truth = taxonomy.close(self.labels)

        def learn(name: str) -> tuple[Calibrator, NodeScores]:
            method = self.calibrations.get(name, "isotonic")
            return Calibrator.learn(taxonomy, self.scores[name], truth, self.weights, self.folds, method)

        results = run_jobs([partial(learn, name) for name in self.scores], n_jobs, "Calibration")
        calibrators, scores = zip(*results, strict=True)
        return dict(zip(self.scores, calibrators, strict=True)), dict(zip(self.scores, scores, strict=True))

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
