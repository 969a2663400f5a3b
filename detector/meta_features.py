"""The paper's seven meta-features, for each level and model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from detector.difficulty import right_votes
from detector.votes import NO_VOTE, Votes
from hierarchy import LabelSets
from hierarchy.arrays import entry_rows, kernel
from hierarchy.storable import storable

META_FEATURES = (
    "largest_agreement",
    "divergence",
    "number_of_classes",
    "entropy",
    "confidence",
    "class_hit_rate",
    "class_weight",
)


@storable("track_record")
@dataclass(frozen=True, eq=False)
class TrackRecord:
    """Each model's precision on each node (models, nodes), and each node's share of the documents."""

    hit_rates: np.ndarray
    class_weights: np.ndarray

    @classmethod
    def learn(cls, votes: Votes, labels: LabelSets, folds: np.ndarray) -> tuple[TrackRecord, np.ndarray]:
        """The record of all documents, and their meta-features, each from the record of the other folds."""
        closed = votes.task.taxonomy.close(labels)
        right = right_votes(votes, closed)
        shape = (len(votes.scores), closed.shape[1])

        def record(rows: np.ndarray) -> TrackRecord:
            cast = votes.nodes[rows] != NO_VOTE
            cells = (votes.nodes[rows] + np.arange(shape[0]) * shape[1])[cast]
            hits, counts = (np.bincount(cells, part, np.prod(shape)) for part in (right[rows][cast], None))
            weights = np.bincount(closed[rows].indices, minlength=shape[1]) / max(rows.sum(), 1)
            return cls(
                (hits / np.maximum(counts, 1)).reshape(shape).astype(np.float32), weights.astype(np.float32)
            )

        features = np.empty((*votes.nodes.shape, len(META_FEATURES)), np.float32)
        for fold in np.unique(folds):
            features[folds == fold] = record(folds != fold).describe(votes, folds == fold)
        return record(np.ones(len(folds), bool)), features

    def describe(self, votes: Votes, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Of shape (documents, levels, models, 7), the last axis following META_FEATURES."""
        return _describe(votes.nodes[rows], votes.confidences[rows], self.hit_rates, self.class_weights)


def answer_agreement(votes: Votes) -> np.ndarray:
    """The mean hierarchical F1 between two models' answers, over all pairs of models."""
    n_models, taxonomy = len(votes.scores), votes.task.taxonomy
    closed = taxonomy.close(sparse.vstack(votes.answers, format="csr"))
    models, rows = np.divmod(entry_rows(closed.indptr), len(votes))
    cells, cell_of_entry = np.unique(
        rows.astype(np.int64) * len(taxonomy) + closed.indices, return_inverse=True
    )
    marks = np.zeros((len(cells), n_models), bool)
    marks[cell_of_entry, models] = True
    sizes = np.diff(closed.indptr).reshape(n_models, -1)
    total = np.zeros(len(votes))
    for first, second in zip(*np.triu_indices(n_models, 1), strict=True):
        shared = np.bincount(cells[marks[:, first] & marks[:, second]] // len(taxonomy), minlength=len(votes))
        both = sizes[first] + sizes[second]
        total += np.where(both > 0, 2 * shared / np.maximum(both, 1), 1)
    return total / max(1, n_models * (n_models - 1) // 2)


@kernel
def _describe(
    nodes: np.ndarray, confidences: np.ndarray, hit_rates: np.ndarray, class_weights: np.ndarray
) -> np.ndarray:
    """The first four are taken over the other models, as in the authors' code."""
    n_documents, n_levels, n_models = nodes.shape
    features = np.zeros((n_documents, n_levels, n_models, 7), np.float32)
    allies = np.zeros(n_models, np.int64)
    for row in range(n_documents):
        for level in range(n_levels):
            cast = nodes[row, level]
            for model in range(n_models):
                allies[model] = 0
                for other in range(n_models):
                    allies[model] += cast[other] == cast[model] and cast[other] != NO_VOTE
            n_cast = np.count_nonzero(allies)
            for model, node in enumerate(cast):
                largest, n_classes, entropy = 0, 0.0, 0.0
                n_others = n_cast - (node != NO_VOTE)
                for other in range(n_models):
                    if other != model and cast[other] != NO_VOTE:
                        size = allies[other] - (cast[other] == node)
                        largest = max(largest, size)
                        n_classes += 1 / size
                        entropy -= np.log2(size / n_others) / n_others
                own = features[row, level, model]
                own[0], own[1], own[2], own[3] = (
                    largest,
                    allies[model] - 1 < largest,
                    round(n_classes),
                    entropy,
                )
                if node != NO_VOTE:
                    own[4], own[5], own[6] = (
                        confidences[row, level, model],
                        hit_rates[model, node],
                        class_weights[node],
                    )
    return features
