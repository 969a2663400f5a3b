"""A learner under an architecture, as a classifier on its own."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from base_models.architectures import Architecture
from base_models.base_model import BaseModel
from base_models.learners.learner import validation_mask
from base_models.member import Examples
from base_models.selection import TermSelector
from base_models.shortlists import best_scores
from hierarchy import NodeScores, Taxonomy
from hierarchy.arrays import as_matrix
from hierarchy.classifier import TaxonomyClassifierMixin
from hierarchy.decoding import Decoder
from hierarchy.labels import LabelFormat
from hierarchy.settings import check_number
from hierarchy.thresholds import node_thresholds
from hierarchy.weights import sample_weights

SCORED_NODES = 128


class HierarchicalClassifier(TaxonomyClassifierMixin, BaseEstimator):
    """Files the rows of a term matrix into `taxonomy`. Its probabilities are not calibrated.

    threshold: for several labels, the score at which a node is assigned. None learns one for each node
        on a fifth of the documents.

    `learner`, `architecture`, `selector` and `select_at` are `BaseModel`'s; `multi_label` and
    `inner_nodes` are read off the labels unless set.
    """

    def __init__(
        self,
        learner: Any,
        architecture: str | Architecture = "leaves",
        taxonomy: Taxonomy | None = None,
        *,
        selector: TermSelector | None = None,
        select_at: str = "global",
        threshold: float | None = None,
        multi_label: bool | None = None,
        inner_nodes: bool | None = None,
    ) -> None:
        self.learner = learner
        self.architecture = architecture
        self.taxonomy = taxonomy
        self.selector = selector
        self.select_at = select_at
        self.threshold = threshold
        self.multi_label = multi_label
        self.inner_nodes = inner_nodes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        member = BaseModel(self.learner, self.architecture, selector=self.selector, select_at=self.select_at)
        member.check_settings()
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0, 1)
        X = as_matrix(validate_data(self, X, accept_sparse="csr", dtype=np.float32))
        weights = sample_weights(sample_weight, X.shape[0])
        self.format_, labels = LabelFormat.learn(
            y, weights, self.taxonomy, self.multi_label, self.inner_nodes
        )
        task = self.format_.task
        examples = Examples(task, X, labels, weights, np.zeros(len(weights), bool))[weights > 0]
        self.scorer_ = member.learn(examples)
        held = validation_mask(len(examples.weights), share=0.2)
        if task.multi_label and self.threshold is None and held.any():
            scores = best_scores(task, member.learn(examples[~held]), examples.X[held], SCORED_NODES)
            self.decoder_ = Decoder(task, node_thresholds(scores, task.taxonomy.close(examples.labels[held])))
        else:
            self.decoder_ = Decoder.at(task, 0.5 if self.threshold is None else self.threshold)
        return self

    def node_probabilities(self, X: Any) -> NodeScores:
        """The scores of each document's best nodes, in taxonomy order; no child exceeds a parent."""
        check_is_fitted(self)
        X = as_matrix(validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False))
        return best_scores(self.format_.task, self.scorer_, X, SCORED_NODES)

    def predict(self, X: Any) -> Any:
        """Most specific labels, in the form that `fit` was given."""
        probabilities = self.node_probabilities(X)
        return self.format_.answers(self.decoder_.decode(probabilities))
