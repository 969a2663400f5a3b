"""Stacking as usually done: one classifier on the models' probabilities, side by side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from base_models.shortlists import ranked_nodes
from ensemble.panel import Panel
from hierarchy import LabelSets, NodeScores, SettingError
from hierarchy.estimators import FittedEstimators, check_classifier
from hierarchy.storable import storable

MAX_COLUMNS = 5000


@storable("classical_combiner")
@dataclass(frozen=True, eq=False)
class ClassicalCombiner:
    estimators: FittedEstimators

    def probabilities(self, panel: Panel) -> NodeScores:
        scores = self.estimators.scores(_side_by_side(panel))
        return NodeScores.from_dense(np.where(ranked_nodes(panel.task), scores, np.nan))


@storable("classical_stacker")
class ClassicalStacker(BaseEstimator):
    """Any scikit-learn classifier, by default logistic regression. It suits a few dozen labels."""

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def check_settings(self) -> None:
        if self.estimator is not None:
            check_classifier("stacker", self.estimator)

    def learn(self, panel: Panel, labels: LabelSets, weights: np.ndarray, seed: int) -> ClassicalCombiner:
        estimator = LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator
        targets = panel.task.taxonomy.close(labels) if panel.task.multi_label else labels
        return ClassicalCombiner(
            FittedEstimators.learn(estimator, _side_by_side(panel), targets, weights, seed)
        )


def check_columns(n_nodes: int, n_models: int) -> None:
    if n_nodes * n_models > MAX_COLUMNS:
        raise SettingError(
            f"the classical stacker reads every model on every node, and {n_models} x {n_nodes:,} is over "
            f"its limit of {MAX_COLUMNS:,} columns: use the default stacker"
        )


def _side_by_side(panel: Panel) -> np.ndarray:
    candidates = panel.candidates
    dense = np.zeros((len(panel), len(panel.models), candidates.n_nodes), np.float32)
    dense[candidates.rows, :, candidates.nodes] = panel.calibrated
    return np.hstack([dense.reshape(len(panel), -1), panel.context])
