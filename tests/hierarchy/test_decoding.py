from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from hierarchy import NodeScores, Task, Taxonomy
from hierarchy.decoding import Decoder, label_probabilities, make_consistent, sum_upward
from tests.support import assert_no_child_above_parent, lineage, random_taxonomy


def random_task(seed, multi_label, dag=False, allows_empty=False):
    taxonomy, rng = random_taxonomy(seed, 9, dag), np.random.default_rng(seed)
    return Task(taxonomy, multi_label, taxonomy.is_leaf | (rng.random(9) < 0.4), allows_empty), rng


@pytest.mark.parametrize("allows_empty", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_label_sets_on_a_tree_are_the_best_of_all_possible(seed, allows_empty):
    task, rng = random_task(seed, True, allows_empty=allows_empty)
    taxonomy = task.taxonomy
    scores, thresholds = rng.random((40, 9)) ** 2, rng.uniform(0.2, 0.7, 9).astype(np.float32)
    ends = np.array(taxonomy.nodes)[task.assignable].tolist()
    possible = [own for size in range(not allows_empty, len(ends) + 1) for own in combinations(ends, size)]
    closed = taxonomy.close(taxonomy.encode(possible)).toarray()
    answers = Decoder(task, thresholds).decode(NodeScores.from_dense(scores))
    best = closed[((scores - thresholds) @ closed.T).argmax(axis=1)]
    np.testing.assert_array_equal(taxonomy.close(answers).toarray(), best)


@pytest.mark.parametrize("seed", range(4))
def test_label_sets_in_a_dag_are_most_specific_assignable_and_not_empty(seed):
    task, rng = random_task(seed, True, dag=True)
    taxonomy = task.taxonomy
    answers = Decoder.at(task).decode(make_consistent(taxonomy, NodeScores.from_dense(rng.random((40, 9)))))
    assert task.assignable[answers.indices].all()
    for answer in taxonomy.decode(answers):
        assert answer
        assert all(lineage(taxonomy, node) & set(answer) == {node} for node in answer)


@pytest.mark.parametrize("dag", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_one_label_is_the_most_probable_by_itself(seed, dag):
    task, rng = random_task(seed, False, dag)
    taxonomy, exclusive = task.taxonomy, np.full((40, 9), np.nan)
    exclusive[:, task.assignable] = rng.dirichlet(np.ones(task.assignable.sum()), 40)
    summed = sum_upward(taxonomy, NodeScores.from_dense(exclusive))
    below = [[node in lineage(taxonomy, other) for node in taxonomy.nodes] for other in taxonomy.nodes]
    np.testing.assert_allclose(summed.to_dense(), np.nan_to_num(exclusive) @ below, atol=1e-6)
    np.testing.assert_allclose(label_probabilities(task, summed).to_dense(np.nan), exclusive, atol=1e-6)
    np.testing.assert_array_equal(Decoder.at(task).decode(summed).indices, np.nanargmax(exclusive, axis=1))


@pytest.mark.parametrize("dag", [False, True])
def test_consistent_scores_lie_between_capping_children_and_raising_parents(dag):
    taxonomy, scores = random_taxonomy(0, 25, dag), np.random.default_rng(0).random((30, 25))
    above = np.array([[up in lineage(taxonomy, node) for up in taxonomy.nodes] for node in taxonomy.nodes])
    expected = [
        (scores[:, above[at]].min(axis=1) + scores[:, above[:, at]].max(axis=1)) / 2 for at in range(25)
    ]
    found = make_consistent(taxonomy, NodeScores.from_dense(scores)).to_dense()
    np.testing.assert_allclose(found, np.transpose(expected), atol=1e-6)
    assert_no_child_above_parent(taxonomy, found)


def test_max_labels_keeps_the_most_probable():
    taxonomy = Taxonomy.flat("abcd")
    decoder = replace(Decoder.at(Task(taxonomy, True, taxonomy.is_leaf)), max_labels=2)
    scores = NodeScores.from_dense(np.array([[0.6, 0.9, 0.1, 0.7], [0.1, 0.2, 0.8, 0.1]]))
    assert taxonomy.decode(decoder.decode(scores)) == [["b", "d"], ["c"]]


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_document_without_scores_still_gets_an_answer(multi_label):
    taxonomy = Taxonomy.from_paths(["A/x", "A/y"])
    decoder = Decoder.at(Task(taxonomy, multi_label, taxonomy.is_leaf))
    assert taxonomy.decode(decoder.decode(NodeScores.from_dense(np.full((1, 3), np.nan)))) == [["A/x"]]
