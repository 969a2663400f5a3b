"""The four ways to cut a taxonomy into flat problems and to join their scores (Orair 2009, 5.1.1).

An architecture names its problems, and turns their scores, side by side, into scores for all nodes in
which no child exceeds a parent. It knows nothing of learners.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from hierarchy import LabelSets, Task, Taxonomy
from hierarchy.arrays import kernel
from hierarchy.settings import check_choice, check_number
from hierarchy.storable import storable

ROOT = -1


@dataclass(frozen=True)
class Problem:
    """Tell the nodes `targets`, which lie at `level`, apart on the documents of the node `scope`."""

    scope: int
    targets: np.ndarray
    level: int = 0


@dataclass(frozen=True, eq=False)
class Layout:
    """Which node each column of the problems' scores is for, and under which scope."""

    nodes: np.ndarray
    scopes: np.ndarray

    @classmethod
    def of(cls, problems: list[Problem]) -> Layout:
        scopes = np.repeat(
            [problem.scope for problem in problems], [len(problem.targets) for problem in problems]
        )
        return cls(np.concatenate([problem.targets for problem in problems]), scopes)


class Architecture(ABC):
    @abstractmethod
    def problems(self, task: Task) -> list[Problem]: ...

    def training_labels(self, task: Task, labels: LabelSets) -> LabelSets:
        """The nodes for which each document is a positive example, given its most specific labels."""
        return task.taxonomy.close(labels)

    def join(self, task: Task, layout: Layout, local: np.ndarray) -> np.ndarray:
        """Node scores, of shape (documents, nodes). By default a parent rises to its best child."""
        return _raise_parents(local, *task.taxonomy.edges)


@storable("all_nodes")
@dataclass(frozen=True)
class AllNodes(Architecture):
    """One flat model over every node."""

    def problems(self, task: Task) -> list[Problem]:
        return [Problem(ROOT, np.arange(len(task.taxonomy)))]


@storable("by_level")
@dataclass(frozen=True)
class ByLevel(Architecture):
    """One flat model for each level."""

    def problems(self, task: Task) -> list[Problem]:
        levels = task.taxonomy.levels
        return [Problem(ROOT, np.flatnonzero(levels == level), level) for level in range(task.taxonomy.depth)]


@storable("leaves")
@dataclass(frozen=True)
class Leaves(Architecture):
    """One flat model over the nodes at which an answer may stop; ancestors are implied."""

    def problems(self, task: Task) -> list[Problem]:
        return [Problem(ROOT, np.flatnonzero(task.assignable))]

    def training_labels(self, task: Task, labels: LabelSets) -> LabelSets:
        return labels

    def join(self, task: Task, layout: Layout, local: np.ndarray) -> np.ndarray:
        children = task.taxonomy.child_matrix
        own_columns = np.where(task.assignable, np.cumsum(task.assignable) - 1, -1)
        return _add_best_child(local, own_columns, children.indptr, children.indices)


@storable("top_down")
@dataclass(frozen=True)
class TopDown(Architecture):
    """One local model for each parent, trained on that parent's documents.

    `descent` says how a node's score follows from the local ones, and so how blocking is met:

    - "path_product": the product along the whole path; nothing is ever blocked.
    - "parent_product": the node's local score times its parent's.
    - "threshold": the local score, or 0 below a node whose own is under `inner_threshold`. At 0.5 this
      is plain top-down; lower values are threshold reduction.
    - "restricted_voting": the same, but a second model at each grandparent can also let a document in.
    """

    descent: str = "path_product"
    inner_threshold: float = 0.5

    def __post_init__(self) -> None:
        descents = ("path_product", "parent_product", "threshold", "restricted_voting")
        check_choice("descent", self.descent, descents)
        check_number("inner_threshold", self.inner_threshold, 0, 1)

    def problems(self, task: Task) -> list[Problem]:
        taxonomy = task.taxonomy
        children = taxonomy.child_matrix
        top = np.flatnonzero(taxonomy.levels == 0)
        problems = [Problem(ROOT, top), *_below(taxonomy, children, 1)]
        if self.descent == "restricted_voting" and taxonomy.depth > 1:
            problems.append(Problem(ROOT, np.unique(children[top].indices), 1))
            problems += _below(taxonomy, (children @ children).sorted_indices(), 2)
        return problems

    def join(self, task: Task, layout: Layout, local: np.ndarray) -> np.ndarray:
        # Scopes in taxonomy order, so that a node's score is final before it is handed down.
        order = np.argsort(layout.scopes, kind="stable")
        steps = (order, layout.scopes[order], layout.nodes[order], len(task.taxonomy))
        if self.descent == "path_product":
            return _multiply_down(local, *steps, True)
        if self.descent == "parent_product":
            return _raise_parents(_multiply_down(local, *steps, False), *task.taxonomy.edges)
        return _raise_parents(_gate_down(local, *steps, self.inner_threshold), *task.taxonomy.edges)


ARCHITECTURES: dict[str, Architecture] = {
    "all_nodes": AllNodes(),
    "leaves": Leaves(),
    "by_level": ByLevel(),
    "top_down": TopDown(),
}


def resolve_architecture(architecture: str | Architecture) -> Architecture:
    if isinstance(architecture, Architecture):
        return architecture
    check_choice("architecture", architecture, ARCHITECTURES)
    return ARCHITECTURES[architecture]


def _below(taxonomy: Taxonomy, reach: LabelSets, steps: int) -> list[Problem]:
    bounds = reach.indptr
    return [
        Problem(node, reach.indices[bounds[node] : bounds[node + 1]], int(taxonomy.levels[node]) + steps)
        for node in np.flatnonzero(np.diff(bounds)).tolist()
    ]


@kernel
def _raise_parents(scores: np.ndarray, parents: np.ndarray, children: np.ndarray) -> np.ndarray:
    for row in scores:
        for edge in range(len(parents) - 1, -1, -1):
            row[parents[edge]] = max(row[parents[edge]], row[children[edge]])
    return scores


@kernel
def _add_best_child(
    local: np.ndarray, own_columns: np.ndarray, indptr: np.ndarray, children: np.ndarray
) -> np.ndarray:
    scores = np.empty((len(local), len(own_columns)), np.float32)
    for document, row in enumerate(scores):
        for node in range(len(own_columns) - 1, -1, -1):
            score = np.float32(0)
            for edge in range(indptr[node], indptr[node + 1]):
                score = max(score, row[children[edge]])
            if own_columns[node] >= 0:
                score += local[document, own_columns[node]]
            row[node] = min(score, np.float32(1))
    return scores


@kernel
def _multiply_down(
    local: np.ndarray,
    columns: np.ndarray,
    scopes: np.ndarray,
    nodes: np.ndarray,
    n_nodes: int,
    whole_path: bool,
) -> np.ndarray:
    """A node with several parents takes the lowest of its scores, as its label implies them all."""
    scores = np.ones((len(local), n_nodes), np.float32)
    handed_down = np.empty(n_nodes, np.float32)
    for document, row in enumerate(scores):
        handed_down[:] = 1
        for step in range(len(columns)):
            own, node = local[document, columns[step]], nodes[step]
            score = own if scopes[step] == ROOT else own * handed_down[scopes[step]]
            row[node] = min(row[node], score)
            handed_down[node] = min(handed_down[node], score if whole_path else own)
    return scores


@kernel
def _gate_down(
    local: np.ndarray,
    columns: np.ndarray,
    scopes: np.ndarray,
    nodes: np.ndarray,
    n_nodes: int,
    threshold: float,
) -> np.ndarray:
    scores = np.zeros((len(local), n_nodes), np.float32)
    for document, row in enumerate(scores):
        for step in range(len(columns)):
            if scopes[step] == ROOT or row[scopes[step]] >= threshold:
                row[nodes[step]] = max(row[nodes[step]], local[document, columns[step]])
    return scores
