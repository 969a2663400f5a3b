"""Linear SVM and logistic regression, one against the rest."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from base_models.learners.learner import Learner
from base_models.learners.linear_scorer import LinearScorer
from base_models.learners.linear_solver import solve_block, take_weights
from base_models.learners.term_relevance import term_relevance
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr, row_lengths, scale_rows
from hierarchy.settings import check_choice, check_number
from hierarchy.storable import storable

BLOCK_WIDTH = 32


class LinearLearner(Learner):
    """
    C: the inverse strength of the L2 penalty.
    weigh_terms: first scale each term by how well it tells the targets apart, which suits labels that a
        few key words decide.
    intercept_scaling: the value of the constant feature that stands for the bias. Under 1 the bias is
        penalised more, and the solver needs fewer passes.
    tol: the solver stops when a pass moves the margins by less than this, as a root mean square.
    prune: weights this small or smaller are dropped, which shrinks the model several times.
    """

    C: float
    weigh_terms: bool
    intercept_scaling: float
    tol: float
    prune: float

    _logistic: bool
    slope: float

    def check_settings(self) -> None:
        check_number("C", self.C, 0, exclusive=True)
        check_choice("weigh_terms", self.weigh_terms, (True, False))
        check_number("intercept_scaling", self.intercept_scaling, 0, exclusive=True)
        check_number("tol", self.tol, 0, exclusive=True)
        check_number("prune", self.prune, 0)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> LinearScorer:
        rows = as_csr(X)
        if not self.weigh_terms:
            return LinearScorer(*self._solve(rows, Y, weights), self.slope)
        relevance = term_relevance(rows, Y)
        scaled = sparse.csr_array(
            (rows.data * relevance[rows.indices], rows.indices, rows.indptr), rows.shape
        )
        learned, bias = self._solve(scaled, Y, weights)
        return LinearScorer(scale_rows(learned, relevance), bias, self.slope)

    def _solve(
        self, rows: sparse.csr_array, Y: LabelSets, weights: np.ndarray
    ) -> tuple[sparse.csr_array, np.ndarray]:
        n_features, n_targets = rows.shape[1], Y.shape[1]
        parts, squares = (rows.indptr, rows.indices, rows.data), row_lengths(rows) ** 2
        costs = weights.astype(np.float64) * self.C
        settings = (self._logistic, float(self.intercept_scaling), float(self.tol))
        width = min(BLOCK_WIDTH, -(-n_targets // 8) * 8)
        block_weights = np.zeros((n_features, width), np.float32)
        Y = Y.tocsc() if n_targets > width else Y
        blocks, biases = [], []
        for start in range(0, n_targets, width):
            marks = (Y[:, start : start + width] if n_targets > width else Y).toarray(order="C")
            signs, bias = np.where(marks, np.int8(1), np.int8(-1)), np.zeros(width, np.float32)
            solve_block(parts, squares, signs, costs, *settings, block_weights, bias)
            kept = take_weights(block_weights, float(self.prune))
            blocks.append(sparse.csr_array(kept, shape=(n_features, marks.shape[1])))
            biases.append(bias[: marks.shape[1]])
        learned = blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, format="csr")
        return learned, np.concatenate(biases)


@storable("linear_svm")
class LinearSVMClassifier(LinearLearner):
    """A linear SVM with squared hinge loss, as scikit-learn's `LinearSVC`. Parameters: `LinearLearner`."""

    _logistic = False
    slope = 3.0

    def __init__(
        self,
        C: float = 1.0,
        *,
        weigh_terms: bool = False,
        intercept_scaling: float = 1.0,
        tol: float = 0.05,
        prune: float = 0.005,
    ) -> None:
        self.C = C
        self.weigh_terms = weigh_terms
        self.intercept_scaling = intercept_scaling
        self.tol = tol
        self.prune = prune


@storable("logistic_regression")
class LogisticClassifier(LinearLearner):
    """Logistic regression, as scikit-learn's with the liblinear solver. Parameters: `LinearLearner`."""

    _logistic = True
    slope = 1.0

    def __init__(
        self,
        C: float = 20.0,
        *,
        weigh_terms: bool = False,
        intercept_scaling: float = 1.0,
        tol: float = 0.1,
        prune: float = 0.02,
    ) -> None:
        self.C = C
        self.weigh_terms = weigh_terms
        self.intercept_scaling = intercept_scaling
        self.tol = tol
        self.prune = prune
