from itertools import pairwise

import numpy as np
import pytest

from hierarchy import Taxonomy, TaxonomyError
from hierarchy.taxonomy import MAX_DEPTH, path_id
from tests.support import lineage, random_taxonomy


def named_edges(taxonomy):
    return {(taxonomy.nodes[up], taxonomy.nodes[down]) for up, down in zip(*taxonomy.edges, strict=True)}


def test_nodes_are_ordered_by_longest_path_and_then_by_id():
    edges = [("z", "m"), ("m", "a"), ("z", "a"), (None, "y"), ("", 7)]
    taxonomy = Taxonomy.from_edges(edges, names={7: "Seven"}, descriptions={"a": "First"})
    assert taxonomy.nodes == ("7", "y", "z", "m", "a")
    assert (taxonomy.levels.tolist(), taxonomy.depth) == ([0, 0, 0, 1, 2], 3)
    assert taxonomy.is_leaf.tolist() == [True, True, False, False, True]
    assert (taxonomy.name("7"), taxonomy.name("y"), taxonomy.descriptions[-1]) == ("Seven", "y", "First")
    assert Taxonomy.from_edges(edges[::-1] * 2) == Taxonomy.from_edges(edges)


def test_paths_keep_namesakes_apart():
    taxonomy = Taxonomy.from_paths(["a/other", ["b", "other"], ["a/other"]])
    assert named_edges(taxonomy) == {("a", "a/other"), ("b", "b/other")}
    assert taxonomy.name("b/other") == "other"
    assert taxonomy.levels[taxonomy.index[path_id(["a/other"])]] == 0
    assert path_id(["a\\", "b"]) != path_id(["a/b"])


def test_prefixes_become_ancestors():
    codes = ["01", "0111", "0112", "0210"]
    assert named_edges(Taxonomy.from_prefixes(codes)) == {("01", "0111"), ("01", "0112")}
    assert lineage(Taxonomy.from_prefixes(codes, lengths=[2, 3]), "0210") == {"02", "021", "0210"}


@pytest.mark.parametrize("dag", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_closing_and_most_specific_labels_equal_plain_recursion(seed, dag):
    taxonomy, rng = random_taxonomy(seed, size=25, dag=dag), np.random.default_rng(seed)
    labels = [rng.choice(taxonomy.nodes, rng.integers(5)).tolist() for _ in range(40)]
    closed = taxonomy.decode(taxonomy.close(taxonomy.encode(labels)))
    specific = taxonomy.decode(taxonomy.most_specific(taxonomy.encode(labels)))
    for given, all_nodes, lowest in zip(labels, closed, specific, strict=True):
        implied = set().union(*(lineage(taxonomy, node) - {node} for node in given))
        assert all_nodes == sorted(implied.union(given), key=taxonomy.index.get)
        assert lowest == sorted(set(given) - implied, key=taxonomy.index.get)


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (["ab", "bc", "cb"], "cycle: (b > c > b|c > b > c)"),
        (["aa"], "cycle: a > a"),
        ([("a", "")], "child of 'a' has an empty id"),
        ([], "no nodes"),
        (list(pairwise(range(MAX_DEPTH + 1))), "levels deep"),
    ],
)
def test_malformed_edges_are_refused(edges, message):
    with pytest.raises(TaxonomyError, match=message):
        Taxonomy.from_edges(edges)


def test_an_empty_step_and_an_unknown_label_are_named():
    with pytest.raises(TaxonomyError, match="'a//b' has an empty step"):
        Taxonomy.from_paths(["a//b"])
    with pytest.raises(TaxonomyError, match="'z' of document 2"):
        Taxonomy.flat("ab").encode([["a"], ["b", "z"]])
