"""A fitted random forest as plain arrays, which can be saved and which score one document quickly."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from hierarchy.arrays import kernel
from hierarchy.storable import storable


@storable("forest")
@dataclass(frozen=True, eq=False)
class Forest:
    """All trees' nodes in turn. `children` has shape (nodes, 2), and -1 at a leaf."""

    roots: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    importances: np.ndarray

    @classmethod
    def of(cls, forest: RandomForestClassifier) -> Forest:
        trees = [estimator.tree_ for estimator in forest.estimators_]
        counts = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(counts) - counts
        children = np.concatenate(
            [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        )
        return cls(
            roots,
            np.where(children < 0, -1, children + np.repeat(roots, counts)[:, None]).astype(np.int32),
            np.concatenate([tree.feature for tree in trees]).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, 0, 1] for tree in trees]).astype(np.float32),
            forest.feature_importances_,
        )

    def tree_scores(self, X: np.ndarray) -> np.ndarray:
        """Each tree's probability of the positive class, of shape (documents, trees)."""
        rows = np.ascontiguousarray(X, np.float32)
        return _descend(rows, self.roots, self.children, self.features, self.thresholds, self.values)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Of shape (documents, 1)."""
        return self.tree_scores(X).mean(axis=1, keepdims=True)


@kernel
def _descend(
    X: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    scores = np.empty((len(X), len(roots)), np.float32)
    for row in range(len(X)):
        for tree, root in enumerate(roots):
            node = root
            while children[node, 0] >= 0:
                node = children[node, int(X[row, features[node]] > thresholds[node])]
            scores[row, tree] = values[node]
    return scores
