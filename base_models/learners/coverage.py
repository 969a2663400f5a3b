"""How much of a document a target's terms cover, or how much of those terms the document covers.

A cosine mixes the two, and so cannot tell a name that a long text quotes in full from a chance overlap.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from base_models.learners.centroid import target_sums
from base_models.learners.learner import Learner
from base_models.learners.linear_scorer import product
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr, scale_rows
from hierarchy.settings import check_choice
from hierarchy.storable import storable

# A term that a target has had in this many documents counts as half known to it.
HALF_KNOWN = 0.5


@storable("coverage_scorer")
@dataclass(frozen=True, eq=False)
class CoverageScorer:
    """`weights` has shape (features, targets)."""

    weights: sparse.csr_array
    of: str

    def scores(self, X: Matrix) -> np.ndarray:
        rows = as_csr(X)
        held = rows.data > 0
        values = held * rows.data**2 if self.of == "document" else held.astype(np.float32)
        return np.minimum(product(_with_values(rows, values), self.weights), 1)


@storable("coverage")
class CoverageClassifier(Learner):
    """For rows of unit length, in which a value above zero marks a term.

    of: "document" scores the share of a row's squared length that lies on terms seen with the target.
        "target" scores the share of the target's terms that the row holds, where a term that several
        targets have counts less; it suits the nodes' names.
    """

    def __init__(self, of: str = "document") -> None:
        self.of = of

    def check_settings(self) -> None:
        check_choice("of", self.of, ("document", "target"))

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> CoverageScorer:
        terms = as_csr(X > 0)
        if self.of == "document":
            counts = as_csr(target_sums(terms, Y, weights).T)
            return CoverageScorer(_with_values(counts, counts.data / (counts.data + HALF_KNOWN)), self.of)
        sums = as_csr(target_sums(as_csr(terms.multiply(X)), Y, weights))
        own = _with_values(sums, sums.data / np.bincount(sums.indices)[sums.indices])
        return CoverageScorer(as_csr(scale_rows(own, 1 / np.maximum(own.sum(axis=1), 1e-12)).T), self.of)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Presence says little about the continuous features of scikit-learn's own checks.
        tags.classifier_tags.poor_score = True
        return tags


def _with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
