"""The random forest that tells difficult documents from easy ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.validation import check_is_fitted

from detector.difficulty import majority_wrong
from detector.forest import Forest
from detector.meta_features import META_FEATURES, TrackRecord, answer_agreement
from detector.votes import Votes
from hierarchy import InputError, LabelSets, SettingError
from hierarchy.arrays import label_sets, logit, sigmoid
from hierarchy.estimators import FittedEstimators, check_classifier
from hierarchy.folds import assign_folds
from hierarchy.label_forms import closed_label_sets
from hierarchy.logistic import Logistic
from hierarchy.settings import check_integer
from hierarchy.storable import storable

MetaFeature: TypeAlias = Callable[[Votes], Any]
"""Gives numbers of shape (documents,) or (documents, k), each from its own document's votes alone."""

MAX_TREE_SAMPLE = 4000


@dataclass(frozen=True, eq=False)
class Description:
    """`paper` has shape (documents, levels, models, 7). `agreement` has a column on label sets and none
    otherwise, and `own` the columns of the caller's meta-features."""

    paper: np.ndarray
    agreement: np.ndarray
    own: np.ndarray

    @classmethod
    def of(cls, votes: Votes, paper: np.ndarray, own: Sequence[MetaFeature]) -> Description:
        return cls(paper, _columns(votes, [answer_agreement] * votes.task.multi_label), _columns(votes, own))

    def in_full(self) -> np.ndarray:
        return np.hstack([self.paper.reshape(len(self.paper), -1), self.agreement, self.own])

    def summary(self) -> np.ndarray:
        """The same, with the paper's features averaged over the models."""
        return np.hstack([self.paper.mean(axis=2).reshape(len(self.paper), -1), self.agreement, self.own])


@storable("fitted_detector")
@dataclass(frozen=True, eq=False)
class FittedDetector:
    """`model` is None where all documents were alike; `blend` joins its output with a stacker's doubt."""

    record: TrackRecord
    meta_features: list[MetaFeature]
    model: Forest | FittedEstimators | None
    share: float
    blend: Logistic | None = None

    def describe(self, votes: Votes) -> Description:
        return Description.of(votes, self.record.describe(votes), self.meta_features)

    def difficulty(self, description: Description, margins: np.ndarray | None = None) -> np.ndarray:
        if self.model is None:
            return self._blended(np.full(len(description.paper), self.share, np.float32), margins)
        return self._blended(self.model.scores(_inputs(description, margins))[:, 0], margins)

    def importances(self, n_levels: int) -> dict[str, float]:
        """The built-in forest's importance of each of the seven meta-features, over all levels and models."""
        if not isinstance(self.model, Forest):
            return {}
        sums = self._importance_table(self.model, n_levels).sum(axis=0)
        return dict(zip(META_FEATURES, sums.tolist(), strict=True))

    def importances_by_model(self, n_levels: int, models: Sequence[str]) -> dict[tuple[str, str], float]:
        """The same by (model, meta-feature). A forest that reads margins sees only the models' "mean"."""
        if not isinstance(self.model, Forest):
            return {}
        names = product(models if self.blend is None else ["mean"], META_FEATURES)
        return dict(zip(names, self._importance_table(self.model, n_levels).ravel().tolist(), strict=True))

    def _importance_table(self, forest: Forest, n_levels: int) -> np.ndarray:
        """Of shape (models, 7), from the leading columns of `_inputs`."""
        shape = (n_levels, len(self.record.hit_rates) if self.blend is None else 1, len(META_FEATURES))
        return forest.importances[: np.prod(shape)].reshape(shape).sum(axis=0)

    def _blended(self, probabilities: np.ndarray, margins: np.ndarray | None) -> np.ndarray:
        if self.blend is None or margins is None:
            return probabilities
        return sigmoid(self.blend.margins(_blend_inputs(probabilities, margins)))


@storable("difficulty_detector")
class DifficultyDetector(BaseEstimator):
    """Estimates the probability that a document is difficult, from the base models' votes.

    estimator: any scikit-learn classifier, in place of the forest. Left at None, the forest is the
        paper's (300 trees, depth 8, balanced), or a smaller, unweighted one where it reads margins.
    meta_features: `MetaFeature` callables, read beside the paper's seven.
    n_trees: the forest's size, in place of those two.
    """

    def __init__(
        self,
        estimator: Any = None,
        meta_features: Sequence[MetaFeature] = (),
        n_jobs: int | None = -1,
        random_state: int = 0,
        n_trees: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.meta_features = meta_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.n_trees = n_trees

    def check_settings(self) -> None:
        if self.n_trees is not None:
            check_integer("n_trees", self.n_trees, 1)
        if self.estimator is not None:
            check_classifier("detector", self.estimator)
        if not isinstance(self.meta_features, list | tuple) or not all(map(callable, self.meta_features)):
            raise SettingError(f"meta_features must be a list of callables, not {self.meta_features!r}")

    def fit(
        self, votes: Votes, y: Any, *, folds: Any = None, difficult: Any = None, margins: Any = None
    ) -> Self:
        """Learn from out-of-fold `votes` and the true labels `y`.

        folds: the fold in which each document was scored.
        difficult: what to learn, such as a stacker's errors; by default the paper's label.
        margins: (documents, k) signs of a stacker's certainty, the first being the log odds that it is right.
        """
        self.check_settings()
        (closed,), _ = closed_label_sets([y], votes.task.taxonomy)
        if closed.shape != (len(votes), len(votes.task.taxonomy)):
            raise InputError(f"y must give labels among the votes' classes for {len(votes)} documents")
        _check_rows(len(votes), folds, difficult, margins)
        labels = votes.task.taxonomy.most_specific(closed)
        folds = assign_folds(closed, 5, seed=self.random_state) if folds is None else np.asarray(folds)
        self.difficult_ = majority_wrong(votes, labels) if difficult is None else np.asarray(difficult, bool)
        record, paper = TrackRecord.learn(votes, labels, folds)
        self.description_ = Description.of(votes, paper, self.meta_features)
        model, crossed = self._learn(_inputs(self.description_, margins), folds, margins is not None)
        fitted = FittedDetector(record, list(self.meta_features), model, float(self.difficult_.mean()))
        if margins is not None:
            # A forest ranks coarsely where the stacker is already sure, so the two are weighed together.
            inputs, prior = _blend_inputs(crossed, margins), np.array([0.0, 1.0])
            fitted = replace(
                fitted, blend=Logistic.learn(inputs, self.difficult_, np.ones(len(votes)), prior, 5.0)
            )
        self.detector_, self.out_of_fold_ = fitted, fitted._blended(crossed, margins)
        self.layout_ = _layout(votes, margins)
        return self

    def predict_proba(self, votes: Votes, margins: Any = None) -> np.ndarray:
        """Of shape (documents, 2): the probabilities of easy and of difficult."""
        check_is_fitted(self)
        if _layout(votes, margins) != self.layout_:
            raise InputError(
                "give votes of the same models, in that order, with the classes and margins of fit"
            )
        difficulty = self.detector_.difficulty(self.detector_.describe(votes), margins)
        return np.column_stack([1 - difficulty, difficulty])

    def predict(self, votes: Votes, margins: Any = None) -> np.ndarray:
        return self.predict_proba(votes, margins)[:, 1] > 0.5

    @property
    def importances_(self) -> dict[str, float]:
        """The forest's importance of each of the seven meta-features, summed over levels and models."""
        return self.detector_.importances(self.description_.paper.shape[1])

    def _learn(
        self, X: np.ndarray, folds: np.ndarray, has_margins: bool
    ) -> tuple[Forest | FittedEstimators | None, np.ndarray]:
        """The model, and each document's probability from trees or copies that did not see it."""
        difficult = self.difficult_
        # A duplicate in a tree's sample would make its twin look unseen.
        _, distinct, twins = np.unique(X, axis=0, return_index=True, return_inverse=True)
        if len(np.unique(difficult[distinct])) < 2:
            return None, np.full(len(X), difficult.mean(), np.float32)
        if self.estimator is not None:
            return self._cross_fit(
                X, label_sets(np.flatnonzero(difficult), np.zeros(difficult.sum()), (len(X), 1)), folds
            )
        X, difficult = X[distinct], difficult[distinct]
        n_trees = self.n_trees or (100 if has_margins else 300)
        forest = RandomForestClassifier(
            n_trees, max_depth=8, n_jobs=self.n_jobs, random_state=self.random_state
        )
        if has_margins:
            forest.set_params(min_samples_leaf=10, max_samples=min(len(X), MAX_TREE_SAMPLE))
        else:
            forest.set_params(class_weight="balanced_subsample")
        model = Forest.of(forest.fit(X, difficult))
        unseen = np.ones((len(X), len(model.roots)), bool)
        for tree, sample in enumerate(forest.estimators_samples_):
            unseen[sample, tree] = False
        crossed = np.sum(model.tree_scores(X), axis=1, where=unseen) / np.maximum(unseen.sum(axis=1), 1)
        return model, crossed[twins.ravel()]

    def _cross_fit(
        self, X: np.ndarray, Y: LabelSets, folds: np.ndarray
    ) -> tuple[FittedEstimators, np.ndarray]:
        def learn(rows: np.ndarray) -> FittedEstimators:
            return FittedEstimators.learn(
                self.estimator, X[rows], Y[rows], np.ones(rows.sum()), self.random_state
            )

        crossed = np.empty(len(X), np.float32)
        for fold in np.unique(folds):
            crossed[folds == fold] = learn(folds != fold).scores(X[folds == fold])[:, 0]
        return learn(np.ones(len(X), bool)), crossed


def _check_rows(count: int, folds: Any, difficult: Any, margins: Any) -> None:
    for name, values, n_axes in (("folds", folds, 1), ("difficult", difficult, 1), ("margins", margins, 2)):
        if values is not None and (np.ndim(values) != n_axes or len(values) != count):
            entry = "a value" if n_axes == 1 else "a row"
            raise InputError(f"{name} needs {entry} for each of {count} documents, not {np.shape(values)}")


def _layout(votes: Votes, margins: Any) -> tuple[object, ...]:
    return tuple(votes.scores), votes.task.taxonomy.nodes, np.shape(margins)[1:]


def _columns(votes: Votes, features: Sequence[MetaFeature]) -> np.ndarray:
    columns = [np.empty((len(votes), 0), np.float32)]
    for feature in features:
        values = np.asarray(feature(votes), np.float32)
        if values.ndim not in (1, 2) or len(values) != len(votes) or not np.isfinite(values).all():
            raise SettingError(
                f"the meta-feature {feature!r} must give finite numbers, a row for each document"
            )
        columns.append(values)
    return np.column_stack(columns)


def _inputs(description: Description, margins: np.ndarray | None) -> np.ndarray:
    # Among hundreds of columns a forest would seldom draw the margins, which say most.
    return description.in_full() if margins is None else np.hstack([description.summary(), margins])


def _blend_inputs(probabilities: np.ndarray, margins: np.ndarray) -> np.ndarray:
    return np.column_stack([logit(probabilities, 2e-3), -np.asarray(margins)[:, 0]])
