"""The rows that base models learn from: the documents, followed by the nodes' own texts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from base_models.member import Examples, Member
from base_models.views import Views
from hierarchy import LabelSets, Task
from hierarchy.arrays import label_sets


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`labels`, `weights` and `folds` cover the documents; `views` adds a row for each of `name_nodes`."""

    task: Task
    views: Views
    labels: LabelSets
    weights: np.ndarray
    folds: np.ndarray
    name_nodes: np.ndarray
    seed: int

    def examples(self, member: Member, without_fold: int | None = None) -> Examples:
        n_documents, n_names = len(self.folds), len(self.name_nodes)
        named = label_sets(np.arange(n_names), self.name_nodes, (n_names, self.labels.shape[1]))
        everything = Examples(
            self.task,
            self.views[member.view],
            sparse.vstack([self.labels, named], format="csr"),
            np.concatenate([self.weights, np.ones(n_names, np.float32)]),
            np.arange(n_documents + n_names) >= n_documents,
            self.seed,
        )
        documents = (self.folds != without_fold) & (member.learns_from != "names")
        return everything[np.concatenate([documents, np.full(n_names, member.learns_from != "documents")])]


def node_texts(task: Task) -> tuple[list[str], np.ndarray]:
    """Each assignable node's name and each line of its description, with the node that it stands for.

    A name such as "Other" means little alone, so the parents' names follow it.
    """
    taxonomy = task.taxonomy
    texts: list[str] = []
    nodes: list[int] = []
    for node in np.flatnonzero(task.assignable).tolist():
        name = taxonomy.names[node]
        context = [taxonomy.names[parent] for parent in taxonomy.parents[node] if name]
        lines = [" ".join(dict.fromkeys([name, *context])), *taxonomy.descriptions[node].splitlines()]
        texts += [line for line in lines if line.strip()]
        nodes += [node] * (len(texts) - len(nodes))
    return texts, np.array(nodes, np.int32)
