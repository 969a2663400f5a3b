import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve

from hierarchy import InputError, NodeScores, SettingError, Taxonomy
from hierarchy.arrays import label_sets
from hierarchy.ranking_metrics import (
    calibration_error,
    coverage,
    one_error,
    pooled_average_precision,
    ranking_loss,
)
from tests.support import random_taxonomy

METRICS = (one_error, coverage, ranking_loss, pooled_average_precision)


def library_values(marks, scores, weights=None):
    filled = np.nan_to_num(scores, nan=-9)
    best_is_true = marks[np.arange(len(marks)), filled.argmax(axis=1)] & (filled.max(axis=1) > -9)
    return [
        1 - np.average(best_is_true, weights=weights),
        sklearn.coverage_error(marks, filled, sample_weight=weights),
        sklearn.label_ranking_loss(marks, filled, sample_weight=weights),
        sklearn.average_precision_score(marks, filled, average="micro", sample_weight=weights),
    ]


@pytest.mark.parametrize("unscored", [0, 0.5, 0.9, 1])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_scikit_learns_with_ties_and_unscored_nodes(seed, unscored):
    rng = np.random.default_rng(seed)
    taxonomy = random_taxonomy(seed, dag=True)
    labels = [[], taxonomy.nodes, *(rng.choice(taxonomy.nodes, 2).tolist() for _ in range(38))]
    marks = taxonomy.close(taxonomy.encode(labels)).toarray()
    scores = np.where(rng.random(marks.shape) < unscored, np.nan, rng.integers(-3, 4, marks.shape) + marks)
    weights = rng.integers(0, 4, 40) if seed else None
    stored = NodeScores.from_dense(scores)
    for given in (
        (labels, stored, taxonomy),
        (marks, stored.to_sparse()),
        (pd.DataFrame(marks, columns=taxonomy.nodes), scores),
        ([np.flatnonzero(row) for row in marks], scores),
    ):
        values = [metric(*given, sample_weight=weights) for metric in METRICS]
        assert values == pytest.approx(library_values(marks, scores, weights))


def test_close_dense_scores_do_not_tie():
    assert ranking_loss([1], [[1 - 2e-12, 1 - 1e-12]]) == 0


def test_a_label_that_a_flat_taxonomy_lacks_ranks_last():
    values = [metric(["b", "z"], [[0.1, 0.9], [0.6, 0.4]], Taxonomy.flat("ab")) for metric in METRICS]
    marks, scores = np.array([[0, 1, 0], [0, 0, 1]]), np.array([[0.1, 0.9, np.nan], [0.6, 0.4, np.nan]])
    assert values == pytest.approx(library_values(marks, scores))


def test_documents_times_nodes_may_exceed_any_memory():
    documents = np.arange(100_000)
    truth = label_sets(documents, documents, (100_000, 100_000))
    assert [metric(truth, NodeScores.from_sparse(truth)) for metric in METRICS] == [0, 1, 0, 1]


def test_scores_that_do_not_fit_the_labels_are_refused():
    with pytest.raises(InputError, match="pass the taxonomy"):
        one_error(["a"], [[0.1, 0.9]])
    with pytest.raises(InputError, match="2 columns for the taxonomy's 3"):
        one_error(["a"], [[0.1, 0.9]], Taxonomy.flat("abc"))
    with pytest.raises(InputError, match="2 documents and scores for 1"):
        one_error([0, 1], [[0.1, 0.9]])


def test_calibration_error_weighs_the_gaps_of_the_calibration_curve():
    rng = np.random.default_rng(0)
    confidence = np.append(rng.beta(2, 1, 500), [0, 1])
    right = rng.random(502) < 0.6
    accuracy, mean_confidence = calibration_curve(right, confidence, n_bins=5)
    expected = np.average(abs(accuracy - mean_confidence), weights=np.histogram(confidence, 5)[0])
    assert calibration_error(confidence, right, bins=5) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("confidence", "right"), [([1.2], [1]), ([np.nan], [1]), ([0.5], [2]), ([0.5], [1, 0]), ([], [])]
)
def test_calibration_error_refuses_what_is_not_a_probability_and_an_outcome(confidence, right):
    with pytest.raises(InputError):
        calibration_error(confidence, right)


def test_calibration_error_needs_a_bin():
    with pytest.raises(SettingError, match="bins"):
        calibration_error([0.5], [True], bins=0)
