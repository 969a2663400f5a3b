import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate

from hierarchy import InputError, SettingError, Taxonomy
from hierarchy.arrays import label_sets
from hierarchy.folds import LabelSetKFold, assign_folds, document_groups


def single_labels(classes):
    return label_sets(np.arange(len(classes)), classes, (len(classes), max(classes) + 1))


def counts_by_fold(labels, folds, n_folds):
    return np.array([labels[folds == fold].sum(axis=0) for fold in range(n_folds)])


def skewed_label_sets(seed, count=600):
    return sparse.csr_array(np.random.default_rng(seed).random((count, 30)) < 0.4 / np.arange(1, 31))


@pytest.mark.parametrize("seed", range(4))
def test_single_labels_and_sizes_differ_by_at_most_one(seed):
    labels = single_labels(np.random.default_rng(seed).zipf(1.5, 503) % 200)
    folds = assign_folds(labels, 5, seed=seed)
    assert np.ptp(counts_by_fold(labels, folds, 5), axis=0).max() <= 1
    assert np.ptp(np.bincount(folds)) <= 1


@pytest.mark.parametrize("seed", range(4))
def test_label_sets_are_far_more_even_than_by_chance(seed):
    labels = skewed_label_sets(seed)
    folds = assign_folds(labels, 5, seed=seed)
    spread = np.ptp(counts_by_fold(labels, folds, 5), axis=0).mean()
    assert spread < np.ptp(counts_by_fold(labels, np.arange(600) % 5, 5), axis=0).mean() / 3
    assert np.bincount(folds).tolist() == [120] * 5


def test_one_document_siblings_are_spread():
    edges = [(f"p{parent}", f"p{parent}c{child}") for parent in range(4) for child in range(50)]
    taxonomy = Taxonomy.from_edges(edges)
    labels = taxonomy.close(taxonomy.encode([child] for _, child in edges))
    assert np.ptp(counts_by_fold(labels, assign_folds(labels, 5), 5), axis=0).max() <= 2


def test_unlabelled_documents_fill_the_folds_evenly():
    assert np.bincount(assign_folds(sparse.csr_array((12, 3), dtype=bool), 4)).tolist() == [3] * 4


@pytest.mark.parametrize("seed", range(20))
def test_groups_stay_whole_and_no_fold_is_empty(seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(5 + seed % 3), rng.integers(1, 30, 5 + seed % 3)))
    folds = assign_folds(skewed_label_sets(seed, len(groups)), 5, groups=groups * 7 - 3, seed=seed)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert set(folds) == set(range(5))


def test_a_large_group_of_a_common_label_does_not_unbalance_the_folds():
    labels = single_labels(np.concatenate([np.zeros(100, int), np.arange(1, 401)]))
    folds = assign_folds(labels, 5, groups=np.maximum(np.arange(500), 99))
    assert np.bincount(folds).tolist() == [100] * 5


def test_the_seed_decides_the_folds():
    labels = skewed_label_sets(0)
    assert np.array_equal(assign_folds(labels, 5, seed=1), assign_folds(labels, 5, seed=1))
    assert np.mean(assign_folds(labels, 5, seed=1) == assign_folds(labels, 5, seed=2)) < 0.5


def test_duplicate_texts_ignore_case_spacing_and_composition():
    texts = ["Café  au lait", "tea", " CAFE\u0301 au\nlait ", "cafe au lait", "TEA"]
    for form in (list, np.array, pd.Series, pd.DataFrame):
        assert document_groups(form(texts)).tolist() == [0, 1, 0, 2, 1]


def test_identical_rows_share_a_group():
    rows = np.array([[1, 0.0], [0, 1], [1, -0.0], [0, 0], [0, 2]])
    stored_zero = sparse.csr_array(([1.0, 1, 1, 0, 2], [0, 1, 0, 1, 1], [0, 1, 2, 4, 4, 5]))
    for X in (rows, pd.DataFrame(rows), sparse.csc_matrix(rows), stored_zero):
        assert document_groups(X).tolist() == [0, 1, 0, 2, 3]


def test_duplicates_and_given_groups_join_transitively():
    texts = ["a", "b", "B", "c", "d", "e", "f", "g", "h", "i"]
    groups = ["x", "x", "y", "y", None, None, np.nan, "", "", pd.NA]
    assert document_groups(texts, groups).tolist() == [0, 0, 0, 0, 1, 2, 3, 4, 5, 6]


def test_the_splitter_reads_every_form_of_labels_alike():
    classes = np.arange(30) % 3
    X = np.arange(30)[:, None]
    forms = [classes, [[label] for label in classes], classes.astype(str), np.eye(3)[classes]]
    splits = [[test.tolist() for _, test in LabelSetKFold(5).split(X, y)] for y in forms]
    assert all(split == splits[0] for split in splits)
    assert all(np.bincount(classes[test]).tolist() == [2, 2, 2] for test in splits[0])


@pytest.mark.parametrize("y", [np.arange(30) % 3, np.eye(3, dtype=int)[np.arange(30) % 3]])
def test_the_splitter_works_in_model_selection(y):
    X = np.eye(3)[np.arange(30) % 3] + np.random.default_rng(0).normal(0, 0.01, (30, 3))
    assert cross_val_score(RidgeClassifier(), X, y, cv=LabelSetKFold(3)).tolist() == [1, 1, 1]
    search = GridSearchCV(RidgeClassifier(), {"alpha": [0.1, 1]}, cv=LabelSetKFold(3))
    assert search.fit(X, y, groups=np.arange(30) // 2).best_score_ == 1


def test_the_splitter_receives_routed_groups():
    X, y, groups = np.arange(30.0)[:, None], np.arange(30) % 2, np.arange(30) // 5
    with sklearn.config_context(enable_metadata_routing=True):
        result = cross_validate(
            RidgeClassifier(), X, y, cv=LabelSetKFold(3), params={"groups": groups}, return_indices=True
        )
    assert [len(set(groups[test])) for test in result["indices"]["test"]] == [2, 2, 2]


def test_mistakes_are_named():
    with pytest.raises(SettingError, match="n_folds"):
        assign_folds(single_labels([0, 1]), 1)
    with pytest.raises(InputError, match="groups has shape"):
        document_groups(["a", "b"], [1])
    with pytest.raises(InputError, match="only 2 groups"):
        list(LabelSetKFold(3).split(["a", "A", "b"], [0, 1, 0]))
