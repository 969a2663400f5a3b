"""A learner under an architecture, as a classifier on its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from base_models.architectures import AllNodes, Architecture, ByLevel, Layout, Problem, resolve_architecture
from base_models.base_model import BaseModel
from base_models.learners.learner import validation_mask
from base_models.local_models import HierarchicalScorer
from base_models.member import Examples
from base_models.selection import TermSelector
from base_models.shortlists import best_scores
from hierarchy import NodeScores, SettingError, Task, Taxonomy
from hierarchy.arrays import Matrix, as_matrix
from hierarchy.classifier import TaxonomyClassifierMixin
from hierarchy.decoding import Decoder, label_probabilities, sum_upward
from hierarchy.labels import LabelFormat
from hierarchy.settings import check_choice, check_number
from hierarchy.smoothing import isotonic_smoothing
from hierarchy.thresholds import node_thresholds
from hierarchy.utility import expected_utility_labels
from hierarchy.weights import sample_weights

SCORED_NODES = 128


class HierarchicalClassifier(TaxonomyClassifierMixin, BaseEstimator):
    """Files the rows of a term matrix into `taxonomy`. Its probabilities are not calibrated.

    threshold: for several labels, the score at which a node is assigned. None learns one for each node
        on a fifth of the documents.
    postprocess: "smoothing" makes the scores of "all_nodes" or "by_level" consistent by isotonic smoothing
        over a tree, where parents would otherwise rise to their best child. "expected_utility" gives one
        label, an inner node where its descendants are too close to call; `classes_` then holds every node.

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
        postprocess: str | None = None,
        multi_label: bool | None = None,
        inner_nodes: bool | None = None,
    ) -> None:
        self.learner = learner
        self.architecture = architecture
        self.taxonomy = taxonomy
        self.selector = selector
        self.select_at = select_at
        self.threshold = threshold
        self.postprocess = postprocess
        self.multi_label = multi_label
        self.inner_nodes = inner_nodes

    def check_settings(self) -> None:
        self._member().check_settings()
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0, 1)
        for name in ("multi_label", "inner_nodes"):
            check_choice(name, getattr(self, name), (None, True, False))
        check_choice("postprocess", self.postprocess, (None, "smoothing", "expected_utility"))
        scores_each_node = isinstance(resolve_architecture(self.architecture), AllNodes | ByLevel)
        if self.postprocess == "smoothing" and not scores_each_node:
            raise SettingError(
                "postprocess='smoothing' reconciles scores that were learned apart for every node: "
                "use the architecture 'all_nodes' or 'by_level'"
            )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.check_settings()
        member = self._member()
        with self._all_or_nothing():
            X = as_matrix(validate_data(self, X, accept_sparse="csr", dtype=np.float32))
            weights = sample_weights(sample_weight, X.shape[0])
            self.format_, labels = LabelFormat.learn(
                y, weights, self.taxonomy, self.multi_label, self.inner_nodes
            )
            task = self.format_.task
            if self.postprocess == "smoothing":
                # Refuses a DAG before any training.
                isotonic_smoothing(NodeScores.from_sparse(labels[:1]), task.taxonomy)
            if self.postprocess == "expected_utility":
                self.format_ = self._format_of_every_node(y, weights)
            examples = Examples(task, X, labels, weights, np.zeros(len(weights), bool))[weights > 0]
            self.scorer_ = member.learn(examples)
            self.decoder_ = self._learn_decoder(member, examples)
        return self

    def node_probabilities(self, X: Any) -> NodeScores:
        """The scores of each document's best nodes, in taxonomy order; no child exceeds a parent."""
        check_is_fitted(self)
        X = as_matrix(validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False))
        return self._scores(self.scorer_, X)

    def predict(self, X: Any) -> Any:
        """Most specific labels, in the form that `fit` was given."""
        probabilities = self.node_probabilities(X)
        answers = self.decoder_.decode(probabilities)
        if self.postprocess == "expected_utility":
            exclusive = label_probabilities(self.decoder_.task, probabilities)
            chosen = expected_utility_labels(exclusive, self.taxonomy_)
            answers = chosen + answers.multiply(np.diff(chosen.indptr)[:, None] == 0)
        return self.format_.answers(answers)

    def _member(self) -> BaseModel:
        return BaseModel(self.learner, self.architecture, selector=self.selector, select_at=self.select_at)

    def _format_of_every_node(self, y: Any, weights: np.ndarray) -> LabelFormat:
        label_format, _ = LabelFormat.learn(y, weights, self.taxonomy, self.multi_label, True)
        if label_format.task.multi_label or self.inner_nodes is False:
            raise SettingError(
                "postprocess='expected_utility' gives one label, which may be an inner node: "
                "it cannot serve label sets or inner_nodes=False"
            )
        if not label_format.task.assignable.all():
            raise SettingError(
                "postprocess='expected_utility' may answer with any node, and labels of this form cannot "
                "name them all: give the labels as node ids"
            )
        return label_format

    def _learn_decoder(self, member: BaseModel, examples: Examples) -> Decoder:
        task, held = examples.task, validation_mask(len(examples.weights), share=0.2)
        if not (task.multi_label and self.threshold is None and held.any()):
            return Decoder.at(task, 0.5 if self.threshold is None else self.threshold)
        scores = self._scores(member.learn(examples[~held]), examples.X[held])
        return Decoder(task, node_thresholds(scores, task.taxonomy.close(examples.labels[held])))

    def _scores(self, scorer: HierarchicalScorer, X: Matrix) -> NodeScores:
        task = scorer.task
        if self.postprocess == "smoothing":
            apart = best_scores(
                task, replace(scorer, architecture=_Unjoined(scorer.architecture)), X, SCORED_NODES
            )
            return isotonic_smoothing(apart, task.taxonomy, virtual=not task.inner_nodes)
        scores = best_scores(task, scorer, X, SCORED_NODES)
        if self.postprocess != "expected_utility":
            return scores
        own = label_probabilities(task, scores)
        return sum_upward(
            task.taxonomy, own.with_values(own.values / np.maximum(own.totals(), 1e-30)[own.rows])
        )


@dataclass(frozen=True)
class _Unjoined(Architecture):
    """An architecture whose problems list every node once, in order, with their scores left as they are."""

    architecture: Architecture

    def problems(self, task: Task) -> list[Problem]:
        return self.architecture.problems(task)

    def join(self, task: Task, layout: Layout, local: np.ndarray) -> np.ndarray:
        return local
