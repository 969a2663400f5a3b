import numpy as np

from detector import Votes, majority_wrong, majority_wrong_by_level, wrong_answers, wrong_models
from hierarchy import NodeScores, Task, Taxonomy

TREE = Taxonomy.from_paths(["A/x", "A/y", "B/z", "C"])


def votes_for(multi_label, *answers):
    scores = {str(at): NodeScores.from_sparse(TREE.close(TREE.encode(own))) for at, own in enumerate(answers)}
    return Votes(Task(TREE, multi_label, TREE.is_leaf), scores)


def test_a_document_is_difficult_when_more_than_half_are_wrong():
    x, y, z, c = ["A/x"], ["A/y"], ["B/z"], ["C"]
    votes = votes_for(False, [x, x, x, c], [x, y, z, z], [y, y, z, z], [z, y, z, z])
    labels = TREE.encode([x, x, x, c])
    assert wrong_models(votes, labels).sum(axis=1).tolist() == [2, 3, 3, 3]
    assert majority_wrong(votes, labels).tolist() == [False, True, True, True]
    assert majority_wrong_by_level(votes, labels).tolist() == [[0, 0], [0, 1], [1, 1], [1, 0]]


def test_on_label_sets_a_model_is_wrong_below_an_f1_of_one_half():
    # The F1 of the first answer is 1/2, and that of the second 2/5.
    votes = votes_for(True, [["A/y"], ["A/y", "C"]])
    assert wrong_models(votes, TREE.encode([["A/x"]] * 2)).tolist() == [[False], [True]]


def test_an_answer_is_right_when_equal_unless_the_rule_is_loosened():
    labels, answers = TREE.encode([["A/x"]] * 3), TREE.encode([["A/x"], ["A/x", "C"], ["A/y"]])
    assert wrong_answers(TREE, labels, answers).tolist() == [False, True, True]
    assert wrong_answers(TREE, labels, answers, 0.8).tolist() == [False, False, True]


def test_probability_columns_follow_the_given_classes():
    votes = Votes.from_probabilities({"only": np.eye(3)}, [2, 10, 1])
    assert votes.task.taxonomy.decode(votes.answers[0]) == [["2"], ["10"], ["1"]]
