"""What the whole pipeline says of some documents."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ensemble.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Outcome:
    """The final verdict, and for each document its confidence, difficulty and route."""

    verdict: Verdict
    confidence: np.ndarray
    difficulty: np.ndarray
    routed: np.ndarray

    def __getitem__(self, documents: np.ndarray) -> Outcome:
        return Outcome(**{name: part[documents] for name, part in vars(self).items()})

    @classmethod
    def concatenate(cls, parts: list[Outcome]) -> Outcome:
        if len(parts) == 1:
            return parts[0]
        fields = zip(*((part.confidence, part.difficulty, part.routed) for part in parts), strict=True)
        return cls(Verdict.concatenate([part.verdict for part in parts]), *map(np.concatenate, fields))
