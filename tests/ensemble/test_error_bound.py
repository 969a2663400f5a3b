import numpy as np
import pytest
from scipy.stats import binom

from ensemble.error_bound import CONFIDENCE, ErrorCurve, bound_error

N_RUNS = 300


def simulate(error_at, rate, n_held_out, trained_error_at=None):
    """Each run's true error rate and share answered, where confidence is uniform on [0, 1]."""
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 2001)

    def curve(count, error_at, cuts=None):
        confidence = rng.random(count)
        return ErrorCurve.of(confidence, rng.random(count) < error_at(confidence), cuts)

    for _ in range(N_RUNS):
        expected = curve(2000, trained_error_at or error_at)
        answered = grid[grid >= bound_error(expected, curve(n_held_out, error_at, expected.cuts), rate).cut]
        yield (error_at(answered).mean() if len(answered) else 0), len(answered) / len(grid)


@pytest.mark.parametrize(
    ("error_at", "trained_error_at"),
    [
        (lambda confidence: 0.4 * (1 - confidence), None),
        (lambda confidence: 0.101 + 0 * confidence, None),
        (lambda confidence: 0.08 + 0.1 * confidence, lambda confidence: 0.2 * (1 - confidence)),
    ],
    ids=["informative", "just above the rate at every cut", "misleading training curve"],
)
def test_the_bound_is_broken_no_more_often_than_its_confidence_allows(error_at, trained_error_at):
    errors, _ = np.transpose(list(simulate(error_at, 0.1, 600, trained_error_at)))
    assert np.sum(errors > 0.1) <= binom.ppf(0.99, N_RUNS, 1 - CONFIDENCE)


def test_the_bound_answers_nearly_as_much_as_the_rate_permits():
    # The error among the surest share s is 0.2 * s, so a rate of 0.1 permits one half.
    _, shares = np.transpose(list(simulate(lambda confidence: 0.4 * (1 - confidence), 0.1, 2000)))
    assert np.mean(shares > 0) > 0.95
    assert 0.4 < np.median(shares) < 0.5


def test_a_curve_counts_the_answers_at_or_above_each_cut():
    confidence, wrong = np.array([0.25, 1, 0.5, 0.5, -1]), np.array([1, 0, 1, 0, 1], bool)
    curve = ErrorCurve.of(confidence, wrong, np.array([0.75, 0.5, 0]))
    assert (curve.answered.tolist(), curve.wrong.tolist(), curve.total) == ([1, 3, 4], [0, 1, 2], 5)


@pytest.mark.parametrize(
    ("count", "n_wrong", "words"),
    [(21, 0, "at least 22 held-out documents"), (22, 1, "does not show"), (22, 0, "22 of 22 held-out")],
)
def test_a_rate_of_a_tenth_takes_twenty_two_right_answers(count, n_wrong, words):
    # 0.9 ** 22 is the first power below 0.1.
    expected = ErrorCurve.of(np.ones(100), np.zeros(100, bool))
    bound = bound_error(
        expected, ErrorCurve.of(np.ones(count), np.arange(count) < n_wrong, expected.cuts), 0.1
    )
    assert words in str(bound)
    assert np.isinf(bound.cut) == bool(bound.reason) == (bound.answered == 0)
