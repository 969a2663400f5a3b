"""What a stacker reads: every model's opinion of every candidate node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from base_models.shortlists import shortlist
from hierarchy import LabelSets, NodeScores, Task

FALLBACK_NODES = 3


@dataclass(frozen=True, eq=False)
class Panel:
    """Arrays with one row for each entry of `candidates`, whose nodes are closed under ancestors.

    raw, calibrated: (entries, models). Where a model left a node unscored they are NaN and 0.
    sizes: the node's training documents, without those of the document's own fold.
    context: (documents, features) that describe a whole document; the specialist's meta-features.
    """

    task: Task
    models: tuple[str, ...]
    candidates: NodeScores
    raw: np.ndarray
    calibrated: np.ndarray
    sizes: np.ndarray
    context: np.ndarray

    @classmethod
    def of(
        cls,
        task: Task,
        raw: Mapping[str, NodeScores],
        calibrated: Mapping[str, NodeScores],
        sizes: np.ndarray,
        folds: np.ndarray,
        width: int,
        context: np.ndarray | None = None,
    ) -> Panel:
        """`sizes` has a row of node sizes for each value in `folds`."""
        fallback = np.flatnonzero(task.assignable)[:FALLBACK_NODES].astype(np.int32)
        candidates = shortlist(task, list(raw.values()), fallback, width)
        return cls(
            task,
            tuple(raw),
            candidates,
            np.column_stack([scores.at(candidates) for scores in raw.values()]),
            np.column_stack([calibrated[name].at(candidates, 0.0) for name in raw]),
            sizes[folds[candidates.rows], candidates.nodes],
            np.empty((len(candidates), 0), np.float32) if context is None else context,
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Panel]) -> Panel:
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("raw", "calibrated", "sizes", "context")
        }
        candidates = NodeScores.concatenate([part.candidates for part in parts])
        return cls(parts[0].task, parts[0].models, candidates, **arrays)

    def __len__(self) -> int:
        return len(self.candidates)

    def __getitem__(self, documents: np.ndarray) -> Panel:
        entries = self.candidates.entries(documents)
        return replace(
            self,
            candidates=self.candidates[documents],
            raw=self.raw[entries],
            calibrated=self.calibrated[entries],
            sizes=self.sizes[entries],
            context=self.context[documents],
        )


class Combiner(Protocol):
    """What a stacker has learned."""

    def probabilities(self, panel: Panel) -> NodeScores:
        """For one label, the chance that each assignable node is the answer; for several, that each
        node applies. The ensemble makes them consistent."""


class Stacker(Protocol):
    def learn(self, panel: Panel, labels: LabelSets, weights: np.ndarray, seed: int) -> Combiner:
        """Learn from most specific `labels`, on one thread, leaving `self` unchanged."""
