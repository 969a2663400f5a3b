import numpy as np

from experiments.runs.baselines import majority_vote
from hierarchy import NodeScores, Task, Taxonomy

TAXONOMY = Taxonomy.from_edges([("a", "a1"), ("a", "a2"), (None, "b")])


def vote(multi_label, *models):
    answers = {str(at): TAXONOMY.encode(own) for at, own in enumerate(models)}
    chances = np.array([[{"a": 0.4, "a1": 0.3, "a2": 0.1, "b": 0.6}[node] for node in TAXONOMY.nodes]] * 2)
    calibrated = dict.fromkeys(answers, NodeScores.from_dense(chances))
    return TAXONOMY.decode(majority_vote(Task(TAXONOMY, multi_label, TAXONOMY.is_leaf), answers, calibrated))


def test_most_votes_win_and_probability_only_breaks_ties():
    assert vote(False, [["a2"], ["a1"]], [["a2"], ["a2"]], [["b"], ["b"]]) == [["a2"], ["b"]]


def test_label_sets_keep_the_nodes_that_most_models_assign():
    assert vote(True, [["a1", "b"], ["a1"]], [["a1"], ["a2"]], [["b"], ["b"]]) == [["b", "a1"], ["a"]]
