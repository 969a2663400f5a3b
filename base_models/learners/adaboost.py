"""AdaBoost.MH with confidence-rated term stumps (Schapire and Singer, 1999 and 2000)."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from base_models.learners.boosting import Booster, Stumps
from base_models.learners.learner import Learner, validation_mask
from base_models.learners.linear_scorer import LinearScorer
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr, sigmoid
from hierarchy.settings import check_integer, check_number
from hierarchy.storable import storable

# Theory gives the log odds as twice the margin, but boosting overstates margins on unseen documents.
SLOPE = 1.0
FIRST_CHECKPOINT = 16
MIN_DOCUMENTS_TO_VALIDATE = 300
CHECKPOINT_RATIO = 4
# Training losses (see `Booster.loss`) at which the final model and the validation trial stop.
FINAL_LOSS = 0.005
TRIAL_LOSS = 0.1


@storable("adaboost_mh")
class AdaBoostMHClassifier(Learner):
    """Boosts stumps that vote on every target by whether a document holds one term (a value above zero).

    Parameters:
        n_rounds: the exact number of rounds, or None to choose it by validation.
        max_rounds: the most rounds that validation may choose.
        smoothing: added to both sides of a vote's odds, in units of a mean document's starting weight.
        n_candidates: how many of the best terms are searched between two rankings of all terms. None
            searches every term in every round.
    """

    def __init__(
        self,
        n_rounds: int | None = None,
        max_rounds: int = 4000,
        smoothing: float = 2.0,
        n_candidates: int | None = 512,
    ) -> None:
        self.n_rounds = n_rounds
        self.max_rounds = max_rounds
        self.smoothing = smoothing
        self.n_candidates = n_candidates

    def check_settings(self) -> None:
        if self.n_rounds is not None:
            check_integer("n_rounds", self.n_rounds, 1)
        check_integer("max_rounds", self.max_rounds, 1)
        check_number("smoothing", self.smoothing, 1e-6)
        if self.n_candidates is not None:
            check_integer("n_candidates", self.n_candidates, 1)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> LinearScorer:
        presence = as_csr(X > 0)
        stumps = Stumps.of(presence)
        n_rounds = self.n_rounds or self._validated_rounds(presence, stumps, Y, weights)
        booster = Booster(stumps, Y, weights, self.smoothing, self.n_candidates)
        booster.run_until(n_rounds, 0.0 if self.n_rounds else FINAL_LOSS)
        return _scorer(booster)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Presence says little about the continuous features of scikit-learn's own checks.
        tags.classifier_tags.poor_score = True
        return tags

    def _validated_rounds(
        self, presence: sparse.csr_array, stumps: Stumps, Y: LabelSets, weights: np.ndarray
    ) -> int:
        """One round for each document, or the best checkpoint if held-out documents show overfitting."""
        limit = min(self.max_rounds, max(len(weights), FIRST_CHECKPOINT))
        if len(weights) < MIN_DOCUMENTS_TO_VALIDATE:
            return limit
        held = validation_mask(len(weights))
        trial = Booster(stumps, Y, weights * ~held, self.smoothing, self.n_candidates)
        unseen, truth, shares = presence[held], Y[held].toarray(), weights[held] / weights[held].sum()
        best_rounds, best_losses = 0, None
        checkpoint = FIRST_CHECKPOINT
        # A full trial would double the cost, and boosting that overfits usually starts to early on.
        while 2 * checkpoint <= limit and trial.loss >= TRIAL_LOSS:
            trial.run_until(checkpoint, TRIAL_LOSS)
            losses = _log_losses(_scorer(trial).margins(unseen), truth, shares)
            if best_losses is None or shares @ losses < shares @ best_losses:
                best_rounds, best_losses = trial.n_rounds, losses
            elif _is_clearly_positive(losses - best_losses, shares):
                return best_rounds
            checkpoint *= CHECKPOINT_RATIO
        return limit


def _scorer(booster: Booster) -> LinearScorer:
    return LinearScorer(*booster.linear_form(), slope=SLOPE, on_presence=True)


def _log_losses(margins: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each document's log loss at the slope that suits best, so that mere overconfidence costs nothing."""
    agreements = np.where(truth, margins, -margins)
    slopes = np.float32(2) ** np.arange(-3, 1.5, 0.5, dtype=np.float32)
    return min((-np.log(sigmoid(slope * agreements)).sum(axis=1) for slope in slopes), key=shares.dot)


def _is_clearly_positive(differences: np.ndarray, shares: np.ndarray) -> bool:
    """Whether the weighted mean is more than a standard error above zero."""
    mean = shares @ differences
    return bool(mean > np.linalg.norm(shares * (differences - mean)))
