import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hierarchy import InputError, Taxonomy, TaxonomyError
from hierarchy.labels import LabelFormat
from hierarchy.weights import sample_weights

TREE = Taxonomy.from_paths(["A/x", "A/y", "B"])
CODES = Taxonomy.flat(["0111301", "0111302", "4711"])


def learn(y, taxonomy=None, multi_label=None, inner_nodes=None):
    count = y.shape[0] if sparse.issparse(y) else len(y)
    return LabelFormat.learn(y, np.ones(count), taxonomy, multi_label, inner_nodes)


@pytest.mark.parametrize(
    ("y", "taxonomy", "classes"),
    [
        (["b", "a", "NA"], None, ["NA", "a", "b"]),
        (["1", "01"], None, ["01", "1"]),
        ([11, 3, -2], None, [-2, 3, 11]),
        (np.array([True, False]), None, [False, True]),
        (np.array([2.0, 10.0]), None, [2.0, 10.0]),
        (pd.Series(["b", "a"], index=[7, 3], dtype="category"), None, ["a", "b"]),
        (pd.Series([11, 3], dtype="Int64"), None, [3, 11]),
        ([111301, 4711], CODES, [4711, 111301, 111302]),
        (["A/x", "A"], TREE, ["A", "A/x", "A/y", "B"]),
    ],
)
def test_single_labels_come_back_as_they_were_given(y, taxonomy, classes):
    label_format, labels = learn(y, taxonomy)
    assert repr(label_format.classes.tolist()) == repr(classes)
    assert label_format.answers(labels).tolist() == list(y)
    again, unknown = label_format.encode(y, len(y))
    assert (again != labels).nnz == 0
    assert not unknown.any()


def test_lists_come_back_most_specific():
    label_format, labels = learn([["A", "A/x", "B"], ("A/y",), set()], TREE)
    assert label_format.answers(labels) == [["A/x", "B"], ["A/y"], []]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame])
def test_an_indicator_matrix_comes_back_with_ancestors(form):
    label_format, labels = learn(form(np.array([[0, 1, 1, 0], [1, 0, 0, 1]])), TREE)
    assert TREE.decode(labels) == [["B", "A/x"], ["A/y"]]
    assert sparse.csr_array(label_format.answers(labels)).toarray().tolist() == [[1, 1, 1, 0], [1, 0, 0, 1]]


def test_more_than_ten_indicator_columns_keep_their_order():
    y = np.eye(12, dtype=int)
    label_format, labels = learn(y)
    np.testing.assert_array_equal(label_format.answers(labels), y)


def test_later_indicator_columns_are_read_by_name_where_they_have_one():
    y = pd.DataFrame({"b": [1, 0], "a": [1, 1]})
    label_format, _ = learn(y)
    for later in (y, y[["a", "b"]], y.to_numpy()):
        assert list(map(sorted, label_format.node_ids(later))) == [["a", "b"], ["a"]]
    with pytest.raises(InputError, match="3 columns, where fit had 2"):
        label_format.node_ids(np.eye(3))


def test_later_labels_may_be_respelled_or_new_in_a_flat_taxonomy():
    label_format, _ = learn(["0111301", "4711"], CODES)
    labels, unknown = label_format.encode(["0111-3/02", 111301, "9999"], 3)
    assert CODES.decode(labels) == [["0111302"], ["0111301"], []]
    assert unknown.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("y", "settings", "error", "words"),
    [
        (["A/x", "B", "A/z"], {"taxonomy": TREE}, TaxonomyError, "document 3: label 'A/z'"),
        (["a", "b"], {"taxonomy": "tree.tsv"}, TaxonomyError, "Taxonomy.read"),
        (np.eye(3), {"taxonomy": TREE}, InputError, "3 columns for 4 nodes"),
        ([[], []], {}, InputError, "no document has a label"),
        (["a"], {}, InputError, "only 1 sample"),
        (["a", "a"], {}, InputError, r"same label \('a'\)"),
        (
            ["p", "q"],
            {"taxonomy": Taxonomy.from_edges(["pa", "qb"]), "inner_nodes": False},
            InputError,
            "inner node",
        ),
    ],
)
def test_labels_that_cannot_be_learned_are_refused(y, settings, error, words):
    with pytest.raises(error, match=words):
        learn(y, **settings)


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan], [[1], [1]]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="weight"):
        sample_weights(weights, 2)
