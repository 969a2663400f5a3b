"""Features of (document, candidate node) pairs. None names the node, so that all nodes share one model."""

from __future__ import annotations

import numpy as np

from base_models.shortlists import ranked_nodes
from ensemble.panel import Panel
from hierarchy import LabelSets, NodeScores
from hierarchy.arrays import kernel, logit, sigmoid
from hierarchy.decoding import parent_entries

FLOOR = 1e-4
WIDEST_GAP = 8.0
# A node with this many documents is half small.
SMALL_NODE = 5
# How much more than a large node's pairs those of an empty node count in a regression.
LINEAR_SMALL_NODE_BONUS = 3
MAX_LINEAR_PAIRS = 150_000


class Pairs:
    """The panel's entries that a stacker judges: the assignable ones for one label, all for several."""

    def __init__(self, panel: Panel) -> None:
        task, candidates = panel.task, panel.candidates
        self.panel = panel
        judged = ranked_nodes(task)[candidates.nodes]
        self.entries, self.scores = np.flatnonzero(judged), candidates.where(judged)
        self.levels = task.taxonomy.levels[self.scores.nodes]
        self.parents = parent_entries(task.taxonomy, candidates)
        # A pair's rivals: all its document's pairs for one label, those of its level for several.
        self.contests = (
            self.scores.rows.astype(np.int64) * task.taxonomy.depth + self.levels * task.multi_label
        )
        self.odds = logit(panel.raw[self.entries])
        self.gaps = _leads(self.odds, self.contests)
        self.mean = panel.calibrated.mean(axis=1)
        self.sizes = panel.sizes[self.entries]
        self.smallness = SMALL_NODE / (SMALL_NODE + self.sizes)

    def among(self, labels: LabelSets) -> np.ndarray:
        """The pairs that are right, given most specific labels."""
        task = self.panel.task
        return self.scores.among(task.taxonomy.close(labels) if task.multi_label else labels)

    def can_teach(self, right: np.ndarray) -> bool:
        """Where no fold could know another's labels, the pairs would teach us to contradict the models."""
        return bool(self.sizes[right].any())

    def linear_sample(
        self, right: np.ndarray, weights: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Enough pairs for a few dozen coefficients, and their weights: the likely, and some of the rest."""
        likely = right | (self.mean[self.entries] > 0.02)
        chances = np.where(likely, 1, 0.1) if len(right) > 20_000 else np.ones(len(right))
        share = min(1, MAX_LINEAR_PAIRS / chances.sum())
        sample = np.flatnonzero(np.random.default_rng(seed).random(len(right)) < chances * share)
        return sample, self.weights(sample, weights, LINEAR_SMALL_NODE_BONUS) / chances[sample]

    def mean_coefficients(self, n_features: int) -> np.ndarray:
        """Those of a regression that only averages its first features, the models' calibrated odds."""
        n_models = len(self.panel.models)
        return np.where(np.arange(n_features) < n_models, 1 / n_models, 0)

    def weights(self, pairs: np.ndarray, of_documents: np.ndarray, small_node_bonus: float) -> np.ndarray:
        """Macro F1 rests on small nodes. A weight that ignores the truth leaves probabilities unbiased."""
        return of_documents[self.scores.rows[pairs]] * (1 + small_node_bonus * self.smallness[pairs])

    def calibrated_odds(self, pairs: np.ndarray | slice) -> np.ndarray:
        return logit(self.panel.calibrated[self.entries[pairs]], FLOOR)

    def bounded_gaps(self, pairs: np.ndarray | slice) -> np.ndarray:
        # Unlike `maximum`, `fmax` also replaces NaN.
        return np.minimum(np.fmax(self.gaps[pairs], -WIDEST_GAP), WIDEST_GAP)

    def linear_features(self) -> np.ndarray:
        """Inputs without gaps, for the first stage."""
        entries = self.entries
        return np.column_stack(
            [
                self.calibrated_odds(slice(None)),
                self.bounded_gaps(slice(None)),
                logit(self.mean[entries], FLOOR),
                logit(self._at_parent(self.mean, 1.0)[entries], FLOOR),
                logit(_best_child(self.mean, self.parents)[entries], FLOOR),
                np.log1p(self.sizes),
                1 / (1 + self.sizes),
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
