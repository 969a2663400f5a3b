"""The layer between an encoder and the labels. Importing this module imports torch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.preprocessing import normalize
from torch.nn import functional

from hierarchy import LabelSets

# About half the scale that fits best at the start: softer odds let every row teach the encoder.
START_SCALE = 13.0
# Log odds are multiplied or divided by at most this, so that separable rows leave them finite.
MAX_FACTOR = 10.0


@dataclass(frozen=True, eq=False)
class Targets:
    """What some rows should score: `labels` has one column for each of the head's outputs."""

    labels: LabelSets
    weights: np.ndarray
    multi_label: bool

    def __getitem__(self, rows: np.ndarray) -> Targets:
        return Targets(self.labels[rows], self.weights[rows], self.multi_label)

    def loss(self, odds: torch.Tensor) -> torch.Tensor:
        """The mean over rows of weight times log loss. Under a softmax, a row's labels share it equally."""
        truth = torch.from_numpy(self.labels.toarray()).to(odds)
        if self.multi_label:
            losses = functional.binary_cross_entropy_with_logits(odds, truth, reduction="none").sum(1)
        else:
            shares = truth / truth.sum(1, keepdim=True).clamp(min=1)
            losses = functional.cross_entropy(odds, shares, reduction="none")
        return (losses * torch.from_numpy(self.weights).to(odds)).mean()


@dataclass(frozen=True)
class Temperature:
    """Log odds times `factor`, plus `offset` (which a softmax ignores), and the loss that this leaves."""

    factor: float
    offset: float
    loss: float

    @classmethod
    def learn(cls, odds: torch.Tensor, targets: Targets) -> Temperature:
        def objective(line: np.ndarray) -> tuple[float, np.ndarray]:
            variables = torch.tensor(line, dtype=odds.dtype, device=odds.device, requires_grad=True)
            # A pull worth one row towards no change, as a few rows are often all right or all wrong.
            pull = (variables[0].log() ** 2 + 0.1 * variables[1] ** 2) / len(odds)
            loss = targets.loss(odds * variables[0] + variables[1]) + pull
            loss.backward()
            return loss.item(), variables.grad.cpu().numpy().astype(np.float64)

        bounds = [(1 / MAX_FACTOR, MAX_FACTOR), (None, None)]
        best = minimize(objective, np.array([1.0, 0.0]), jac=True, bounds=bounds, tol=1e-5)
        return cls(float(best.x[0]), float(best.x[1]), float(best.fun))


class CosineHead(torch.nn.Module):
    """Log odds from the cosine between a centred embedding and one direction for each label.

    The directions start at the labels' centroids, so the first step already refines a fair classifier.
    Centring matters for encoders such as BERT, whose embeddings all point nearly the same way.
    """

    def __init__(self, embeddings: np.ndarray, targets: Targets) -> None:
        super().__init__()
        weighted = targets.labels.T.multiply(targets.weights).tocsr()
        centre = np.average(embeddings, axis=0, weights=targets.weights)
        centroids = weighted @ normalize(embeddings - centre)
        sizes = weighted.sum(axis=1)
        prior = np.log((sizes + 1) / (np.maximum(targets.weights.sum() - sizes, 0) + 1))
        self.register_buffer("centre", torch.tensor(centre, dtype=torch.float32))
        self.directions = torch.nn.Parameter(
            functional.normalize(torch.tensor(centroids, dtype=torch.float32))
        )
        self.bias = torch.nn.Parameter(torch.tensor(prior * targets.multi_label, dtype=torch.float32))
        self.log_scale = torch.nn.Parameter(torch.tensor(START_SCALE).log())

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        return functional.normalize(embeddings - self.centre) @ self.coefficients().T + self.bias

    def coefficients(self) -> torch.Tensor:
        return functional.normalize(self.directions, eps=1e-3) * self.log_scale.exp()

    def temperature(self, embeddings: np.ndarray, targets: Targets) -> Temperature:
        with torch.no_grad():
            odds = self(torch.from_numpy(embeddings).to(self.centre.device))
        return Temperature.learn(odds, targets)

    def rescale(self, temperature: Temperature) -> None:
        with torch.no_grad():
            self.log_scale += np.log(temperature.factor)
            self.bias.mul_(temperature.factor).add_(temperature.offset)
