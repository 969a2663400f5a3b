"""Linear SVM and logistic regression, one against the rest."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
from scipy import sparse

from base_models.learners.centroid import CentroidScorer
from base_models.learners.learner import Learner, row_blocks
from base_models.learners.linear_scorer import LinearScorer
from base_models.learners.linear_solver import solve_targets
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr, best_columns, label_sets, logit
from hierarchy.settings import check_integer, check_number
from hierarchy.storable import storable

# A target with this share of the documents is near too many of them for a shortlist to help.
COMMON_SHARE = 0.03
TERMS_FOR_SHORTLISTS = 100


class LinearLearner(Learner):
    """
    C: the inverse strength of the L2 penalty.
    n_rivals: with over twice this many targets, a document is a negative example only for the
        `n_rivals` whose centroids are nearest, and for the common ones. None uses every document.
    tol: the largest violation of optimality at which the solver stops.
    prune: weights this small or smaller are dropped, which shrinks the model several times.
    """

    C: float
    n_rivals: int | None
    tol: float
    prune: float

    _logistic: bool
    _slope: float

    @abstractmethod
    def _resting_bias(self, shares: np.ndarray) -> np.ndarray:
        """The margin of documents that are nothing like a target, which a shortlist leaves out."""

    def check_settings(self) -> None:
        check_number("C", self.C, 0, exclusive=True)
        check_number("tol", self.tol, 0, exclusive=True)
        check_number("prune", self.prune, 0)
        if self.n_rivals is not None:
            check_integer("n_rivals", self.n_rivals, 1)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> LinearScorer:
        n_documents, n_targets = Y.shape
        shares = np.bincount(Y.indices, minlength=n_targets) / n_documents
        if self.n_rivals is None or n_targets <= 2 * self.n_rivals:
            shortlisted = np.zeros(n_targets, bool)
            signs = np.where(Y.T.toarray(), np.int8(1), np.int8(-1))
            documents = np.tile(np.arange(n_documents, dtype=np.int32), n_targets)
            examples = (np.arange(n_targets + 1) * n_documents, documents, signs.ravel())
        else:
            shortlisted = shares < COMMON_SHARE
            examples = _shortlisted_examples(X, Y, weights, self.n_rivals, np.flatnonzero(~shortlisted))
        rows = as_csr(X)
        *parts, bias = solve_targets(
            (rows.indptr, rows.indices, rows.data),
            X.shape[1],
            examples,
            weights.astype(np.float64) * self.C,
            np.where(shortlisted, self._resting_bias(shares), np.nan),
            self._logistic,
            float(self.tol),
            float(self.prune),
        )
        learned = as_csr(sparse.csc_array(tuple(parts), shape=(X.shape[1], n_targets)).tocsr())
        return LinearScorer(learned, bias, self._slope)


@storable("linear_svm")
class LinearSVMClassifier(LinearLearner):
    """A linear SVM with squared hinge loss, as scikit-learn's `LinearSVC`. Parameters: `LinearLearner`."""

    _logistic = False
    _slope = 3.0

    def __init__(self, C: float = 1.0, n_rivals: int | None = 16, tol: float = 0.1, prune: float = 0.005) -> None:
        self.C = C
        self.n_rivals = n_rivals
        self.tol = tol
        self.prune = prune

    def _resting_bias(self, shares: np.ndarray) -> np.ndarray:
        return np.full(len(shares), -1.0)


@storable("logistic_regression")
class LogisticClassifier(LinearLearner):
    """Logistic regression, as scikit-learn's with the liblinear solver. Parameters: `LinearLearner`."""

    _logistic = True
    _slope = 1.0

    def __init__(self, C: float = 20.0, n_rivals: int | None = 16, tol: float = 0.5, prune: float = 0.02) -> None:
        self.C = C
        self.n_rivals = n_rivals
        self.tol = tol
        self.prune = prune

    def _resting_bias(self, shares: np.ndarray) -> np.ndarray:
        return logit(shares)


def _shortlisted_examples(
    X: Matrix, Y: LabelSets, weights: np.ndarray, n_rivals: int, common: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each target's documents and signs, found from these documents alone so that no fold leaks."""
    centroids = CentroidScorer.learn(X, Y, weights, TERMS_FOR_SHORTLISTS)
    nearest = [best_columns(centroids.similarities(block), n_rivals) for block in row_blocks(X, Y.shape[1])]
    rivals = np.hstack([np.concatenate(nearest), np.tile(common, (Y.shape[0], 1))])
    seen = label_sets(np.repeat(np.arange(len(rivals)), rivals.shape[1]), rivals.ravel(), Y.shape) + Y
    signs = (2 * Y.astype(np.int8) - seen.astype(np.int8)).tocsc()
    return signs.indptr.astype(np.int64), signs.indices.astype(np.int32), signs.data
