"""Any scikit-learn classifier or pipeline as a learner."""

from __future__ import annotations

from typing import Any

import numpy as np

from base_models.learners.learner import Learner
from hierarchy import LabelSets, SettingError
from hierarchy.arrays import Matrix
from hierarchy.estimators import FittedEstimators, check_classifier


class SklearnLearner(Learner):
    # A pipeline may pick columns by position.
    ignores_empty_columns = False

    def __init__(self, estimator: Any, seed: int = 0) -> None:
        self.estimator = estimator
        self.seed = seed

    def check_settings(self) -> None:
        check_classifier("a base model", self.estimator)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> FittedEstimators:
        return FittedEstimators.learn(self.estimator, X, Y, weights, self.seed)


def as_learners(learners: Any, seed: int = 0) -> list[Learner]:
    """A list of learners, from one or several learners or scikit-learn classifiers."""
    given = list(learners) if isinstance(learners, list | tuple) else [learners]
    if not given:
        raise SettingError("learner is an empty list")
    return [learner if isinstance(learner, Learner) else SklearnLearner(learner, seed) for learner in given]
