import numpy as np
import pytest
from scipy import stats

from experiments.runs.statistics import Sampling, holm

GAPS = np.array([1.2, 0.4, -0.3, 0.9, 1.6])


def over_folds(test_ratio):
    return Sampling(np.arange(5), np.arange(5), test_ratio, 0)


def test_without_overlap_the_test_and_the_interval_are_students():
    expected = stats.ttest_1samp(GAPS, 0)
    mean, margin = over_folds(0).estimate(GAPS)
    assert over_folds(0).p_value(GAPS) == pytest.approx(expected.pvalue)
    assert (mean - margin, mean + margin) == pytest.approx(tuple(expected.confidence_interval()))


def test_five_overlapping_folds_shrink_t_by_a_third():
    # (1/5 + 1/4) / (1/5) is 1.5 squared.
    t = stats.ttest_1samp(GAPS, 0).statistic / 1.5
    assert over_folds(1 / 4).p_value(GAPS) == pytest.approx(2 * stats.t.sf(t, 4))


def test_equal_systems_and_folds_without_documents():
    assert over_folds(0.25).p_value(np.zeros(5)) == 1
    assert over_folds(0.25).estimate(np.array([1, np.nan, 3, np.nan, np.nan])).mean == 2
    assert np.isnan(over_folds(0.25).estimate(np.array([1, *[np.nan] * 4])).margin)


@pytest.mark.parametrize("copies", [1, 4])
def test_the_bootstrap_gives_the_binomial_interval_however_often_documents_repeat(copies):
    right = np.repeat(np.arange(400) < 300, copies)
    sampling = Sampling(np.zeros(len(right)), np.repeat(np.arange(400), copies), 0.5, 0)
    mean, margin = sampling.estimate(np.array([right[rows].mean() for rows in sampling.samples()]))
    assert mean == 0.75
    assert margin == pytest.approx(1.96 * np.sqrt(0.75 * 0.25 / 400), rel=0.12)


def test_holm_on_a_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
