"""What every learner shares: the contract with the architectures, and scikit-learn's interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import check_is_fitted, validate_data

from hierarchy import InputError, LabelSets, SettingError
from hierarchy.arrays import Matrix, as_matrix
from hierarchy.labels import flat_label_sets
from hierarchy.thresholds import label_thresholds
from hierarchy.weights import sample_weights

CELLS_PER_BLOCK = 1 << 20


class Scorer(Protocol):
    """What a learner has learned: a frozen, `storable` dataclass of plain arrays."""

    def scores(self, X: Matrix) -> np.ndarray:
        """Uncalibrated probabilities, float32 in [0, 1], of shape (documents, targets).

        A document's scores must not depend on the others in `X`. Callers keep `X` to a block of rows.
        """


class Learner(ClassifierMixin, BaseEstimator, ABC):
    """Learns one flat problem. Subclasses write `learn` and `check_settings`, and get the rest.

    Alone, it is a scikit-learn classifier on a term matrix, for one label or an indicator matrix.
    """

    ignores_empty_columns = True

    @abstractmethod
    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> Scorer:
        """Learn the targets `Y` (documents x targets) without changing `self`, `X` or `Y`.

        `weights` is float32, one for each document, above zero. A document may have any number of
        targets. Architectures call this thousands of times, from several threads, on small problems.
        """

    def check_settings(self) -> None:
        """Refuse a parameter that is out of range, by name."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.check_settings()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32, multi_output=True)
        self.classes_, Y = flat_label_sets(y)
        self.multi_label_ = is_multilabel(y)
        if len(self.classes_) < 2:
            raise InputError("the documents have only one class, and at least two are needed")
        weights = sample_weights(sample_weight, X.shape[0])
        X, Y, weights = as_matrix(X)[weights > 0], Y[weights > 0], weights[weights > 0]
        self.scorer_ = self.learn(X, Y, weights)
        if self.multi_label_:
            self.thresholds_ = self._learn_thresholds(X, Y, weights)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Uncalibrated probabilities, of shape (documents, classes); for one label they sum to one."""
        return np.concatenate(list(self._probability_blocks(X)))

    def predict(self, X: Any) -> np.ndarray:
        """The best class or, after an indicator matrix, every label that reaches its own threshold."""
        answers = [
            (block >= self.thresholds_).astype(int) if self.multi_label_ else self.classes_[block.argmax(1)]
            for block in self._probability_blocks(X)
        ]
        return np.concatenate(answers)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def _checked(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return as_matrix(validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False))

    def _probability_blocks(self, X: Any) -> Iterator[np.ndarray]:
        for block in row_blocks(self._checked(X), len(self.classes_)):
            scores = self.scorer_.scores(block).astype(np.float64)
            if not self.multi_label_:
                scores[~scores.any(axis=1)] = 1
                scores /= scores.sum(axis=1, keepdims=True)
            yield scores

    def _learn_thresholds(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> np.ndarray:
        held = validation_mask(X.shape[0], share=0.2)
        if not held.any():
            return np.full(Y.shape[1], 0.5)
        scorer = self.learn(X[~held], Y[~held], weights[~held])
        scores = np.concatenate([scorer.scores(block) for block in row_blocks(X[held], Y.shape[1])])
        return label_thresholds(scores, Y[held].toarray())


def check_inner_learner(learner: object) -> None:
    """Check the optional learner that another one wraps."""
    if isinstance(learner, Learner):
        learner.check_settings()
    elif learner is not None:
        raise SettingError(f"learner must be one of the learners in base_models, not {learner!r}")


def validation_mask(n_documents: int, share: float = 0.1, seed: int = 0) -> np.ndarray:
    """A random share of the documents, rounded down, so possibly none."""
    return np.random.default_rng(seed).permutation(n_documents) < int(share * n_documents)


def row_blocks(X: Any, n_columns: int) -> Iterator[Any]:
    """Blocks of rows, few enough that their dense scores for `n_columns` targets stay small."""
    size = max(1, CELLS_PER_BLOCK // max(n_columns, 256))
    for start in range(0, X.shape[0], size):
        yield X if X.shape[0] <= size else X[start : start + size]
