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
        inputs = np.column_stack([X, np.ones(len(X))])
        start = np.append(prior, 0.0)

        def loss(line: np.ndarray) -> float:
            odds = inputs @ line
            return float(
                weights @ (np.logaddexp(0, odds) - y * odds) + penalty / 2 * np.sum((line - start) ** 2)
            )

        line, current = start, loss(start)
        for _ in range(MAX_STEPS):
            chances = expit(inputs @ line)
            gradient = inputs.T @ (weights * (chances - y)) + penalty * (line - start)
            scaled = inputs * np.sqrt(weights * chances * (1 - chances))[:, None]
            step = np.linalg.solve(scaled.T @ scaled + penalty * np.eye(len(line)), gradient)
            if gradient @ step < 1e-4 * (1 + current):
                break
            while (after := loss(line - step)) > current:
                step /= 2
            line, current = line - step, after
        return cls(line[:-1].astype(np.float32), float(line[-1]))

    def margins(self, X: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding would depend on a row's place in its batch.
        return (np.ascontiguousarray(X * self.coefficients).sum(axis=1) + self.intercept).astype(np.float32)
