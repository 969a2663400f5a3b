"""Linear SVM and logistic regression, one against the rest."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from base_models.learners.learner import Learner
from base_models.learners.linear_scorer import LinearScorer
from base_models.learners.linear_solver import solve_block, take_weights
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr, row_lengths
from hierarchy.settings import check_number
from hierarchy.storable import storable

BLOCK_WIDTH = 32


class LinearLearner(Learner):
    """
    C: the inverse strength of the L2 penalty.
    tol: the solver stops when a pass moves the margins by less than this, as a root mean square.
    prune: weights this small or smaller are dropped, which shrinks the model several times.
    """

    C: float
    tol: float
    prune: float

    _logistic: bool
    _slope: float

    def check_settings(self) -> None:
        check_number("C", self.C, 0, exclusive=True)
        check_number("tol", self.tol, 0, exclusive=True)
        check_number("prune", self.prune, 0)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> LinearScorer:
        rows, n_targets = as_csr(X), Y.shape[1]
        parts, squares = (rows.indptr, rows.indices, rows.data), row_lengths(rows) ** 2
        costs = weights.astype(np.float64) * self.C
        width = min(BLOCK_WIDTH, -(-n_targets // 8) * 8)
        block_weights = np.zeros((X.shape[1], width), np.float32)
        blocks, biases = [], []
        for start in range(0, n_targets, width):
            marks = (Y if n_targets <= width else Y[:, start : start + width]).toarray()
            signs, bias = np.where(marks, np.int8(1), np.int8(-1)), np.zeros(width, np.float32)
            solve_block(parts, squares, signs, costs, self._logistic, float(self.tol), block_weights, bias)
            kept = take_weights(block_weights, float(self.prune))
            blocks.append(sparse.csr_array(kept, shape=(X.shape[1], marks.shape[1])))
            biases.append(bias[: marks.shape[1]])
        learned = blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, format="csr")
        return LinearScorer(learned, np.concatenate(biases), self._slope)


@storable("linear_svm")
class LinearSVMClassifier(LinearLearner):
    """A linear SVM with squared hinge loss, as scikit-learn's `LinearSVC`. Parameters: `LinearLearner`."""

    _logistic = False
    _slope = 3.0

    def __init__(self, C: float = 1.0, tol: float = 0.05, prune: float = 0.005) -> None:
        self.C = C
        self.tol = tol
        self.prune = prune


@storable("logistic_regression")
class LogisticClassifier(LinearLearner):
    """Logistic regression, as scikit-learn's with the liblinear solver. Parameters: `LinearLearner`."""

    _logistic = True
    _slope = 1.0

    def __init__(self, C: float = 20.0, tol: float = 0.1, prune: float = 0.02) -> None:
        self.C = C
        self.tol = tol
        self.prune = prune
