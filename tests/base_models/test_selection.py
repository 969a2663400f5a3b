import math
import tracemalloc

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from base_models import selection
from base_models.selection import COMBINATIONS, CRITERIA, TermSelector
from hierarchy import InputError, SettingError
from hierarchy.arrays import as_csr, label_sets


def utility(criterion, term, label):
    """One criterion for two boolean columns, from their contingency table."""
    table = np.array([[np.sum(a & b) for b in (label, ~label)] for a in (term, ~term)])
    both = table[0, 0]
    match criterion:
        case "document_frequency":
            return term[label].mean()
        case "chi2":
            is_constant = term.all() or label.all()
            return 0 if is_constant else stats.chi2_contingency(table, correction=False).statistic
        case "information_gain":
            return mutual_info_score(term, label)
        case "mutual_information":
            return math.log((both + 0.5) / (len(term) * term.mean() * label.mean() + 0.5))
        case "expected_cross_entropy":
            given_term = label[term].mean()
            return term.mean() * given_term * math.log(given_term / label.mean()) if both else 0
        case "odds_ratio":
            hit, false_alarm = (table[0] + 0.5) / (table.sum(axis=0) + 1)
            return hit * (1 - false_alarm) / ((1 - hit) * false_alarm)


@pytest.fixture
def documents():
    """Terms and labels from very rare to universal."""
    rng = np.random.default_rng(0)
    present = rng.random((50, 14)) < np.linspace(0.03, 1, 14) ** 2
    present[0] = True
    truth = rng.random((50, 4)) < [0.06, 0.3, 0.8, 1]
    return present, truth


@pytest.mark.parametrize("criterion", CRITERIA)
def test_scores_equal_those_of_contingency_tables(criterion, documents, monkeypatch):
    monkeypatch.setattr(selection, "CELLS_PER_BLOCK", 20)
    present, truth = documents
    utilities = np.array([[utility(criterion, term, label) for label in truth.T] for term in present.T])
    combined = {"sum": utilities.sum(1), "weighted_sum": utilities @ truth.mean(0), "max": utilities.max(1)}
    assert combined.keys() == COMBINATIONS.keys()
    for combine, expected in combined.items():
        selector = TermSelector(criterion, combine, n_terms=5).fit(sparse.csr_array(present * 2.5), truth)
        np.testing.assert_allclose(selector.scores_, expected, atol=1e-12)
        kept = selector.get_support()
        assert kept.sum() == 5
        assert expected[kept].min() >= expected[~kept].max() - 1e-12


def test_labels_equal_their_indicator_matrix(documents):
    present, _ = documents
    classes = np.arange(50) % 3
    from_labels = TermSelector().fit(present, np.array(["a", "b", "c"])[classes])
    from_matrix = TermSelector().fit(present, sparse.csr_array(np.eye(3, dtype=int)[classes]))
    np.testing.assert_array_equal(from_labels.scores_, from_matrix.scores_)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_unused_terms_and_labels_change_nothing(criterion, documents):
    present, truth = documents
    plain = TermSelector(criterion, "sum").fit(present, truth)
    selector = TermSelector(criterion, "sum", n_terms=14)
    padded = selector.fit(np.pad(present, [(0, 0), (2, 0)]), np.pad(truth, [(0, 0), (1, 1)]))
    assert padded.columns_.tolist() == list(range(2, 16))
    np.testing.assert_array_equal(padded.scores_[2:], plain.scores_)


def test_select_gives_the_fitted_columns_and_keeps_no_state(documents):
    present, truth = documents
    selector = TermSelector(n_terms=6)
    columns = selector.select(as_csr(present), sparse.csr_array(truth))
    assert vars(selector) == selector.get_params()
    assert columns.dtype == np.int32
    np.testing.assert_array_equal(columns, selector.fit(present, truth).get_support(indices=True))
    np.testing.assert_array_equal(selector.transform(present), present[:, columns])


def test_ties_go_to_the_first_terms_and_a_short_vocabulary_is_kept_whole():
    X, Y = np.tile(np.eye(2, dtype=np.float32), 20), sparse.csr_array(np.eye(2, dtype=bool))
    assert TermSelector(n_terms=3).select(X, Y).tolist() == [0, 1, 2]
    assert TermSelector().select(X, Y).tolist() == list(range(40))


def test_memory_stays_far_below_terms_times_labels():
    n_terms, n_labels = 20_000, 2_400
    X = sparse.eye_array(n_terms, format="csr", dtype=np.float32)
    Y = label_sets(np.arange(n_terms), np.arange(n_terms) % n_labels, (n_terms, n_labels))
    tracemalloc.start()
    TermSelector().select(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n_terms * n_labels / 2


def test_documents_without_any_label_are_refused():
    with pytest.raises(InputError, match="no document has a label"):
        TermSelector().fit(np.eye(3), np.zeros((3, 2), int))


@pytest.mark.parametrize(("name", "value"), [("criterion", "gini"), ("combine", ["max"]), ("n_terms", 0)])
def test_settings_out_of_range_are_refused_by_name(name, value):
    with pytest.raises(SettingError, match=name):
        TermSelector(**{name: value}).fit(np.eye(2), [0, 1])


@parametrize_with_checks([TermSelector(n_terms=2)])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)
