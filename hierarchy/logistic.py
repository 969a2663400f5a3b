"""A small logistic regression that is stored as plain arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from hierarchy.storable import storable

MAX_STEPS = 50


@storable("logistic")
@dataclass(frozen=True, eq=False)
class Logistic:
    coefficients: np.ndarray
    intercept: float

    @classmethod
    def learn(
        cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray, prior: np.ndarray, penalty: float
    ) -> Logistic:
        """Newton's method, with an L2 pull towards the coefficients `prior` and an intercept of zero.

        scikit-learn pulls only towards zero, and needs both classes. With a prior, little data or none
        leaves a sensible model, such as the mean of the base models.
        """
        inputs = _with_constant(X)
        start = np.append(prior, 0.0)

        def loss(line: np.ndarray) -> float:
            return _log_loss(inputs @ line, y, weights) + penalty / 2 * float(np.sum((line - start) ** 2))

        line, current = start, loss(start)
        for _ in range(MAX_STEPS):
            chances = expit(inputs @ line)
            gradient = inputs.T @ (weights * (chances - y)) + penalty * (line - start)
            step = np.linalg.solve(_curvature(inputs, chances, weights, penalty), gradient)
            if gradient @ step < 1e-4 * (1 + current):
                break
            while (after := loss(line - step)) > current:
                step /= 2
            line, current = line - step, after
        return cls(line[:-1].astype(np.float32), float(line[-1]))

    def margins(self, X: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding would depend on a row's place in its batch.
        return (np.ascontiguousarray(X * self.coefficients).sum(axis=1) + self.intercept).astype(np.float32)

    def log_loss(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        return _log_loss(self.margins(X), y, weights)

    def covariance(self, X: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
        """Of the coefficients, given the data and the penalty that they were learned from."""
        curvature = _curvature(_with_constant(X), expit(self.margins(X)), weights, penalty)
        return np.linalg.inv(curvature)[:-1, :-1]


def _with_constant(X: np.ndarray) -> np.ndarray:
    return np.column_stack([X, np.ones(len(X))])


def _log_loss(odds: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ (np.logaddexp(0, odds) - y * odds))


def _curvature(inputs: np.ndarray, chances: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    scaled = inputs * np.sqrt(weights * chances * (1 - chances))[:, None]
    return scaled.T @ scaled + penalty * np.eye(inputs.shape[1])
