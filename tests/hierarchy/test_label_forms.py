import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hierarchy import InputError, Taxonomy, TaxonomyError
from hierarchy.label_forms import closed_label_sets, is_indicator, label_lists

MARKS = np.array([[0, 1, 1], [0, 0, 0], [1, 0, 0]])
TREE = Taxonomy.from_edges([("a", "b"), ("a", "c")])


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["a", "bc"], [["a"], ["bc"]]),
        (np.array(["a", "bc"]), [["a"], ["bc"]]),
        (pd.Series(["a", "bc"], index=[7, 3], dtype="category"), [["a"], ["bc"]]),
        (np.array([1.0, 2.0]), [[1], [2]]),
        ([np.int64(1), 2], [[1], [2]]),
        (np.array([[0], [1]]), [[0], [1]]),
        (pd.DataFrame({"label": [0, 1]}), [[0], [1]]),
        ([[0, 1], [1, 2]], [[0, 1], [1, 2]]),
        ([[0, 1], [1, 0]], [[0, 1], [1, 0]]),
        (np.array([[0, 1], [1, 2]]), [[0, 1], [1, 2]]),
        (pd.Series([["a", "a"], [], {"c", "b"}, "d"]), [["a"], [], ["b", "c"], ["d"]]),
        (np.array([np.array([1, 2]), (3,)], object), [[1, 2], [3]]),
    ],
)
def test_labels_become_lists_of_python_values(y, expected):
    assert not is_indicator(y)
    assert repr(label_lists(y)) == repr(expected)


@pytest.mark.parametrize("form", [np.array, np.bool_, np.float32, pd.DataFrame, sparse.lil_matrix])
def test_an_indicator_matrix_gives_column_positions(form):
    assert is_indicator(form(MARKS))
    assert label_lists(form(MARKS)) == [[1, 2], [], [0]]


def test_a_data_frame_gives_column_names():
    assert label_lists(pd.DataFrame(MARKS, columns=list("xyz"))) == [["y", "z"], [], ["x"]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", None], "document 2 has a missing label"),
        (["a", ""], "document 2 has a missing label"),
        ([["a"], ["b", np.nan]], "document 2 has a missing label"),
        (pd.Series([1, None], dtype="Int64"), "document 2 has a missing label"),
        (pd.DataFrame([[1, 0], [None, 1]], dtype="Int64"), "document 2 has a missing label"),
        ([0.5], "continuous"),
        ([[["a"]]], "text or integers"),
        ("abc", "for each document"),
        (None, "for each document"),
        (MARKS.tolist(), "numpy.array"),
        (sparse.csr_array(MARKS / 2), "only 0 and 1"),
    ],
)
def test_unusable_labels_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        label_lists(y)


def test_every_form_gives_the_same_closed_sets():
    named = pd.DataFrame(MARKS[:, ::-1], columns=list("cba"))
    for y in ([["b", "c"], [], "a"], MARKS, sparse.csr_array(MARKS), pd.DataFrame(MARKS), named):
        (closed,), _ = closed_label_sets([y], TREE)
        assert TREE.decode(closed) == [["a", "b", "c"], [], ["a"]]


def test_an_unnamed_matrix_follows_the_data_frame_beside_it():
    (first, second), _ = closed_label_sets([pd.DataFrame(MARKS, columns=list("cba")), MARKS], TREE)
    assert TREE.decode(first) == TREE.decode(second) == [["a", "b"], [], ["a", "c"]]


def test_a_flat_taxonomy_keeps_its_columns_and_gains_unknown_labels():
    flat = Taxonomy.flat("bcd")
    (listed, marked), extended = closed_label_sets([["a", "b", "d"], MARKS], flat)
    assert extended.nodes == ("b", "c", "d", "a")
    assert extended.decode(listed) == [["a"], ["b"], ["d"]]
    assert extended.decode(marked) == [["c", "d"], [], ["b"]]


def test_labellings_that_do_not_fit_are_refused():
    with pytest.raises(TaxonomyError, match="'z' of document 2"):
        closed_label_sets([["a", "z"]], TREE)
    with pytest.raises(InputError, match="2 columns for 3 nodes"):
        closed_label_sets([MARKS[:, :2]], TREE)
    with pytest.raises(InputError, match="2 columns for 3 nodes"):
        closed_label_sets([MARKS, MARKS[:, :2]], None)
    with pytest.raises(InputError, match="column 'z'"):
        closed_label_sets([pd.DataFrame(MARKS, columns=list("abz"))], TREE)
    with pytest.raises(InputError, match="2 and 1 documents"):
        closed_label_sets([["a", "b"], ["a"]], TREE)
    with pytest.raises(InputError, match="no documents"):
        closed_label_sets([[], []], TREE)
