"""M-LAC, the multi-label lazy associative classifier (Orair 2009, sections 2.6.5, 2.6.6 and 5.2)."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from base_models.learners.learner import Learner, validation_mask
from base_models.learners.rule_mining import MAX_TERMS
from base_models.learners.rule_scorer import VOTINGS, Rule, RuleScorer
from hierarchy import InputError, LabelSets
from hierarchy.arrays import Matrix, as_csr
from hierarchy.settings import check_choice, check_integer, check_number
from hierarchy.storable import storable

MAX_RULE_LENGTH = 4
CONFIDENCE_STEPS = 10
MIN_DOCUMENTS_TO_CLIMB = 100
SHORT_TEXT_TERMS = 16
SHORT_TEXT_POSTINGS = 20_000
LONG_TEXT_POSTINGS = 2_000


@storable("mlac")
class MLACClassifier(Learner):
    """Mines rules `terms -> label` for each document it is asked about, and lets them vote.

    A term is present where `X` is above zero. docs/m-lac.md gives the formulas and the bound on work.

    Parameters
    ----------
    max_rule_length : the most terms in a rule, from 1 to 4.
    min_support : the share of its label's training documents that a rule must cover.
    min_confidence : the lowest P(label | terms) that votes; "auto" hill-climbs it on a validation tenth.
    voting : "smoothed_confidence", or the dissertation's "support_confidence".
    max_terms : how many of a document's terms make rules, the most confident first; at most 63.
    max_postings : the most (term, training document) pairs that one projection visits. A term that does
        not fit votes only by itself. "auto" is 20,000 on short texts and 2,000 on long ones.
    random_state : the seed that draws the validation tenth.
    """

    def __init__(
        self,
        max_rule_length: int = 2,
        *,
        min_support: float = 0.0,
        min_confidence: float | str = "auto",
        voting: str = "smoothed_confidence",
        max_terms: int = 24,
        max_postings: int | str = "auto",
        random_state: int = 0,
    ) -> None:
        self.max_rule_length = max_rule_length
        self.min_support = min_support
        self.min_confidence = min_confidence
        self.voting = voting
        self.max_terms = max_terms
        self.max_postings = max_postings
        self.random_state = random_state

    def check_settings(self) -> None:
        check_integer("max_rule_length", self.max_rule_length, 1, MAX_RULE_LENGTH)
        check_number("min_support", self.min_support, 0, 1)
        if self.min_confidence != "auto":
            check_number("min_confidence", self.min_confidence, 0, 1)
        check_choice("voting", self.voting, VOTINGS)
        check_integer("max_terms", self.max_terms, 1, MAX_TERMS)
        if self.max_postings != "auto":
            check_integer("max_postings", self.max_postings, 1)
        check_integer("random_state", self.random_state, 0)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> RuleScorer:
        present = as_csr(X) > 0
        # Weights count as documents, so fractions alone would vanish beside the smoothing.
        weights = weights / min(weights.mean(), 1)
        if self.min_confidence == "auto":
            return self._scorer(present, Y, weights, self._climb_confidence(present, Y, weights))
        return self._scorer(present, Y, weights, float(self.min_confidence))

    def rules(self, X: Any, label: Any = None, limit: int | None = 10) -> list[Rule]:
        """The strongest rules for `label`, or for the predicted labels, on the one document in `X`.

        A rule's `terms` are columns of `X`, and its `target` is a position in `classes_`.
        """
        row = self._checked(X)
        if label is None:
            answer = self.predict(X)[0]
            targets = np.flatnonzero(answer if self.multi_label_ else self.classes_ == answer)
        elif not len(targets := np.flatnonzero(self.classes_ == label)):
            raise InputError(f"the label {label!r} is not one of classes_")
        assert isinstance(self.scorer_, RuleScorer)
        return self.scorer_.rules(row, targets, limit)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's benchmark has two continuous features, of which presence keeps only the signs.
        tags.classifier_tags.poor_score = True
        return tags

    def _scorer(
        self, present: sparse.csr_array, Y: LabelSets, weights: np.ndarray, min_confidence: float
    ) -> RuleScorer:
        # Short texts depend on pairs of common terms, which in long ones only add noise and time.
        is_short = present.nnz <= SHORT_TEXT_TERMS * present.shape[0]
        usual_postings = SHORT_TEXT_POSTINGS if is_short else LONG_TEXT_POSTINGS
        return RuleScorer(
            postings=present.T.tocsr(),
            labels=Y,
            weights=weights,
            max_rule_length=int(self.max_rule_length),
            min_support=float(self.min_support),
            min_confidence=min_confidence,
            voting=self.voting,
            max_terms=int(self.max_terms),
            max_postings=usual_postings if self.max_postings == "auto" else int(self.max_postings),
        )

    def _climb_confidence(self, present: sparse.csr_array, Y: LabelSets, weights: np.ndarray) -> float:
        """Raise the minimum from zero for as long as each step ranks the validation labels better."""
        if len(weights) < MIN_DOCUMENTS_TO_CLIMB:
            return 0.0
        held = validation_mask(len(weights), seed=self.random_state)
        scorer = self._scorer(present[~held], Y[~held], weights[~held], 0.0)
        precisions = scorer.precisions(present[held], Y[held], CONFIDENCE_STEPS)
        quality = (precisions * weights[held, None]).sum(axis=0)
        step = 0
        while step + 1 < CONFIDENCE_STEPS and quality[step + 1] > quality[step]:
            step += 1
        return step / CONFIDENCE_STEPS
