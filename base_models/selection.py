"""Term selection by the criteria of Orair (2009), section 2.5.4, with information gain added."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hierarchy import InputError, LabelSets
from hierarchy.arrays import Matrix, entry_rows
from hierarchy.labels import flat_label_sets
from hierarchy.settings import check_choice, check_integer
from hierarchy.storable import storable

CELLS_PER_BLOCK = 1 << 19
# Added to each cell of a table where an empty one would make a criterion infinite.
PSEUDO_COUNT = 0.5


class Tables(NamedTuple):
    """Contingency tables of terms against labels, as numbers of documents in arrays that broadcast."""

    both: np.ndarray
    term: np.ndarray
    label: np.ndarray
    total: float

    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The documents with both, with the term only, with the label only and with neither."""
        term_only = self.term - self.both
        return self.both, term_only, self.label - self.both, self.total - self.label - term_only


def _document_frequency(tables: Tables) -> np.ndarray:
    return tables.both / tables.label


def _chi2(tables: Tables) -> np.ndarray:
    both, term, label, total = tables
    spread = term * (total - term) * label * (total - label)
    # The spread is zero only where the numerator is too, and at least one elsewhere.
    return total * (both * total - term * label) ** 2 / np.maximum(spread, 1)


def _information_gain(tables: Tables) -> np.ndarray:
    _, term, label, total = tables
    expected = [row * column / total for row in (term, total - term) for column in (label, total - label)]
    return np.sum(list(map(rel_entr, tables.cells(), expected)), axis=0) / total


def _mutual_information(tables: Tables) -> np.ndarray:
    both, term, label, total = tables
    # Smoothing the expected count too leaves a rare term that misses a rare label near zero.
    return np.log((both + PSEUDO_COUNT) / (term * label / total + PSEUDO_COUNT))


def _expected_cross_entropy(tables: Tables) -> np.ndarray:
    both, term, label, total = tables
    return rel_entr(both, term * label / total) / total


def _odds_ratio(tables: Tables) -> np.ndarray:
    both, term_only, label_only, neither = (cell + PSEUDO_COUNT for cell in tables.cells())
    return both * neither / (term_only * label_only)


CRITERIA: dict[str, Callable[[Tables], np.ndarray]] = {
    "document_frequency": _document_frequency,
    "chi2": _chi2,
    "information_gain": _information_gain,
    "mutual_information": _mutual_information,
    "expected_cross_entropy": _expected_cross_entropy,
    "odds_ratio": _odds_ratio,
}

# Each takes utilities (terms x labels) and the labels' priors.
COMBINATIONS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "sum": lambda utilities, _: utilities.sum(axis=1),
    "weighted_sum": lambda utilities, priors: (utilities * priors).sum(axis=1),
    "max": lambda utilities, _: utilities.max(axis=1),
}


@storable("term_selector")
class TermSelector(SelectorMixin, BaseEstimator):
    """Keeps the `n_terms` terms whose presence (a value above zero) says most about the labels.

    `criterion` rates a term for one label, and `combine` joins its ratings over all labels. After `fit`,
    `scores_` holds the result for each term, and `columns_` the terms kept.
    """

    def __init__(self, criterion: str = "chi2", combine: str = "max", n_terms: int = 5000) -> None:
        self.criterion = criterion
        self.combine = combine
        self.n_terms = n_terms

    def check_settings(self) -> None:
        """Refuse a parameter that is out of range, by name."""
        check_choice("criterion", self.criterion, CRITERIA)
        check_choice("combine", self.combine, COMBINATIONS)
        check_integer("n_terms", self.n_terms, 1)

    def select(self, X: Matrix, Y: LabelSets) -> np.ndarray:
        """The best columns of `X`, sorted, without changing `self`. Unused ones only fill spare places."""
        return self._best(self._scores(X, Y))

    def fit(self, X: Any, y: Any) -> Self:
        """`y` is one label for each document, or an indicator matrix."""
        self.check_settings()
        X, y = validate_data(self, X, y, accept_sparse="csr", multi_output=True)
        self.scores_ = self._scores(X, flat_label_sets(y)[1])
        self.columns_ = self._best(self.scores_)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.columns_)

    def _best(self, scores: np.ndarray) -> np.ndarray:
        return np.sort(np.argsort(-scores, kind="stable")[: self.n_terms]).astype(np.int32)

    def _scores(self, X: Matrix, Y: LabelSets) -> np.ndarray:
        """Each term's combined utility over the labels in use; minus infinity if it never occurs."""
        if Y.nnz == 0:
            raise InputError("no document has a label, and terms are selected by their labels")
        labels = Y[:, np.unique(Y.indices)].astype(np.int32)
        postings = sparse.csr_array((X > 0).T)
        term_sizes, label_sizes = np.diff(postings.indptr), labels.sum(axis=0).astype(np.float64)
        criterion, total = CRITERIA[self.criterion], float(X.shape[0])
        scores = np.full(len(term_sizes), -np.inf)
        used = np.flatnonzero(term_sizes)
        block_size = max(1, CELLS_PER_BLOCK // len(label_sizes))
        for start in range(0, len(used), block_size):
            terms = used[start : start + block_size]
            sizes = term_sizes[terms].astype(np.float64)
            # Most terms never meet most labels, and then their size alone decides the utility.
            distinct, kinds = np.unique(sizes, return_inverse=True)
            both = postings[terms] @ labels
            # Where the two are too large to miss each other, the least overlap keeps the table valid.
            apart = np.maximum(distinct[:, None] + label_sizes - total, 0)
            utilities = criterion(Tables(apart, distinct[:, None], label_sizes, total))[kinds]
            rows, columns = entry_rows(both.indptr), both.indices
            utilities[rows, columns] = criterion(Tables(both.data, sizes[rows], label_sizes[columns], total))
            scores[terms] = COMBINATIONS[self.combine](utilities, label_sizes / total)
        return scores
