"""A cut on confidence whose error rate holds, by fixed-sequence testing (Angelopoulos et al.)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from hierarchy.storable import storable

CONFIDENCE = 0.9
N_CUTS = 200


@dataclass(frozen=True)
class ErrorBound:
    """Answers with a confidence of at least `cut` pass without review; `answered` of the held-out did."""

    max_error: float
    cut: float
    held_out: int
    answered: int
    wrong: int
    reason: str = ""

    def __str__(self) -> str:
        if self.reason:
            return f"every answer is flagged for review: {self.reason}"
        return (
            f"answers without the review flag are wrong at most {100 * self.max_error:g}% of the time, with "
            f"{CONFIDENCE:.0%} confidence: {self.answered:,} of {self.held_out:,} held-out documents were "
            f"answered ({self.answered / self.held_out:.1%}), {self.wrong:,} of them wrongly"
        )


@storable("error_curve")
@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """For each cut, from strict to loose, the documents at or above it and the wrong ones among them."""

    cuts: np.ndarray
    answered: np.ndarray
    wrong: np.ndarray
    total: int

    @classmethod
    def of(cls, confidence: np.ndarray, wrong: np.ndarray, cuts: np.ndarray | None = None) -> ErrorCurve:
        """Without `cuts`, at equal steps in the share answered, down to answering all."""
        if cuts is None:
            steps = np.quantile(confidence, np.linspace(0, 1, N_CUTS + 1)[1:-1])
            cuts = np.unique(np.append(steps, 0))[::-1].astype(np.float32)
        order = np.argsort(-confidence, kind="stable")
        answered = np.searchsorted(-confidence[order], -cuts, side="right")
        return cls(cuts, answered, np.append(0, np.cumsum(wrong[order]))[answered], len(confidence))


def bound_error(expected: ErrorCurve, held_out: ErrorCurve, max_error: float) -> ErrorBound:
    """The loosest cut that passes an exact binomial test, as did all before it.

    The sequence starts where the training documents' `expected` curve makes a pass likeliest: stricter
    cuts answer too few documents to prove anything. No held-out label has a say in that order, so stopping
    at the first failure keeps the chance of a false pass within 1 - CONFIDENCE.
    """

    def refusal(reason: str) -> ErrorBound:
        return ErrorBound(max_error, math.inf, held_out.total, 0, 0, reason)

    needed = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - max_error))
    if held_out.total < needed:
        return refusal(
            f"showing an error rate of {100 * max_error:g}% takes at least {needed:,} held-out documents, "
            f"and there are {held_out.total:,}"
        )
    counts = np.round(expected.answered / expected.total * held_out.total)
    rates = (expected.wrong + 0.5) / (expected.answered + 1)
    most_wrong = binom.ppf(1 - CONFIDENCE, counts, max_error) - 1
    start = int(np.argmax(binom.logcdf(most_wrong, counts, rates)))
    passes = binom.cdf(held_out.wrong, held_out.answered, max_error) <= 1 - CONFIDENCE
    if not passes[start]:
        return refusal(
            f"of the {held_out.answered[start]:,} surest held-out answers {held_out.wrong[start]:,} are "
            f"wrong, which does not show an error rate of {100 * max_error:g}%; allow more errors, or add "
            "training data"
        )
    last = start + int(np.argmin(np.append(passes[start:], False))) - 1
    return ErrorBound(
        max_error,
        float(held_out.cuts[last]),
        held_out.total,
        int(held_out.answered[last]),
        int(held_out.wrong[last]),
    )
