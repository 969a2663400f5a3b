"""Assignment thresholds, learned from scores that the model did not train on."""

import numpy as np

from hierarchy.arrays import LabelSets
from hierarchy.scores import NodeScores

MIN_POSITIVES_FOR_OWN_THRESHOLD = 10
HALF_WAY_SIZE = 30
SMALL_NODE_THRESHOLDS = (0.4, 0.5, 0.3, 0.25, 0.2, 0.15, 0.1)
LARGE_NODE_THRESHOLDS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25)


def best_f1_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    """The threshold that gives the highest F1, half way between the scores on its two sides."""
    order = np.argsort(-scores, kind="stable")
    # The last entry stands below every score but zero, which is no evidence and never earns a label.
    ranked = np.append(scores[order].astype(np.float64), 2 * scores.min(initial=0))
    f1 = np.cumsum(truth[order]) / (truth.sum() + np.arange(1, len(order) + 1))
    f1[ranked[:-1] == ranked[1:]] = 0
    if not f1.any():
        return 0.5
    last = int(f1.argmax())
    return float(ranked[last] + ranked[last + 1]) / 2


def label_thresholds(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A threshold for each column of (documents, labels) scores; rare labels share the pooled one."""
    thresholds = np.full(scores.shape[1], best_f1_threshold(scores.ravel(), truth.ravel()))
    for label in np.flatnonzero(truth.sum(axis=0) >= MIN_POSITIVES_FOR_OWN_THRESHOLD):
        thresholds[label] = best_f1_threshold(scores[:, label], truth[:, label])
    return thresholds


def node_thresholds(scores: NodeScores, truth: LabelSets) -> np.ndarray:
    """`label_thresholds` for sparse scores. A true node that is unscored has no say."""
    right = scores.among(truth)
    thresholds = np.full(scores.n_nodes, best_f1_threshold(scores.values, right), np.float32)
    positives = np.bincount(scores.nodes[right], minlength=scores.n_nodes)
    for node in np.flatnonzero(positives >= MIN_POSITIVES_FOR_OWN_THRESHOLD):
        own = scores.nodes == node
        thresholds[node] = best_f1_threshold(scores.values[own], right[own])
    return thresholds


def size_thresholds(probabilities: NodeScores, truth: LabelSets, favour: str = "balance") -> np.ndarray:
    """A threshold for each node, on the curve over node size that serves `favour` best.

    Most nodes have too few documents for a threshold of their own, while two numbers cannot overfit.
    "balance" weighs a relative drop in micro F1's error equally with one in macro F1's. `truth` is closed
    under ancestors.
    """
    n_nodes = probabilities.n_nodes
    sizes = np.bincount(truth.indices, minlength=n_nodes)
    likely = probabilities.where(probabilities.values >= min(SMALL_NODE_THRESHOLDS))
    right = likely.among(truth)

    def error(thresholds: np.ndarray) -> float:
        said = likely.values >= thresholds[likely.nodes]
        if favour == "exact":
            surplus = np.bincount(likely.rows[said], np.where(right[said], -1, 1), len(likely))
            return float(np.mean(np.diff(truth.indptr) + surplus > 0))
        hits = np.bincount(likely.nodes[said & right], minlength=n_nodes)
        totals = sizes + np.bincount(likely.nodes[said], minlength=n_nodes)
        micro = 1 - 2 * hits.sum() / max(totals.sum(), 1)
        macro = 1 - 2 * np.sum(hits[sizes > 0] / totals[sizes > 0]) / max(np.count_nonzero(sizes), 1)
        return float({"micro": micro, "macro": macro, "balance": micro * macro}[favour])

    curves = [
        small + (large - small) * sizes / (sizes + HALF_WAY_SIZE)
        for large in LARGE_NODE_THRESHOLDS
        for small in SMALL_NODE_THRESHOLDS
    ]
    return min(curves, key=error).astype(np.float32)
