"""Calibration of one model's scores, pooled by level since most nodes are too small for their own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression, minimize
from scipy.special import expit

from hierarchy import LabelSets, NodeScores, Taxonomy
from hierarchy.arrays import entry_rows, logit
from hierarchy.storable import storable

# Scores are counted in narrow bins of log odds, so that a fold is left out by subtracting its counts.
BINS_PER_UNIT = 16
ODDS_LIMIT = 14
N_BINS = 2 * ODDS_LIMIT * BINS_PER_UNIT
BIN_ODDS = (np.arange(N_BINS) + 0.5) / BINS_PER_UNIT - ODDS_LIMIT

# Isotonic regression has flat stretches; this much of the raw score breaks their ties.
TIE_BREAK = 2e-4


@storable("calibrator")
@dataclass(frozen=True, eq=False)
class Calibrator:
    """`table` holds a probability for each level and bin."""

    table: np.ndarray

    @classmethod
    def learn(
        cls,
        taxonomy: Taxonomy,
        scores: NodeScores,
        truth: LabelSets,
        weights: np.ndarray,
        folds: np.ndarray,
        method: str,
    ) -> tuple[Calibrator, NodeScores]:
        """The calibrator of all folds, and the scores with each fold calibrated by the others.

        `truth` is closed under ancestors.
        """
        shape = (folds.max() + 1, taxonomy.depth, N_BINS)
        # `scores.rows` would stay in memory for as long as the scores do.
        odds, rows = logit(scores.values), entry_rows(scores.indptr)
        cells = np.ravel_multi_index((folds[rows], taxonomy.levels[scores.nodes], _bins(odds)), shape)
        entry_weights = weights[rows]
        totals = np.bincount(cells, entry_weights, np.prod(shape)).reshape(shape)
        hits = np.bincount(cells, entry_weights * scores.among(truth), np.prod(shape)).reshape(shape)

        def table(used: np.ndarray) -> np.ndarray:
            curve = _isotonic if method == "isotonic" else _temperature
            levels = zip(hits[used].sum(axis=0), totals[used].sum(axis=0), strict=True)
            return np.array(
                [curve(*level) if level[1].any() else expit(BIN_ODDS) for level in levels], np.float32
            )

        every_fold = np.arange(shape[0])
        crossed = np.array([table(every_fold != fold) for fold in every_fold]).ravel()[cells]
        return cls(table(every_fold)), scores.with_values(_break_ties(crossed, odds))

    def apply(self, taxonomy: Taxonomy, scores: NodeScores) -> NodeScores:
        odds = logit(scores.values)
        return scores.with_values(_break_ties(self.table[taxonomy.levels[scores.nodes], _bins(odds)], odds))


def _bins(odds: np.ndarray) -> np.ndarray:
    return ((odds + ODDS_LIMIT) * BINS_PER_UNIT).astype(np.int32)


def _break_ties(probabilities: np.ndarray, odds: np.ndarray) -> np.ndarray:
    return probabilities * (1 - TIE_BREAK) + TIE_BREAK * (odds + ODDS_LIMIT) / (2 * ODDS_LIMIT)


def _isotonic(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    used = totals > 0
    fitted = isotonic_regression(hits[used] / totals[used], weights=totals[used]).x
    return np.interp(BIN_ODDS, BIN_ODDS[used], fitted)


def _temperature(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Divide the log odds by a temperature. One-against-the-rest scores also need an offset."""

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = line[0] * BIN_ODDS + line[1]
        errors = totals * expit(odds) - hits
        # The slight pull towards leaving scores as they are keeps separable data finite.
        pull = line - (1, 0)
        value = totals @ np.logaddexp(0, odds) - hits @ odds + 0.05 * pull @ pull
        return float(value), np.array([errors @ BIN_ODDS, errors.sum()]) + 0.1 * pull

    slope, offset = minimize(loss, np.array([1.0, 0.0]), jac=True, bounds=[(1e-3, None), (None, None)]).x
    return expit(slope * BIN_ODDS + offset)
