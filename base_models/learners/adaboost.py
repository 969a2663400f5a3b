"""AdaBoost.MH with confidence-rated term stumps (Schapire and Singer, 1999 and 2000)."""

from __future__ import annotations

import numpy as np

from base_models.learners.boosting import Booster
from base_models.learners.learner import Learner
from base_models.learners.linear_scorer import LinearScorer
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr
from hierarchy.storable import storable


@storable("adaboost_mh")
class AdaBoostMHClassifier(Learner):
    """Boosts stumps that ask whether a document holds a term."""

    def __init__(self, n_rounds: int | None = None) -> None:
        self.n_rounds = n_rounds

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> LinearScorer:
        booster = Booster(as_csr(X > 0), Y, weights, 0.5, 512)
        n_rounds = self.n_rounds or min(3000, 2 * X.shape[0])
        while X.shape[1] and booster.n_rounds < n_rounds:
            booster.run_stage(min(100, n_rounds - booster.n_rounds))
        return LinearScorer(booster.votes(), booster.bias.astype(np.float32), 1.0, on_presence=True)
