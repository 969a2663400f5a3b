"""Hierarchical precision, recall and F1 (Kiritchenko), exact match, Hamming loss and H-loss.

`truth` and `predicted` may be in any form of `hierarchy.label_forms`. Both are closed under ancestors,
and the root is left out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hierarchy.arrays import LabelSets
from hierarchy.label_forms import closed_label_sets
from hierarchy.settings import check_integer
from hierarchy.taxonomy import Taxonomy
from hierarchy.weights import sample_weights


@dataclass(frozen=True)
class HierarchicalScores:
    """Fractions. Macro averages run over the nodes with a true document; a ratio over nothing is 0."""

    micro_precision: float
    micro_recall: float
    micro_f1: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    exact_match: float


@dataclass(frozen=True, eq=False)
class NodeCounts:
    """For each of `nodes`, the (weighted) number of documents that have it, were given it, and both."""

    nodes: tuple[str, ...]
    true: np.ndarray
    predicted: np.ndarray
    hits: np.ndarray

    @property
    def precision(self) -> np.ndarray:
        return _ratio(self.hits, self.predicted)

    @property
    def recall(self) -> np.ndarray:
        return _ratio(self.hits, self.true)

    @property
    def f1(self) -> np.ndarray:
        return _ratio(2 * self.hits, self.true + self.predicted)


def hierarchical_scores(
    truth: Any,
    predicted: Any,
    taxonomy: Taxonomy | None = None,
    *,
    level: int | None = None,
    sample_weight: Any = None,
) -> HierarchicalScores:
    """The scores over all nodes, or over those of one level (the top one is 0)."""
    comparison = _Comparison(truth, predicted, taxonomy, sample_weight)
    if level is not None:
        check_integer("level", level, 0, comparison.taxonomy.depth - 1)
    return comparison.scores(level)


def scores_by_level(
    truth: Any, predicted: Any, taxonomy: Taxonomy | None = None, *, sample_weight: Any = None
) -> list[HierarchicalScores]:
    """The scores of each level, from the top."""
    comparison = _Comparison(truth, predicted, taxonomy, sample_weight)
    return [comparison.scores(level) for level in range(comparison.taxonomy.depth)]


def node_counts(
    truth: Any, predicted: Any, taxonomy: Taxonomy | None = None, *, sample_weight: Any = None
) -> NodeCounts:
    """Counts in taxonomy order, followed by those of labels that a flat taxonomy lacks."""
    return _Comparison(truth, predicted, taxonomy, sample_weight).counts


def document_f1(truth: Any, predicted: Any, taxonomy: Taxonomy | None = None) -> np.ndarray:
    """Each document's hierarchical F1: exactly 1 when its two closed sets are equal, even if empty."""
    (true, said), _ = closed_label_sets([truth, predicted], taxonomy)
    return 1 - _ratio((true != said).sum(axis=1), true.sum(axis=1) + said.sum(axis=1))


def hamming_loss(
    truth: Any, predicted: Any, taxonomy: Taxonomy | None = None, *, sample_weight: Any = None
) -> float:
    """The share of (document, node) decisions that are wrong."""
    comparison = _Comparison(truth, predicted, taxonomy, sample_weight)
    return comparison.mean(comparison.errors.sum(axis=1)) / len(comparison.taxonomy)


def h_loss(
    truth: Any, predicted: Any, taxonomy: Taxonomy | None = None, *, sample_weight: Any = None
) -> float:
    """A document's mean number of wrong nodes whose ancestors are all right (Cesa-Bianchi et al.)."""
    comparison = _Comparison(truth, predicted, taxonomy, sample_weight)
    errors = comparison.errors
    # In closed sets, a wrong node with a wrong ancestor always has a wrong parent.
    first_errors = errors > errors @ comparison.taxonomy.child_matrix
    return comparison.mean(first_errors.sum(axis=1))


class _Comparison:
    def __init__(self, truth: Any, predicted: Any, taxonomy: Taxonomy | None, sample_weight: Any) -> None:
        (true, said), self.taxonomy = closed_label_sets([truth, predicted], taxonomy)
        self.weights = sample_weights(sample_weight, true.shape[0]).astype(np.float64)
        self.errors: LabelSets = true != said
        totals = (self.weights @ labels for labels in (true, said, true.multiply(said)))
        self.counts = NodeCounts(self.taxonomy.nodes, *totals)

    def mean(self, by_document: np.ndarray) -> float:
        return float(np.average(by_document, weights=self.weights))

    def scores(self, level: int | None) -> HierarchicalScores:
        counts = self.counts
        chosen = np.ones(len(self.taxonomy), bool) if level is None else self.taxonomy.levels == level
        true, said, hits = (count[chosen].sum() for count in (counts.true, counts.predicted, counts.hits))
        present = chosen & (counts.true > 0)

        def macro(by_node: np.ndarray) -> float:
            return float(_ratio(by_node[present].sum(), present.sum()))

        return HierarchicalScores(
            micro_precision=float(_ratio(hits, said)),
            micro_recall=float(_ratio(hits, true)),
            micro_f1=float(_ratio(2 * hits, true + said)),
            macro_precision=macro(counts.precision),
            macro_recall=macro(counts.recall),
            macro_f1=macro(counts.f1),
            exact_match=self.mean(~(self.errors @ chosen)),
        )


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)
