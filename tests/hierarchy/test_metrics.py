from dataclasses import astuple

import numpy as np
import pytest
from hiclass import metrics as hiclass
from sklearn import metrics as sklearn

from hierarchy import SettingError, Taxonomy
from hierarchy.metrics import (
    document_f1,
    h_loss,
    hamming_loss,
    hierarchical_scores,
    node_counts,
    scores_by_level,
)
from tests.support import lineage, random_taxonomy


def random_labels(taxonomy, rng, count=25):
    return [rng.choice(taxonomy.nodes, rng.integers(3)).tolist() for _ in range(count)]


def closed_marks(taxonomy, labels):
    closed = [set().union(*(lineage(taxonomy, label) for label in row)) for row in labels]
    return np.array([[node in row for node in taxonomy.nodes] for row in closed])


@pytest.fixture(params=range(6))
def case(request):
    rng = np.random.default_rng(request.param)
    taxonomy = random_taxonomy(request.param, size=30, dag=request.param % 2)
    truth = random_labels(taxonomy, rng)
    predicted = truth[:8] + random_labels(taxonomy, rng)[8:]
    return taxonomy, truth, predicted, rng.integers(0, 4, 25) if request.param > 2 else None


def library_scores(true, said, weights):
    # scikit-learn needs two columns to see a matrix, and an empty one changes nothing.
    true, said = (np.pad(marks, [(0, 0), (0, 1)]) for marks in (true, said))
    options = {"sample_weight": weights, "zero_division": 0}
    micro = sklearn.precision_recall_fscore_support(true, said, average="micro", **options)[:3]
    *by_node, support = sklearn.precision_recall_fscore_support(true, said, **options)
    macro = [values[support > 0].mean() if support.any() else 0 for values in by_node]
    return (*micro, *macro, sklearn.accuracy_score(true, said, sample_weight=weights))


def test_the_dissertations_worked_example():
    taxonomy = Taxonomy.from_edges(["BD", "DF", "DG", "CE", "EI"])
    scores = hierarchical_scores([["F", "I"]], [["C", "G"]], taxonomy)
    assert (scores.micro_precision, scores.micro_recall, scores.micro_f1) == (0.75, 0.5, 0.6)


def test_scores_equal_scikit_learns_on_closed_sets(case):
    taxonomy, truth, predicted, weights = case
    true, said = closed_marks(taxonomy, truth), closed_marks(taxonomy, predicted)
    for given in ((truth, predicted), (taxonomy.encode(truth), predicted), (true, said)):
        scores = hierarchical_scores(*given, taxonomy, sample_weight=weights)
        assert astuple(scores) == pytest.approx(library_scores(true, said, weights))
    assert hamming_loss(truth, predicted, taxonomy, sample_weight=weights) == pytest.approx(
        sklearn.hamming_loss(true, said, sample_weight=weights)
    )


def test_each_level_is_scored_on_its_own_nodes(case):
    taxonomy, truth, predicted, weights = case
    true, said = closed_marks(taxonomy, truth), closed_marks(taxonomy, predicted)
    levels = scores_by_level(truth, predicted, taxonomy, sample_weight=weights)
    assert len(levels) == taxonomy.depth
    for level, scores in enumerate(levels):
        columns = taxonomy.levels == level
        assert astuple(scores) == pytest.approx(library_scores(true[:, columns], said[:, columns], weights))
        assert scores == hierarchical_scores(truth, predicted, taxonomy, level=level, sample_weight=weights)


def test_document_f1_and_node_counts(case):
    taxonomy, truth, predicted, _ = case
    true, said = closed_marks(taxonomy, truth), closed_marks(taxonomy, predicted)
    f1 = document_f1(truth, predicted, taxonomy)
    assert f1 == pytest.approx(sklearn.f1_score(true.T, said.T, average=None, zero_division=1))
    assert np.array_equal(f1 == 1, (true == said).all(axis=1))
    counts = node_counts(truth, predicted, taxonomy)
    expected = [marks.sum(axis=0) for marks in (true, said, true & said)]
    assert np.array_equal([counts.true, counts.predicted, counts.hits], expected)


def test_h_loss_counts_only_the_first_error_on_a_path(case):
    taxonomy, truth, predicted, weights = case
    errors = closed_marks(taxonomy, truth) != closed_marks(taxonomy, predicted)
    wrong = [set(np.array(taxonomy.nodes)[row]) for row in errors]
    first = [sum(lineage(taxonomy, node) & nodes == {node} for node in nodes) for nodes in wrong]
    loss = h_loss(truth, predicted, taxonomy, sample_weight=weights)
    assert loss == pytest.approx(np.average(first, weights=weights))


def test_micro_scores_equal_hiclasss():
    taxonomy = random_taxonomy(0, size=30)
    labels = np.random.default_rng(0).choice(taxonomy.nodes, (2, 60))

    def path(node):
        return (sorted(lineage(taxonomy, node), key=taxonomy.index.get) + [""] * 30)[: taxonomy.depth]

    paths = [np.array([path(node) for node in nodes]) for nodes in labels]
    expected = [metric(*paths) for metric in (hiclass.precision, hiclass.recall, hiclass.f1)]
    assert astuple(hierarchical_scores(*labels, taxonomy))[:3] == pytest.approx(expected)


def test_flat_labels_match_by_text_and_unknown_ones_are_missed():
    for taxonomy in (None, Taxonomy.flat([1, 2])):
        scores = hierarchical_scores(np.array([1, 2, 3, 3]), ["1", "2", "2", "2"], taxonomy)
        assert (scores.micro_f1, scores.macro_f1, scores.exact_match) == (0.5, 0.5, 0.5)


def test_a_level_that_does_not_exist_is_refused():
    with pytest.raises(SettingError, match="level"):
        hierarchical_scores(["a"], ["a"], level=1)
