from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from base_models.learners.adaboost import AdaBoostMHClassifier
from hierarchy import SettingError
from hierarchy.arrays import as_csr


def transcription(present, truth, weights, n_rounds, smoothing=2.0, n_candidates=None):
    """Schapire and Singer's AdaBoost.MH on dense arrays, as a weight for each term and a bias."""
    signs = np.where(truth, 1.0, -1.0)
    distribution = weights[:, None] * np.ones(truth.shape)
    epsilon = smoothing / truth.size
    votes, bias = np.zeros((present.shape[1], truth.shape[1])), np.zeros(truth.shape[1])
    for round_ in range(n_rounds):
        distribution /= distribution.sum()
        plus = np.stack([branch.T @ (distribution * truth) for branch in (~present, present)])
        minus = np.stack([branch.T @ (distribution * ~truth) for branch in (~present, present)])
        z = 2 * np.sqrt(plus * minus).sum(axis=(0, 2))
        if n_candidates is None or round_ % n_candidates == 0:
            candidates = z.argsort()[:n_candidates]
        term = candidates[z[candidates].argmin()]
        without, with_term = np.log((plus[:, term] + epsilon) / (minus[:, term] + epsilon)) / 2
        distribution *= np.exp(-signs * np.where(present[:, [term]], with_term, without))
        votes[term] += with_term - without
        bias += without
    return votes, bias


def problem(seed, n_documents=120, n_terms=30, n_targets=4, noise=1.0):
    rng = np.random.default_rng(seed)
    present = rng.random((n_documents, n_terms)) < rng.uniform(0.1, 0.6, n_terms)
    margins = present @ rng.normal(size=(n_terms, n_targets))
    margins += noise * rng.normal(size=margins.shape)
    return present, margins > np.quantile(margins, 0.7, axis=0)


def learn(X, truth, weights=None, **settings):
    weights = np.ones(len(truth)) if weights is None else weights
    learner = AdaBoostMHClassifier(**settings)
    return learner.learn(as_csr(X), sparse.csr_array(truth), weights.astype(np.float32))


def assert_same(scorer, votes, bias, tolerance=1e-4):
    votes = votes.toarray() if sparse.issparse(votes) else votes
    np.testing.assert_allclose(scorer.weights.toarray(), votes, rtol=tolerance, atol=tolerance)
    np.testing.assert_allclose(scorer.bias, bias, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("n_candidates", "n_targets"), [(512, 4), (None, 1), (6, 9)])
def test_equals_a_dense_transcription(seed, is_weighted, n_candidates, n_targets):
    present, truth = problem(seed, n_targets=n_targets)
    weights = np.random.default_rng(seed).integers(1, 40, len(truth)) / 8 if is_weighted else np.ones(120)
    scorer = learn(present, truth, weights, n_rounds=60, n_candidates=n_candidates)
    shortlist = n_candidates if n_candidates == 6 else None
    assert_same(scorer, *transcription(present, truth, weights, 60, n_candidates=shortlist))


@pytest.mark.parametrize("smoothing", [1e-3, 2.0])
def test_thousands_of_rounds_do_not_drift_from_the_transcription(smoothing):
    present, truth = problem(0, n_documents=60, n_terms=40, noise=0)
    scorer = learn(present, truth, n_rounds=3000, smoothing=smoothing)
    assert_same(scorer, *transcription(present, truth, np.ones(60), 3000, smoothing))
    assert ((scorer.margins(as_csr(present)) > 0) == truth).all()


@pytest.mark.parametrize("smoothing", [1e-6, 2.0])
def test_one_perfect_term_stays_finite(smoothing):
    truth = np.eye(2, dtype=bool)[[0, 0, 0, 1, 1]]
    scorer = learn(truth[:, :1], truth, n_rounds=5000, smoothing=smoothing)
    assert np.isfinite(scorer.weights.data).all()
    np.testing.assert_allclose(scorer.scores(as_csr(truth[:, :1])), truth, atol=1e-6)


def test_terms_in_the_same_documents_share_their_vote():
    present, truth = problem(1)
    votes, bias = transcription(present, truth, np.ones(len(truth)), 60)
    term = np.abs(votes).sum(axis=1).argmax()
    votes[term] /= 3
    scorer = learn(np.hstack([present, present[:, [term, term]]]), truth, n_rounds=60)
    assert_same(scorer, np.vstack([votes, votes[[term, term]]]), bias)


@pytest.mark.parametrize("n_terms", [0, 3])
def test_without_terms_only_the_prior_is_learned(n_terms):
    truth = np.eye(2, dtype=bool)[[0] * 8 + [1] * 2]
    scorer = learn(np.zeros((10, n_terms)), truth)
    assert_same(scorer, np.zeros((n_terms, 2)), np.log([4, 1 / 4]) / 2)


def test_only_presence_and_relative_weights_count():
    present, truth = problem(2)
    rng = np.random.default_rng(2)
    values = np.where(present, rng.uniform(0.1, 9, present.shape), rng.choice([0, -1], present.shape))
    expected = learn(present, truth)
    dense = AdaBoostMHClassifier().learn(values, sparse.csr_array(truth), np.full(120, 2**-20, np.float32))
    assert_same(dense, expected.weights, expected.bias)
    np.testing.assert_allclose(dense.scores(values), expected.scores(as_csr(present)), atol=1e-5)


def test_validation_stops_early_when_further_terms_are_noise():
    rng = np.random.default_rng(0)
    present = rng.random((2000, 1500)) < 0.02
    present[:, 0] = rng.random(2000) < 0.5
    truth = (present[:, 0] ^ (rng.random(2000) < 0.15))[:, None]
    expected = learn(present, truth, n_rounds=16)
    assert_same(learn(present, truth), expected.weights, expected.bias)


def test_validation_goes_on_to_the_cap_while_terms_help():
    present, truth = problem(0, n_documents=1500, n_terms=100)
    expected = learn(present, truth, n_rounds=200)
    assert_same(learn(present, truth, max_rounds=200), expected.weights, expected.bias)


@pytest.mark.parametrize(("n_documents", "n_rounds"), [(12, 16), (50, 50)])
def test_a_small_problem_gets_a_round_for_each_document(n_documents, n_rounds):
    present, truth = problem(3, n_documents, n_terms=5, noise=3)
    expected = learn(present, truth, n_rounds=n_rounds)
    assert_same(learn(present, truth), expected.weights, expected.bias, tolerance=0)


def test_boosting_stops_once_the_documents_are_fitted():
    truth = np.eye(2, dtype=bool)[np.arange(200) % 2]
    margins = learn(truth, truth).margins(as_csr(truth))
    loss = np.exp(-np.where(truth, margins, -margins)).sum(axis=1).mean()
    assert 0.0005 < loss < 0.005


def test_threads_can_share_a_learner():
    learner, weights = AdaBoostMHClassifier(), np.ones(400, np.float32)
    problems = [problem(seed, n_documents=400) for seed in range(6)]

    def bias(pair):
        return learner.learn(as_csr(pair[0]), sparse.csr_array(pair[1]), weights).bias

    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(bias, problems)), list(map(bias, problems)))


def test_classifies_unseen_documents():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=600)
    X = sparse.csr_array(rng.random((600, 30)) < np.where(np.arange(30) % 3 == classes[:, None], 0.5, 0.05))
    y = np.array(["a", "b", "c"])[classes]
    assert AdaBoostMHClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_rounds", 0), ("n_rounds", 2.5), ("max_rounds", None), ("smoothing", 0), ("n_candidates", 0)],
)
def test_settings_out_of_range_are_refused_by_name(name, value):
    with pytest.raises(SettingError, match=name):
        AdaBoostMHClassifier(**{name: value}).fit(np.eye(2), [0, 1])


@parametrize_with_checks([AdaBoostMHClassifier()])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)
