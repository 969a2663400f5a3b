import numpy as np
import pytest
from scipy import sparse

from hierarchy import NodeScores
from hierarchy.thresholds import best_f1_threshold, favoured_thresholds, label_thresholds, node_thresholds


def f1(truth, said):
    return 2 * (truth & said).sum() / (truth.sum() + said.sum())


@pytest.mark.parametrize("lowest", [0, 0.5, -3])
@pytest.mark.parametrize("share", [0.3, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_no_threshold_gives_a_higher_f1(seed, share, lowest):
    rng = np.random.default_rng(seed)
    truth = rng.random(60) < share
    scores = lowest + (rng.integers(0, 6, 60) + truth * rng.integers(0, 3, 60)) / 16
    # A score of zero is no evidence, so it is never worth a label.
    best = max(f1(truth, scores >= cut) for cut in scores if cut or lowest)
    assert f1(truth, scores >= best_f1_threshold(scores, truth)) == pytest.approx(best)


def test_the_threshold_lies_half_way_and_defaults_to_a_half():
    scores = np.array([0.1, 0.9, 0.3, 0.5])
    assert best_f1_threshold(scores, scores > 0.35) == pytest.approx(0.4)
    assert best_f1_threshold(scores, np.zeros(4, bool)) == 0.5


def test_rare_labels_share_the_pooled_threshold():
    truth = np.arange(40)[:, None] < [30, 10, 2]
    scores = np.where(truth, [0.9, 0.3, 0.9], [0.7, 0.1, 0.1])
    assert label_thresholds(scores, truth) == pytest.approx([0.8, 0.2, 0.2])
    stored = node_thresholds(NodeScores.from_dense(scores), sparse.csr_array(truth))
    assert stored == pytest.approx([0.8, 0.2, 0.2])


def test_small_nodes_get_the_lower_threshold_that_they_need():
    truth = np.arange(400)[:, None] < [300, 2, 2, 0]
    scores = np.where(truth, [0.9, 0.2, 0.2, 0], [0.35, 0.05, 0.05, 0.05])
    thresholds = favoured_thresholds(NodeScores.from_dense(scores), sparse.csr_array(truth))
    assert np.array_equal(scores >= thresholds, truth)


def test_thresholds_come_near_the_best_that_a_search_on_the_labels_finds():
    rng = np.random.default_rng(0)
    chances = 1 / (1 + np.exp(-rng.normal([-1, -4, -3, -6], [4, 3, 1, 2], (40_000, 4))))
    truth = rng.random(chances.shape) < chances
    macro, micro = (
        favoured_thresholds(NodeScores.from_dense(chances), sparse.csr_array(truth), favour)
        for favour in ("macro", "micro")
    )
    cuts = np.arange(0.1, 0.6, 0.01)
    for node in range(4):
        best = max(f1(truth[:, node], chances[:, node] >= cut) for cut in cuts)
        assert f1(truth[:, node], chances[:, node] >= macro[node]) > best - 0.015
    assert f1(truth, chances >= micro) > max(f1(truth, chances >= cut) for cut in cuts) - 0.002
    assert np.ptp(micro) == 0
