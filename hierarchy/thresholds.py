"""Assignment thresholds, learned from scores that the model did not train on."""

import numpy as np

from hierarchy.arrays import LabelSets
from hierarchy.scores import NodeScores

MIN_POSITIVES_FOR_OWN_THRESHOLD = 10
THRESHOLD_RANGE = (0.1, 0.5)
# For probabilities that run too high or too low. The first wins ties.
THRESHOLD_SCALES = (1.0, 1.15, 0.85, 1.3, 0.7, 1.6, 0.5, 2.0)
# A node's F1 is estimated as if it had this many more labels and answers, at this share of the macro F1.
PRIOR_COUNT, PRIOR_SHARE = 2, 0.7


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


def favoured_thresholds(probabilities: NodeScores, truth: LabelSets, favour: str = "balance") -> np.ndarray:
    """The threshold for each node that serves `favour` best. `truth` is closed under ancestors.

    Most nodes have too few documents to fit a threshold of their own, so the thresholds follow from the
    probabilities, and the labels only choose one scale for all. "balance" weighs a relative drop in micro
    F1's error equally with one in macro F1's.
    """
    n_nodes = probabilities.n_nodes
    sizes = np.bincount(truth.indices, minlength=n_nodes)
    likely = probabilities.where(probabilities.values >= THRESHOLD_RANGE[0])
    right = likely.among(truth)

    def error(thresholds: np.ndarray) -> float:
        said = likely.values >= thresholds[likely.nodes]
        if favour == "exact":
            surplus = np.bincount(likely.rows[said], np.where(right[said], -1, 1), len(likely))
            return float(np.mean(np.diff(truth.indptr) + surplus > 0))
        hits = np.bincount(likely.nodes[said & right], minlength=n_nodes)
        totals = sizes + np.bincount(likely.nodes[said], minlength=n_nodes)
        micro, macro = (1 - f1 for f1 in _f1_means(hits, totals, sizes > 0))
        return {"micro": micro, "macro": macro, "balance": micro * macro}[favour]

    ideal = np.full(n_nodes, 0.5)
    if favour != "exact":
        expected_sizes = np.bincount(probabilities.nodes, probabilities.values, n_nodes)
        ideal = _ideal_thresholds(likely, expected_sizes, sizes > 0, favour)
    scaled = [np.clip(scale * ideal, *THRESHOLD_RANGE) for scale in THRESHOLD_SCALES]
    return min(scaled, key=error).astype(np.float32)


def _ideal_thresholds(
    likely: NodeScores, expected_sizes: np.ndarray, occurs: np.ndarray, favour: str
) -> np.ndarray:
    """A label raises an F1 if its chance is over half of that F1.

    So each threshold is half a mean of the micro F1 and the node's own, weighted by how far one answer
    moves each. The expected F1s depend on the thresholds in turn, and settle in a few rounds.
    """
    n_nodes = likely.n_nodes
    thresholds = np.full(n_nodes, 0.3)
    for _ in range(5):
        said = likely.where(likely.values >= thresholds[likely.nodes])
        hits = np.bincount(said.nodes, said.values, n_nodes)
        totals = expected_sizes + np.bincount(said.nodes, minlength=n_nodes)
        micro, macro = _f1_means(hits, totals, occurs)
        own = (2 * hits + PRIOR_COUNT * PRIOR_SHARE * macro) / (totals + PRIOR_COUNT)
        micro_errors = (1 - micro) * totals.sum() + 1e-9
        macro_errors = (1 - macro) * (totals + 1) * occurs.sum() + 1e-9
        share = {"micro": 0, "macro": 1, "balance": micro_errors / (micro_errors + macro_errors)}[favour]
        thresholds = (micro + share * (own - micro)) / 2
    return thresholds


def _f1_means(hits: np.ndarray, totals: np.ndarray, occurs: np.ndarray) -> tuple[float, float]:
    """Micro and macro F1, from each node's right answers, and its labels and answers together."""
    by_node = 2 * hits[occurs] / np.maximum(totals[occurs], 1e-9)
    return float(2 * hits.sum() / max(totals.sum(), 1e-9)), float(by_node.sum() / max(len(by_node), 1))
