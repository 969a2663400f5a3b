"""What counts as a valid answer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hierarchy.arrays import LabelSets
from hierarchy.storable import storable
from hierarchy.taxonomy import Taxonomy

MULTI_LABEL_SHARE = 0.02


@storable("task")
@dataclass(frozen=True, eq=False)
class Task:
    """A taxonomy with the shape of its answers.

    `assignable` marks the nodes at which an answer may stop; `allows_empty` lets it have no label.
    """

    taxonomy: Taxonomy
    multi_label: bool
    assignable: np.ndarray
    allows_empty: bool = False

    @classmethod
    def infer(
        cls,
        taxonomy: Taxonomy,
        labels: LabelSets,
        multi_label: bool | None = None,
        inner_nodes: bool | None = None,
    ) -> Task:
        """Read the task off training documents' most specific labels, unless told.

        Left to the data, answers may stop at the leaves and at the inner nodes where a document does.
        """
        counts = np.diff(labels.indptr)
        if multi_label is None:
            multi_label = bool(np.mean(counts != 1) > MULTI_LABEL_SHARE)
        assignable = taxonomy.is_leaf | bool(inner_nodes)
        if inner_nodes is None:
            assignable[labels.indices] = True
        return cls(taxonomy, multi_label, assignable, multi_label and bool((counts == 0).any()))

    @property
    def inner_nodes(self) -> bool:
        """Whether an answer may stop above the leaves."""
        return bool((self.assignable & ~self.taxonomy.is_leaf).any())
