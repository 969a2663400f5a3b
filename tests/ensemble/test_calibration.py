import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression

from ensemble.calibration import BIN_ODDS, Calibrator
from hierarchy import NodeScores, Taxonomy

TREE = Taxonomy.from_paths(["A/x", "A/y", "B"])
RNG = np.random.default_rng(0)
# On the bins' centres, where binning loses nothing.
RAW = expit(RNG.choice(BIN_ODDS[np.abs(BIN_ODDS) < 4], (1500, 4)))
CHANCES = np.where(TREE.levels == 0, expit(logit(RAW) / 2 + 1), expit(2 * logit(RAW) - 1))
TRUTH = RNG.random(RAW.shape) < CHANCES
WEIGHTS, FOLDS, SCORES = RNG.uniform(0.5, 2, 1500), np.arange(1500) % 3, NodeScores.from_dense(RAW)


def learn(method, truth=TRUTH):
    calibrator, crossed = Calibrator.learn(TREE, SCORES, SCORES.labels(truth.ravel()), WEIGHTS, FOLDS, method)
    return calibrator.apply(TREE, SCORES).to_dense(), crossed.to_dense()


def isotonic(rows):
    expected = np.empty_like(RAW)
    for level in (TREE.levels == 0, TREE.levels == 1):
        curve = IsotonicRegression(out_of_bounds="clip")
        curve.fit(logit(RAW[rows][:, level]).ravel(), TRUTH[rows][:, level].ravel(), WEIGHTS[rows].repeat(2))
        expected[:, level] = curve.predict(logit(RAW[:, level]).ravel()).reshape(-1, 2)
    return expected


def test_each_level_equals_isotonic_regression_on_all_folds_and_on_the_others():
    final, crossed = learn("isotonic")
    np.testing.assert_allclose(final, isotonic(FOLDS >= 0), atol=5e-4)
    for fold in range(3):
        np.testing.assert_allclose(crossed[fold == FOLDS], isotonic(fold != FOLDS)[fold == FOLDS], atol=5e-4)


def test_temperature_scaling_recovers_a_planted_line():
    np.testing.assert_allclose(learn("temperature")[0], CHANCES, atol=0.04)


@pytest.mark.parametrize("method", ["isotonic", "temperature"])
def test_a_folds_labels_do_not_touch_its_calibration(method):
    before, after = learn(method)[1], learn(method, TRUTH ^ (FOLDS == 0)[:, None])[1]
    np.testing.assert_array_equal(before[FOLDS == 0], after[FOLDS == 0])
    assert np.abs(before - after)[FOLDS == 1].mean() > 0.05


def test_raw_scores_break_the_ties_of_flat_stretches():
    final = learn("isotonic")[0][:, 0]
    assert (np.diff(final[np.unique(RAW[:, 0], return_index=True)[1]]) > 0).all()
