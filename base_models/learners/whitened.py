"""Any learner on dense features, after evening out the directions in which a class's documents differ."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from base_models.learners.centroid import CentroidClassifier, target_sums
from base_models.learners.learner import Learner, Scorer, check_inner_learner
from hierarchy import LabelSets, SettingError
from hierarchy.arrays import Matrix, as_dense, entry_rows, unit_rows
from hierarchy.settings import check_number
from hierarchy.storable import storable

MAX_FEATURES = 4096


@storable("whitened_scorer")
@dataclass(frozen=True, eq=False)
class WhitenedScorer:
    centre: np.ndarray
    projection: np.ndarray
    scorer: Scorer

    def scores(self, X: Matrix) -> np.ndarray:
        return self.scorer.scores(unit_rows((as_dense(X) - self.centre) @ self.projection))


@storable("whitened")
class WhitenedClassifier(Learner):
    """Runs `learner`, by default the nearest centroid, which makes it a form of discriminant analysis.

    A general encoder spends many directions on what does not tell these classes apart. `shrinkage` pulls
    the covariance within classes towards the identity; at 1, features are only centred.
    """

    def __init__(self, learner: Learner | None = None, shrinkage: float = 0.3) -> None:
        self.learner = learner
        self.shrinkage = shrinkage

    def check_settings(self) -> None:
        check_number("shrinkage", self.shrinkage, 0.001, 1)
        check_inner_learner(self.learner)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> WhitenedScorer:
        if X.shape[1] > MAX_FEATURES:
            raise SettingError(f"whitening suits up to {MAX_FEATURES:,} dense features, not {X.shape[1]:,}")
        X = as_dense(X)
        means = target_sums(X, Y, weights) / np.maximum(weights @ Y, 1e-12)[:, None]
        rows = entry_rows(Y.indptr)
        residuals = (X[rows] - means[Y.indices]) * np.sqrt(weights[rows])[:, None]
        variances, directions = np.linalg.eigh((residuals.T @ residuals).astype(np.float64))
        evened = (1 - self.shrinkage) * variances / max(variances.mean(), 1e-12) + self.shrinkage
        centre = np.average(X, axis=0, weights=weights).astype(np.float32)
        projection = (directions / np.sqrt(evened)).astype(np.float32)
        learner = CentroidClassifier() if self.learner is None else self.learner
        return WhitenedScorer(
            centre, projection, learner.learn(unit_rows((X - centre) @ projection), Y, weights)
        )
