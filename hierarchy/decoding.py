"""From node probabilities to answers that respect the hierarchy."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from hierarchy.arrays import LabelSets, kernel, label_sets
from hierarchy.scores import NodeScores
from hierarchy.storable import storable
from hierarchy.task import Task
from hierarchy.taxonomy import Taxonomy
from hierarchy.thresholds import favoured_thresholds

# For one label: how much more a node counts for being small. At 0 all count alike, as in micro F1.
SMALL_NODE_WEIGHTS = {"balance": 1.0, "micro": 0.0, "macro": 20.0}
FAVOURS = (*SMALL_NODE_WEIGHTS, "exact")

# What naming a node costs in expected F1, as a probability that it must beat.
NODE_COST = 0.2


@storable("decoder")
@dataclass(frozen=True, eq=False)
class Decoder:
    """Chooses most specific labels. Naming a node gains `weights * (probability - thresholds)`.

    Without `weights`, a single label is simply the most probable one.
    """

    task: Task
    thresholds: np.ndarray
    weights: np.ndarray | None = None
    max_labels: int | None = None

    @classmethod
    def at(cls, task: Task, threshold: float = 0.5) -> Decoder:
        return cls(task, np.full(len(task.taxonomy), threshold, np.float32))

    @classmethod
    def learn(
        cls, task: Task, probabilities: NodeScores, labels: LabelSets, favour: str = "balance"
    ) -> Decoder:
        """The decoder for one of FAVOURS, from out-of-fold probabilities."""
        truth = task.taxonomy.close(labels)
        if task.multi_label:
            return cls(task, favoured_thresholds(probabilities, truth, favour))
        # Summing along paths would favour deep labels over inner ones, and means nothing on one level.
        if favour == "exact" or task.inner_nodes or (favour != "macro" and task.taxonomy.depth == 1):
            return cls.at(task)
        sizes = np.bincount(truth.indices, minlength=truth.shape[1])
        weights = 1 + SMALL_NODE_WEIGHTS[favour] * sizes.mean() / (sizes + 2)
        return replace(cls.at(task, NODE_COST), weights=weights.astype(np.float32))

    def decode(self, probabilities: NodeScores) -> LabelSets:
        """The answers, from probabilities in which a scored node's ancestors are scored too.

        One label: the path that gains most. Several: the set of paths that does.
        """
        task = self.task
        if not task.multi_label:
            return _or_first(task, self._label_merits(probabilities).top(1).labels())
        parents = task.taxonomy.parent_matrix
        ends = _best_paths(
            probabilities.indptr,
            probabilities.nodes,
            probabilities.values - self.thresholds[probabilities.nodes],
            parents.indptr,
            parents.indices,
            task.assignable,
            task.allows_empty,
        )
        chosen = label_sets(probabilities.rows[ends], probabilities.nodes[ends], probabilities.shape)
        answers = task.taxonomy.most_specific(chosen if task.allows_empty else _or_first(task, chosen))
        if self.max_labels is None:
            return answers
        said = NodeScores.from_sparse(answers)
        return said.with_values(probabilities.at(said, 0.0)).top(self.max_labels).labels()

    def _label_merits(self, probabilities: NodeScores) -> NodeScores:
        labels = label_probabilities(self.task, probabilities)
        if self.weights is None:
            return labels
        nodes, lineages = probabilities.nodes, self.task.taxonomy.lineage_matrix
        gains = self.weights[nodes] * (probabilities.values - self.thresholds[nodes])
        merits = _sum_lineages(probabilities.indptr, nodes, gains, lineages.indptr, lineages.indices)
        # A short path or a heavy node must not win with a label that is far from the likeliest.
        best = np.zeros(len(labels), np.float32)
        np.maximum.at(best, labels.rows, labels.values)
        contenders = labels.values >= best[labels.rows] / 3
        return labels.with_values(merits[self.task.assignable[nodes]]).where(contenders)


def _or_first(task: Task, answers: LabelSets) -> LabelSets:
    """Give the first assignable node to documents for which nothing was scored, as a tie would."""
    empty = np.flatnonzero(np.diff(answers.indptr) == 0)
    if not len(empty):
        return answers
    return answers + label_sets(empty, np.full(len(empty), task.assignable.argmax()), answers.shape)


def label_probabilities(task: Task, probabilities: NodeScores) -> NodeScores:
    """The assignable nodes' entries. With one label, an inner node keeps what its descendants leave."""
    assignable = task.assignable[probabilities.nodes]
    if task.multi_label or not task.inner_nodes:
        return probabilities.where(assignable)
    lineages = task.taxonomy.lineage_matrix
    own = _subtract_descendants(
        probabilities.indptr,
        probabilities.nodes,
        probabilities.values,
        lineages.indptr,
        lineages.indices,
        task.assignable,
    )
    return probabilities.with_values(own).where(assignable)


def sum_upward(taxonomy: Taxonomy, exclusive: NodeScores) -> NodeScores:
    """Node probabilities from those of labels that exclude each other."""
    lineages = taxonomy.lineage_matrix
    # The product would drop a zero, and with it the fact that the node was scored.
    positive = exclusive.with_values(np.maximum(exclusive.values, 1e-30)).to_sparse()
    sums = NodeScores.from_sparse(positive @ lineages)
    return sums.with_values(np.minimum(sums.values, 1))


def make_consistent(taxonomy: Taxonomy, scores: NodeScores) -> NodeScores:
    """Scores in which no child exceeds a parent: the mean of capping children and of raising parents."""
    parents = taxonomy.parent_matrix
    return scores.with_values(
        _reconcile(scores.indptr, scores.nodes, scores.values, parents.indptr, parents.indices)
    )


def parent_entries(taxonomy: Taxonomy, scores: NodeScores) -> np.ndarray:
    """For each entry, the position of its deepest parent's entry, or -1."""
    parents = taxonomy.parent_matrix
    return _parent_entries(scores.indptr, scores.nodes, parents.indptr, parents.indices)


@kernel
def _find(nodes: np.ndarray, start: int, end: int, node: int) -> int:
    at = start + np.searchsorted(nodes[start:end], node)
    return int(at) if at < end and nodes[at] == node else -1


@kernel
def _parent_entries(
    indptr: np.ndarray, nodes: np.ndarray, parent_indptr: np.ndarray, parents: np.ndarray
) -> np.ndarray:
    found = np.full(len(nodes), -1, np.int64)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            last = parent_indptr[nodes[entry] + 1] - 1
            if last >= parent_indptr[nodes[entry]]:
                found[entry] = _find(nodes, indptr[row], entry, parents[last])
    return found


@kernel
def _reconcile(
    indptr: np.ndarray, nodes: np.ndarray, values: np.ndarray, parent_indptr: np.ndarray, parents: np.ndarray
) -> np.ndarray:
    capped, raised = values.copy(), values.copy()
    for row in range(len(indptr) - 1):
        start, end = indptr[row], indptr[row + 1]
        for down in range(start, end):
            for parent in parents[parent_indptr[nodes[down]] : parent_indptr[nodes[down] + 1]]:
                above = _find(nodes, start, down, parent)
                if above >= 0:
                    capped[down] = min(capped[down], capped[above])
        for up in range(end - 1, start - 1, -1):
            for parent in parents[parent_indptr[nodes[up]] : parent_indptr[nodes[up] + 1]]:
                above = _find(nodes, start, up, parent)
                if above >= 0:
                    raised[above] = max(raised[above], raised[up])
    return (capped + raised) / 2


@kernel
def _sum_lineages(
    indptr: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    lineage_indptr: np.ndarray,
    lineages: np.ndarray,
) -> np.ndarray:
    sums = values.copy()
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            for ancestor in lineages[lineage_indptr[nodes[entry]] : lineage_indptr[nodes[entry] + 1] - 1]:
                above = _find(nodes, indptr[row], entry, ancestor)
                sums[entry] += values[above] if above >= 0 else 0
    return sums


@kernel
def _subtract_descendants(
    indptr: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    lineage_indptr: np.ndarray,
    lineages: np.ndarray,
    assignable: np.ndarray,
) -> np.ndarray:
    own = values.copy()
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row + 1] - 1, indptr[row] - 1, -1):
            node = nodes[entry]
            own[entry] = max(own[entry], 0) if assignable[node] else 0
            for ancestor in lineages[lineage_indptr[node] : lineage_indptr[node + 1] - 1]:
                above = _find(nodes, indptr[row], entry, ancestor)
                if above >= 0:
                    own[above] -= own[entry]
    return own


@kernel
def _best_paths(
    indptr: np.ndarray,
    nodes: np.ndarray,
    gains: np.ndarray,
    parent_indptr: np.ndarray,
    parents: np.ndarray,
    assignable: np.ndarray,
    allows_empty: bool,
) -> np.ndarray:
    """Mark the chosen assignable entries. Exact on a tree; in a DAG, paths follow the deepest parents."""
    above = _parent_entries(indptr, nodes, parent_indptr, parents)
    chosen = np.zeros(len(nodes), np.bool_)
    for row in range(len(indptr) - 1):
        start, size = indptr[row], indptr[row + 1] - indptr[row]
        # The slot after the document's entries stands for the root.
        slots = np.where(above[start : start + size] < 0, size, above[start : start + size] - start)
        worth, surplus, best = np.zeros(size), np.zeros(size + 1), np.full(size + 1, -1)
        for at in range(size - 1, -1, -1):
            worth[at] = gains[start + at] + surplus[at]
            if surplus[at] == 0 and not assignable[nodes[start + at]]:
                worth[at] += worth[best[at]] if best[at] >= 0 else -np.inf
            surplus[slots[at]] += max(worth[at], 0)
            if best[slots[at]] < 0 or worth[at] >= worth[best[slots[at]]]:
                best[slots[at]] = at
        taken = np.ones(size + 1, np.bool_)
        for at in range(size):
            slot = slots[at]
            may_stop = allows_empty if slot == size else assignable[nodes[start + slot]]
            taken[at] = taken[slot] and (worth[at] > 0 or (best[slot] == at and not may_stop))
            chosen[start + at] = taken[at] and assignable[nodes[start + at]]
    return chosen
