"""What each base model says of each document."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hierarchy import InputError, LabelSets, NodeScores, Task, Taxonomy
from hierarchy.arrays import kernel
from hierarchy.decoding import Decoder
from hierarchy.label_forms import label_lists

NO_VOTE = -1


@dataclass(frozen=True, eq=False)
class Votes:
    """Calibrated node probabilities of the same documents, by model name."""

    task: Task
    scores: Mapping[str, NodeScores]

    @classmethod
    def from_probabilities(cls, probabilities: Mapping[str, Any], classes: Any) -> Votes:
        """For flat, single labels: each model's array of shape (documents, classes)."""
        # Spelled as `y` will be, in which 3.0 and 3 are one label.
        ids = [str(label) for (label,) in label_lists(list(classes))]
        taxonomy = Taxonomy.flat(ids)
        order = np.argsort([taxonomy.index[node] for node in ids])
        arrays = {name: np.asarray(values, np.float32) for name, values in probabilities.items()}
        shapes = {values.shape for values in arrays.values()}
        if len(shapes) != 1 or next(iter(shapes))[1:] != (len(taxonomy),):
            raise InputError(
                f"each model needs one array of documents x {len(taxonomy)} classes, not {sorted(shapes)}"
            )
        task = Task(taxonomy, False, taxonomy.is_leaf)
        return cls(task, {name: NodeScores.from_dense(values[:, order]) for name, values in arrays.items()})

    def __len__(self) -> int:
        return len(next(iter(self.scores.values())))

    @property
    def nodes(self) -> np.ndarray:
        """Each model's top node, or NO_VOTE, of shape (documents, levels, models)."""
        return self._tops[0]

    @property
    def confidences(self) -> np.ndarray:
        """Each model's probability for its top node, in the same shape."""
        return self._tops[1]

    @cached_property
    def answers(self) -> list[LabelSets]:
        """Each model's own answer, as most specific labels."""
        decoder = Decoder.at(self.task)
        return [decoder.decode(scores) for scores in self.scores.values()]

    @cached_property
    def _tops(self) -> tuple[np.ndarray, np.ndarray]:
        taxonomy = self.task.taxonomy
        nodes = np.full((len(self), taxonomy.depth, len(self.scores)), NO_VOTE, np.int32)
        confidences = np.zeros(nodes.shape, np.float32)
        for model, scores in enumerate(self.scores.values()):
            _find_tops(scores.indptr, scores.nodes, scores.values, taxonomy.levels, model, nodes, confidences)
        return nodes, confidences


@kernel
def _find_tops(
    indptr: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    levels: np.ndarray,
    model: int,
    tops: np.ndarray,
    confidences: np.ndarray,
) -> None:
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            level = levels[nodes[entry]]
            if values[entry] > confidences[row, level, model]:
                tops[row, level, model], confidences[row, level, model] = nodes[entry], values[entry]
