"""Awkward labels, each through the default model. Every label has words of its own, so none may be missed."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hierarchy import InputError, Taxonomy, hierarchical_scores
from tests.ensemble.support import quick_model

WORDS = ["apple pear plum", "engine wheel brake", "violin cello flute", "river lake ocean"]


def documents(labels, sizes=None):
    """Sorted by label."""
    pairs = zip(WORDS, labels, sizes or [10] * len(labels), strict=False)
    rows = [
        (f"{words} {words.split()[at % 3]} n{at}", label)
        for words, label, size in pairs
        for at in range(size)
    ]
    return [text for text, _ in rows], [label for _, label in rows]


def fit(taxonomy, texts, y, **settings):
    return quick_model(taxonomy, base_models=None, routing="validated", **settings).fit(texts, y)


def paths(*given):
    return Taxonomy.from_paths(given)


CASES = {
    "one name under two parents": (paths("A/B/D", "A/C/D"), ["A/B/D", "A/C/D"]),
    "a separator in a name": (paths(["A", "x/y"], ["A", "x", "y"]), ["A/x\\/y", "A/x/y"]),
    "separators in flat labels": (None, ["a|b", "a/b", "a,b", "a"]),
    "one child": (paths("A/x", "B/y", "B/z"), ["A/x", "B/y", "B/z"]),
    "two parents": (Taxonomy.from_edges(["Ax", "Bx", "Ay", "Bz"]), ["x", "y", "z"]),
    "a shallow leaf": (paths("A", "B/x/1", "B/x/2"), ["A", "B/x/1", "B/x/2"]),
    "documents on A and none on its only child": (paths("A/x", "B"), ["A", "B"]),
    "documents on A and on its child": (paths("A/x", "B"), ["A", "A/x", "B"]),
    "nodes without documents": (paths("A/empty", "A/x", "B", "C/empty"), ["A/x", "B"]),
    "two classes": (None, ["yes", "no"]),
    "integers": (None, [11, 3]),
    "integers against text ids": (Taxonomy.from_edges([("A", "3"), ("A", "11"), ("B", "07")]), [11, 3, 7]),
    "words that look missing": (None, ["NA", "null", "None", "nan"]),
}


@pytest.mark.parametrize(("taxonomy", "labels"), CASES.values(), ids=CASES)
def test_every_label_is_predicted_and_probabilities_follow_classes(taxonomy, labels):
    model, queries = fit(taxonomy, *documents(labels)), WORDS[: len(labels)]
    probabilities = model.predict_proba(queries)
    assert model.predict(queries).tolist() == labels
    assert model.classes_.tolist() == sorted(model.classes_)
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == labels
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert model.score(queries, labels) == 1


def test_a_node_without_documents_is_found_by_its_name():
    taxonomy = Taxonomy.from_edges([(None, node) for node in "abcd"], dict(zip("abcd", WORDS, strict=True)))
    assert fit(taxonomy, *documents("abc")).predict(WORDS).tolist() == list("abcd")


def test_classes_with_one_document_or_missing_from_a_fold():
    assert fit(None, *documents("abcd", [15, 1, 2, 15]), cv=5).predict(WORDS).tolist() == list("abcd")


def test_a_label_that_every_document_has():
    labels = [["all", "x"], ["all", "y"], ["all"]]
    assert fit(None, *documents(labels)).predict(WORDS[:3]) == labels


def test_documents_without_labels_allow_empty_answers():
    labels = [["x"], ["x", "y"], []]
    assert fit(None, *documents(labels)).predict(WORDS[:3]) == labels


def test_a_few_documents_with_two_labels_leave_the_task_single_and_train_both():
    model = fit(None, *documents(["a", ["b", "c"], "d"], [30, 1, 30]))
    assert [len(answer) for answer in model.predict(WORDS[:3])] == [1, 1, 1]
    assert set(model.classes_[np.argsort(model.predict_proba(WORDS[1:2])[0])[-2:]]) == {"b", "c"}


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_an_indicator_matrix_gives_marks_and_marginals_for_ancestors_too(form):
    marks = [[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 0]]
    texts, y = documents(marks)
    model = fit(paths("A/x", "A/y", "B"), texts, form(np.array(y)))
    assert sparse.csr_array(model.predict(WORDS[:3])).toarray().tolist() == marks
    assert model.predict_proba(WORDS[:3]).round().tolist() == marks


def test_predictions_go_into_the_metrics_and_an_unseen_label_is_an_error():
    model, truth = fit(None, *documents([3, 11])), pd.Series([3, 11, 5])
    assert hierarchical_scores(truth, model.predict(WORDS[:3])).micro_f1 == pytest.approx(2 / 3)
    assert model.score(WORDS[:3], truth) == pytest.approx(2 / 3)


@pytest.mark.parametrize("sizes", [[5, 5, 5, 5], [2, 2], [1, 1]], ids=str)
def test_few_documents_give_a_simpler_model(sizes):
    labels = list("abcd"[: len(sizes)])
    model = fit(None, *documents(labels, sizes), cv=5, detector=None)
    assert model.predict(WORDS[: len(sizes)]).tolist() == labels
    assert "too few documents" in str(model.routing_)


@pytest.mark.parametrize(
    ("texts", "y", "words"),
    [
        ([], [], "no documents"),
        (["a b"], ["x"], "only 1 sample"),
        (["a b", "c d"], ["x", "x"], "only one class"),
        (["a b", "A  B"], ["x", "y"], "all the same"),
        (["?", "!"], ["x", "y"], "no words"),
        (["a b", "c d"], ["x"], "2 documents, but labels for 1"),
        (["a b", "c d"], ["x", None], "document 2 has a missing label"),
    ],
)
def test_too_little_to_learn_from_is_said_clearly(texts, y, words):
    with pytest.raises(InputError, match=words):
        fit(None, texts, y)
