import pytest

from hierarchy import Task, Taxonomy

TREE = Taxonomy.from_edges(["ac", "ad", "be"])


def infer(labels, **told):
    return Task.infer(TREE, TREE.encode(labels), **told)


@pytest.mark.parametrize(("several", "expected"), [(0, False), (2, False), (3, True)])
def test_a_task_is_multi_label_above_two_percent(several, expected):
    labels = [["c", "e"]] * several + [["d"]] * (100 - several)
    assert infer(labels).multi_label is expected
    assert infer(labels, multi_label=not expected).multi_label is not expected


@pytest.mark.parametrize(
    ("label", "told", "assignable"),
    [("c", None, "cde"), ("a", None, "acde"), ("a", False, "cde"), ("c", True, "abcde")],
)
def test_answers_stop_at_leaves_and_where_documents_do(label, told, assignable):
    task = infer([[label]], inner_nodes=told)
    assert task.assignable.tolist() == [node in assignable for node in TREE.nodes]
    assert task.inner_nodes == (assignable != "cde")
    assert TREE.is_leaf.tolist() == [False, False, True, True, True]


def test_empty_answers_need_a_multi_label_task_with_unlabelled_documents():
    assert infer([["c"], []]).allows_empty
    assert not infer([["c"], []], multi_label=False).allows_empty
    assert not infer([["c"], ["d", "e"]]).allows_empty
