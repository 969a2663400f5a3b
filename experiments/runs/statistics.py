"""Intervals and paired tests, over folds or, for one split, over resampled documents."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

N_RESAMPLES = 200


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% interval."""

    mean: float
    margin: float


@dataclass(frozen=True, eq=False)
class Sampling:
    """How to measure a score repeatedly. `folds` and `groups` cover the tested documents.

    `test_ratio` is the size of a test set over that of its training set.
    """

    folds: np.ndarray
    groups: np.ndarray
    test_ratio: float
    seed: int

    @property
    def has_folds(self) -> bool:
        return bool((self.folds != self.folds[0]).any())

    def samples(self) -> Iterator[np.ndarray]:
        """The rows of each fold; or all rows, and then bootstrap samples that draw groups whole."""
        if self.has_folds:
            yield from (np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds))
            return
        rows, rng = np.arange(len(self.folds)), np.random.default_rng(self.seed)
        distinct, groups = np.unique(self.groups, return_inverse=True)
        yield rows
        for _ in range(N_RESAMPLES):
            draws = np.bincount(rng.integers(len(distinct), size=len(distinct)), minlength=len(distinct))
            yield np.repeat(rows, draws[groups])

    def estimate(self, values: np.ndarray) -> Estimate:
        """From one value for each of `samples`, NaN where it had no documents."""
        mean, error, freedom = self._moments(values)
        return Estimate(mean, float(error * stats.t.ppf(0.975, freedom)))

    def p_value(self, differences: np.ndarray) -> float:
        """Two-sided, for two systems' differences on the same samples."""
        mean, error, freedom = self._moments(differences)
        return float(mean == 0 if error == 0 else 2 * stats.t.sf(abs(mean) / error, freedom))

    def _moments(self, values: np.ndarray) -> tuple[float, float, int]:
        """The estimate, its standard error, and the degrees of freedom."""
        known = values[~np.isnan(values)]
        if len(known) < 3 - self.has_folds:
            return float(known[0]) if len(known) else np.nan, np.nan, 1
        if not self.has_folds:
            return float(known[0]), float(known[1:].std(ddof=1)), len(known) - 2
        # Nadeau and Bengio (2003): folds share training documents, so their scores vary too little.
        variance = known.var(ddof=1) * (1 / len(known) + self.test_ratio)
        return float(known.mean()), float(np.sqrt(variance)), len(known) - 1


def holm(p_values: Sequence[float]) -> np.ndarray:
    """The p-values, adjusted so that the chance of any false finding among them stays at the level."""
    order = np.argsort(p_values)
    steps = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(steps), 1)[np.argsort(order)]
