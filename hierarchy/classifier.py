"""The parts of scikit-learn's interface that follow from a label format and node probabilities."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from hierarchy.decoding import label_probabilities
from hierarchy.labels import LabelFormat
from hierarchy.metrics import hierarchical_scores
from hierarchy.scores import NodeScores
from hierarchy.taxonomy import Taxonomy


class TaxonomyClassifierMixin(ClassifierMixin, ABC):
    format_: LabelFormat

    @abstractmethod
    def node_probabilities(self, X: Any) -> NodeScores: ...

    @abstractmethod
    def predict(self, X: Any) -> Any: ...

    @property
    def classes_(self) -> np.ndarray:
        """The assignable labels, sorted, in the type that `fit` was given."""
        return self.format_.classes

    @property
    def taxonomy_(self) -> Taxonomy:
        return self.format_.task.taxonomy

    def predict_proba(self, X: Any) -> np.ndarray:
        """Dense, of shape (documents, classes). For one label a row sums to one; for several, marginals."""
        probabilities, task = self.node_probabilities(X), self.format_.task
        # An indicator matrix marks a label's ancestors too, so its columns are always marginals.
        if not (task.multi_label or self.format_.is_matrix):
            probabilities = label_probabilities(task, probabilities)
        return self.format_.class_probabilities(probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Micro hierarchical F1, which for one flat label is the accuracy."""
        predicted, ids = self.predict(X), self.format_.node_ids
        return hierarchical_scores(
            ids(y), ids(predicted), self.taxonomy_, sample_weight=sample_weight
        ).micro_f1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Around a fit, so that one that fails or is interrupted leaves the previous model whole."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise
