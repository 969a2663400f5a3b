"""The contract between the ensemble and its base models."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from base_models.learners.learner import Scorer
from hierarchy import LabelSets, Task
from hierarchy.settings import check_choice

VIEWS = ("words", "grams", "embedding", "joint", "text", "input")
ENCODER_VIEWS = ("embedding", "joint")


@dataclass(frozen=True, eq=False)
class Examples:
    """Training rows: documents and, where `is_name` is set, nodes' names and descriptions.

    `X` is the member's view of them, and `labels` their most specific labels.
    """

    task: Task
    X: Any
    labels: LabelSets
    weights: np.ndarray
    is_name: np.ndarray
    seed: int = 0

    def __getitem__(self, rows: np.ndarray) -> Examples:
        return replace(
            self,
            X=self.X[rows],
            labels=self.labels[rows],
            weights=self.weights[rows],
            is_name=self.is_name[rows],
        )


class Member(BaseEstimator, ABC):
    """A base model of the stack.

    view: the input that it reads. "words" and "grams" are the shared term matrices, or the caller's
        feature matrix, scaled; "embedding" is the frozen encoder's; "joint" sets that beside "grams";
        "text" is an array of the texts; "input" is the caller's own matrix, or else "words".
    learns_from: "documents", "names" (the taxonomy's names and descriptions) or "both".
    deferred: at prediction time, run only on the documents that are routed to the specialist.
    calibration: "isotonic" or "temperature".
    """

    view: str = "words"
    learns_from: str = "documents"
    deferred: bool = False
    calibration: str = "isotonic"

    # A member that spreads over the cores by itself is trained one fold at a time.
    uses_all_cores = False

    @abstractmethod
    def learn(self, examples: Examples) -> Scorer:
        """A scorer of every node, in taxonomy order. It must leave `self` unchanged."""

    def check_settings(self) -> None:
        """Refuse, before any training, what would fail in it. Subclasses add their own checks to these."""
        check_choice("view", self.view, VIEWS)
        check_choice("learns_from", self.learns_from, ("documents", "names", "both"))
        check_choice("calibration", self.calibration, ("isotonic", "temperature"))

    @property
    def reads_encoder(self) -> bool:
        return self.view in ENCODER_VIEWS

    @property
    def is_neural(self) -> bool:
        return self.uses_all_cores or self.reads_encoder

    @property
    def needs_text(self) -> bool:
        return self.reads_encoder or self.view == "text" or self.learns_from == "names"
