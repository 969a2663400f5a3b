"""The documents on which an error rate is tested: a random sample that no stage has learned from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ensemble.training import Documents
from hierarchy import LabelSets
from hierarchy.folds import document_groups
from hierarchy.labels import LabelFormat


@dataclass(frozen=True, eq=False)
class Sample:
    """One document of each group, since the binomial test needs independent ones.

    `unknown` marks those with a label that the taxonomy lacks.
    """

    X: Any
    labels: LabelSets
    unknown: np.ndarray


def default_share(n_documents: int, max_error: float) -> float:
    """A sample that allows 120 errors is tight enough; the rest is worth more in training."""
    return min(0.2, 120 / max_error / n_documents)


def hold_out(
    documents: Documents, hand_picked: np.ndarray, share: float, seed: int
) -> tuple[Documents, Sample]:
    """The documents to train on, and a sample from a random share of the groups.

    A group with a hand-picked or weightless document is never drawn. The draw is not stratified: the
    bound needs a plain random sample.
    """
    groups = documents.groups
    eligible = np.setdiff1d(groups, groups[hand_picked | (documents.weights == 0)])
    held = np.isin(groups, np.random.default_rng(seed).permutation(eligible)[: int(share * len(eligible))])
    rows = np.flatnonzero(held)[_one_of_each(groups[held], seed)]
    return documents[~held], Sample(documents.X[rows], documents.labels[rows], np.zeros(len(rows), bool))


def fresh_sample(label_format: LabelFormat, documents: Documents, X: Any, y: Any) -> Sample:
    """The calibration documents `X` that repeat neither each other nor one that is trained on."""
    labels, unknown = label_format.encode(y, X.shape[0])
    trained = documents.X[documents.weights > 0]
    either_sparse = sparse.issparse(X) or sparse.issparse(trained)
    both = (
        sparse.vstack([*map(sparse.csr_array, (trained, X))])
        if either_sparse
        else np.concatenate([trained, X])
    )
    seen, groups = np.split(document_groups(both), [trained.shape[0]])
    rows = _one_of_each(groups, 0)
    rows = rows[~np.isin(groups[rows], seen)]
    return Sample(X[rows], labels[rows], unknown[rows])


def _one_of_each(groups: np.ndarray, seed: int) -> np.ndarray:
    order = np.random.default_rng(seed).permutation(len(groups))
    return np.sort(order[np.unique(groups[order], return_index=True)[1]])
