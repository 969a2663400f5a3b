"""Cross-validation folds that are stratified for label sets and keep related documents together."""

import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import BaseCrossValidator

from hierarchy.arrays import LabelSets, as_csr, entry_rows, kernel, label_sets
from hierarchy.errors import InputError
from hierarchy.label_forms import closed_label_sets
from hierarchy.settings import check_integer

LARGE_GROUP_SHARE_OF_FOLD = 0.05


def assign_folds(
    labels: LabelSets, n_folds: int, *, groups: np.ndarray | None = None, seed: int = 0
) -> np.ndarray:
    """The fold of each document, by iterative stratification (Sechidis et al.).

    Groups are placed whole, those with the rarest labels first, each in the fold with room that has least
    of that label. No fold is empty unless there are fewer groups than folds. Labels that are closed
    under ancestors also spread rare siblings over the folds.
    """
    check_integer("n_folds", n_folds, 2)
    check_integer("seed", seed, 0)
    n_documents, n_nodes = labels.shape
    group_of = _group_ids(groups, n_documents)
    sizes = np.bincount(group_of)
    members = label_sets(group_of, np.arange(n_documents), (len(sizes), n_documents))
    counts = as_csr(as_csr(members) @ as_csr(labels))
    totals = np.bincount(counts.indices, counts.data, n_nodes)

    rng = np.random.default_rng(seed)
    by_rarity = np.lexsort((rng.random(n_nodes), totals))
    # Unlabelled groups share one further label, which comes last.
    rarity = np.full(len(sizes), n_nodes)
    np.minimum.at(rarity, entry_rows(counts.indptr), np.argsort(by_rarity)[counts.indices])
    rarest = np.append(by_rarity, n_nodes)[rarity]

    # A large group that came late would find no fold with room for it.
    capacity = -(-n_documents // n_folds)
    bulk = np.where(sizes > LARGE_GROUP_SHARE_OF_FOLD * capacity, sizes, 1)
    order = np.lexsort((rng.random(len(sizes)), -sizes, rarity, -bulk))
    shares = counts.data / totals[counts.indices]
    held = np.zeros((n_nodes + 1, n_folds))
    return _place(order, sizes, rarest, counts.indptr, counts.indices, shares, held, capacity)[group_of]


def document_groups(X: Any, groups: Any = None) -> np.ndarray:
    """A group number for each document, counted from 0 in order of first appearance.

    Texts that differ only in case, spacing or Unicode composition share a group, as do identical rows of
    a matrix, documents with the same value in `groups`, and whatever a chain of those links. In
    `groups`, None, NaN and "" mean no group.
    """
    numbers: dict[Hashable, int] = {}
    copies = np.array([numbers.setdefault(key, len(numbers)) for key in _content_keys(X)], np.intp)
    if groups is None:
        return copies
    count = len(copies)
    links = label_sets(copies, count + _group_ids(groups, count), (2 * count, 2 * count))
    return pd.factorize(connected_components(links, directed=False)[1][copies])[0]


class LabelSetKFold(BaseCrossValidator):
    """A scikit-learn splitter on `assign_folds` and `document_groups`.

    `y` holds one label or a list of labels for each document, or is an indicator matrix.
    """

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(self, n_splits: int = 5, *, random_state: int = 0) -> None:
        check_integer("n_splits", n_splits, 2)
        check_integer("random_state", random_state, 0)
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def _iter_test_masks(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[np.ndarray]:
        (labels,), _ = closed_label_sets([y], None)
        joined = document_groups(X, groups)
        if (count := joined.max() + 1) < self.n_splits:
            raise InputError(
                f"n_splits is {self.n_splits}, but with duplicates and groups kept together the documents "
                f"form only {count} groups; lower n_splits"
            )
        folds = assign_folds(labels, self.n_splits, groups=joined, seed=self.random_state)
        return (folds == fold for fold in range(self.n_splits))


def _group_ids(groups: Any, n_documents: int) -> np.ndarray:
    """Consecutive numbers; a document without a group is one by itself."""
    if groups is None:
        return np.arange(n_documents)
    values = np.array(groups, object)
    if values.shape != (n_documents,):
        raise InputError(f"groups has shape {values.shape}, for {n_documents} documents")
    values[pd.isna(values)] = ""
    return pd.factorize(np.where(values == "", -1 - np.arange(n_documents), pd.factorize(values)[0]))[0]


def _content_keys(X: Any) -> Iterable[Hashable]:
    if sparse.issparse(X):
        csr = sparse.csr_array(X, copy=True)
        csr.sum_duplicates()
        csr.eliminate_zeros()
        spans = (slice(*bounds) for bounds in pairwise(csr.indptr.tolist()))
        return ((csr.indices[span].tobytes(), csr.data[span].tobytes()) for span in spans)
    # As objects, since NumPy would pad every text to the length of the longest.
    rows = np.asarray(X) if hasattr(X, "__array__") else np.array(X, object)
    if rows.ndim == 0:
        raise InputError(f"expected a list of texts or a matrix, not {type(X).__name__}")
    if rows.dtype.kind in "biuf":
        # Adding zero turns -0.0 into 0.0.
        return ((row + 0).tobytes() for row in rows)
    return map(_plain, rows) if rows.ndim == 1 else (tuple(map(_plain, row)) for row in rows)


def _plain(text: object) -> str:
    return " ".join(unicodedata.normalize("NFD", str(text)).casefold().split())


@kernel
def _place(
    order: np.ndarray,
    sizes: np.ndarray,
    rarest: np.ndarray,
    indptr: np.ndarray,
    nodes: np.ndarray,
    shares: np.ndarray,
    held: np.ndarray,
    capacity: int,
) -> np.ndarray:
    """Each group's fold. `held[node, fold]` gathers the share of the node's documents in the fold."""
    n_folds = held.shape[1]
    folds = np.zeros(len(order), np.int32)
    filled = np.zeros(n_folds, np.int64)
    for group in order:
        best = (np.inf, np.inf, np.inf, np.inf)
        for fold in range(n_folds):
            crowding = 0.0
            for entry in range(indptr[group], indptr[group + 1]):
                crowding += held[nodes[entry], fold] * shares[entry]
            overflow = max(filled[fold] + sizes[group] - capacity, 0)
            cost = (float(overflow), held[rarest[group], fold], float(filled[fold]), crowding)
            if cost < best:
                best, folds[group] = cost, fold
        filled[folds[group]] += sizes[group]
        for entry in range(indptr[group], indptr[group + 1]):
            held[nodes[entry], folds[group]] += shares[entry]
    return folds
