"""Features of (document, candidate node) pairs. None names the node, so that all nodes share one model."""

from __future__ import annotations

import numpy as np

from ensemble.panel import Panel
from hierarchy import NodeScores
from hierarchy.arrays import kernel, logit, sigmoid
from hierarchy.decoding import parent_entries

FLOOR = 1e-4
WIDEST_GAP = 8.0


class Pairs:
    """The panel's entries that a stacker judges: the assignable ones for one label, all for several."""

    def __init__(self, panel: Panel) -> None:
        task, candidates = panel.task, panel.candidates
        self.panel = panel
        self.entries = np.flatnonzero(task.multi_label | task.assignable[candidates.nodes])
        self.scores = candidates.where(task.multi_label | task.assignable[candidates.nodes])
        self.levels = task.taxonomy.levels[self.scores.nodes]
        self.parents = parent_entries(task.taxonomy, candidates)
        # A pair's rivals: all its document's pairs for one label, those of its level for several.
        self.contests = (
            self.scores.rows.astype(np.int64) * task.taxonomy.depth + self.levels * task.multi_label
        )
        self.odds = logit(panel.raw[self.entries])
        self.gaps = _leads(self.odds, self.contests)
        self.mean = panel.calibrated.mean(axis=1)

    def linear_features(self) -> np.ndarray:
        """Inputs without gaps, for the first stage."""
        panel, entries = self.panel, self.entries
        sizes = panel.sizes[entries]
        return np.column_stack(
            [
                logit(panel.calibrated[entries], FLOOR),
                np.clip(np.nan_to_num(self.gaps, nan=-WIDEST_GAP), -WIDEST_GAP, WIDEST_GAP),
                logit(self.mean[entries], FLOOR),
                logit(self._at_parent(self.mean, 1.0)[entries], FLOOR),
                logit(_best_child(self.mean, self.parents)[entries], FLOOR),
                np.log1p(sizes),
                1 / (1 + sizes),
                self.scores.values,
            ]
        )

    def tree_features(self, margins: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Inputs of the `kept` pairs for the second stage, which also sees the first stage's `margins`."""
        panel, entries = self.panel, self.entries[kept]
        first = np.zeros(len(panel.sizes), np.float32)
        first[self.entries] = sigmoid(margins)
        subtree = first if panel.task.multi_label else _sum_upward(first, self.parents)
        rows = self.scores.rows
        totals = np.bincount(rows, first[self.entries], len(panel)).astype(np.float32)
        parents = self.parents[entries]
        return np.column_stack(
            [
                self.odds[kept],
                self.gaps[kept],
                np.where(parents[:, None] >= 0, logit(panel.raw[parents]) - self.odds[kept], np.nan),
                margins[kept],
                _leads(margins[:, None], self.contests)[kept],
                totals[rows[kept]],
                self._at_parent(subtree, np.nan)[entries],
                self._at_parent(self.mean, np.nan)[entries],
                self._at_parent(self._at_parent(self.mean, np.nan), np.nan)[entries],
                _best_child(subtree, self.parents)[entries],
                self.mean[entries],
                panel.sizes[entries],
                self._at_parent(panel.sizes, np.nan)[entries],
                self.levels[kept].astype(np.float32),
                panel.context[rows[kept]],
            ]
        )

    def with_values(self, values: np.ndarray) -> NodeScores:
        return self.scores.with_values(values)

    def _at_parent(self, values: np.ndarray, at_top: float) -> np.ndarray:
        return np.where(self.parents >= 0, values[self.parents], np.float32(at_top))


@kernel
def _leads(values: np.ndarray, contests: np.ndarray) -> np.ndarray:
    """Each value less the best other one of its contest and column; NaN stays NaN."""
    leads = np.empty_like(values)
    start = 0
    for end in range(1, len(contests) + 1):
        if end < len(contests) and contests[end] == contests[start]:
            continue
        for column in range(values.shape[1]):
            best = second = np.float32(-14)
            for value in values[start:end, column]:
                if value > best:
                    best, second = value, best
                elif value > second:
                    second = value
            for entry in range(start, end):
                value = values[entry, column]
                leads[entry, column] = value - (second if value == best else best)
        start = end
    return leads


@kernel
def _best_child(values: np.ndarray, parents: np.ndarray) -> np.ndarray:
    best = np.zeros_like(values)
    for entry, parent in enumerate(parents):
        if parent >= 0:
            best[parent] = max(best[parent], values[entry])
    return best


@kernel
def _sum_upward(values: np.ndarray, parents: np.ndarray) -> np.ndarray:
    sums = values.copy()
    for entry in range(len(parents) - 1, -1, -1):
        if parents[entry] >= 0:
            sums[parents[entry]] += sums[entry]
    return sums
