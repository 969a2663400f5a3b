from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import f1_score, label_ranking_average_precision_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from base_models.learners.learner import validation_mask
from base_models.learners.mlac import MLACClassifier
from base_models.learners.rule_scorer import VOTINGS, Rule, RuleScorer
from hierarchy import InputError, SettingError

LOOSE = {"min_support": 0, "min_confidence": 0, "max_terms": 63, "max_postings": 10_000}
LIMITS = [
    {},
    {"max_terms": 3},
    {"max_postings": 45},
    {"min_support": 0.2},
    {"min_confidence": 0.5},
    {"max_terms": 5, "max_postings": 60, "min_support": 0.1, "min_confidence": 0.3},
]


def random_problem(seed, n_documents=40, n_terms=10):
    """Terms from rare to common, some negative values, and none to four targets for a document."""
    rng = np.random.default_rng(seed)
    shape = (n_documents, n_terms)
    X = (rng.random(shape) < rng.uniform(0.1, 0.8, n_terms)) * rng.uniform(-0.1, 1, shape)
    Y = rng.random((n_documents, 4)) < [0.5, 0.3, 0.2, 0.1]
    return X.astype(np.float32), Y, (rng.integers(2, 12, n_documents) / 4).astype(np.float32)


def topical_problem(seed, n_documents=300):
    """Each of four targets has five terms of its own, which other documents seldom hold."""
    rng = np.random.default_rng(seed)
    Y = rng.random((n_documents, 4)) < 0.35
    return (rng.random((n_documents, 20)) < np.where(np.repeat(Y, 5, axis=1), 0.7, 0.03)).astype(float), Y


def learn(X, Y, weights=None, **settings):
    weights = np.ones(len(Y), np.float32) if weights is None else weights
    return MLACClassifier(**settings).learn(X, sparse.csr_array(Y), weights)


def brute_force(X, Y, weights, row, settings):
    """The rules and scores of one document, by trying every set of its terms as docs/m-lac.md says."""
    X, weights, total = X > 0, weights.astype(float), weights.sum(dtype=float)
    outcomes = np.column_stack([Y, ~Y.any(axis=1)])
    sizes = weights @ outcomes
    smoothed = settings["voting"] == "smoothed_confidence"

    def counts(terms):
        matching = weights * X[:, list(terms)].all(axis=1)
        return matching @ outcomes, matching.sum()

    known = [term for term in np.flatnonzero(row > 0).tolist() if X[:, term].any()]
    kept = sorted(known, key=lambda term: -counts([term])[0].max() / (counts([term])[1] + 2))
    kept, projected = kept[: settings["max_terms"]], []
    for term in kept:
        if X[:, [*projected, term]].sum() <= settings["max_postings"]:
            projected.append(term)
    term_sets = [(term,) for term in kept]
    for length in range(2, settings["max_rule_length"] + 1):
        term_sets += combinations(sorted(projected), length)

    rules, turnout = {}, 1 / 9 if smoothed else 1 / total
    sums = turnout * sizes / total
    for terms in term_sets:
        hits, matches = counts(terms)
        frequent = [t for t in np.flatnonzero(hits) if hits[t] / sizes[t] >= settings["min_support"]]
        for target in frequent:
            support, confidence = hits[target] / total, hits[target] / matches
            if confidence >= settings["min_confidence"]:
                vote = (len(terms) * hits[target] / (matches + 2)) ** 2 / max(sizes[target], 1) ** (1 / 3)
                vote = vote if smoothed else support * confidence
                sums[target] += vote
                turnout += vote / max(1, hits[frequent].sum() / matches)
                if target < Y.shape[1]:
                    rules[terms, target] = (support, confidence, vote)
    return rules, sums[:-1] / max(turnout, sums.max())


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("voting", VOTINGS)
@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_rules_and_scores_equal_a_brute_force_enumeration(length, voting, limits):
    X, Y, weights = random_problem(length)
    queries = np.vstack(
        [random_problem(9, 4)[0], np.ones((1, 10), np.float32), np.zeros((1, 10), np.float32)]
    )
    settings = {**LOOSE, "max_rule_length": length, "voting": voting}
    scorer = learn(X, Y, weights, **settings | limits)
    scores = scorer.scores(sparse.csr_array(queries))
    for row, found in zip(queries, scores, strict=True):
        rules, expected = brute_force(X, Y, weights, row, settings | limits)
        np.testing.assert_allclose(found, expected, rtol=1e-5)
        listed = scorer.rules(row[None], limit=None)
        assert sorted((rule.terms, rule.target) for rule in listed) == sorted(rules)
        for rule in listed:
            assert (rule.support, rule.confidence, rule.vote) == pytest.approx(rules[rule.terms, rule.target])
    bites = bool(limits) and not (length == 1 and list(limits) == ["max_postings"])
    assert np.array_equal(scores, learn(X, Y, weights, **settings).scores(queries)) != bites


def test_the_worked_example_of_the_docs():
    X = [[1, 1, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1]]
    model = MLACClassifier(voting="support_confidence").fit(X, ["farm", "farm", "shop", "shop"])
    assert model.rules([[1, 1, 0]], limit=1) == [Rule((0, 1), 0, support=0.5, confidence=1.0, vote=0.5)]
    assert [rule.vote for rule in model.rules([[1, 1, 0]], "shop")] == pytest.approx([1 / 12, 1 / 12])
    farm, shop = 1 / 2 + 1 / 3 + 1 / 3 + 1 / 8, 1 / 12 + 1 / 12 + 1 / 8
    assert model.predict_proba([[1, 1, 0]])[0] == pytest.approx(np.array([farm, shop]) / (farm + shop))


def test_pairs_solve_what_single_terms_cannot():
    X, y = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]]), [0, 0, 1, 1]
    assert MLACClassifier().fit(X, y).score(X, y) == 1
    assert MLACClassifier(max_rule_length=1).fit(X, y).predict_proba(X) == pytest.approx(0.5)


def test_support_is_relative_to_the_label_and_includes_the_minimum():
    y = np.repeat(["large", "exact", "small"], [100, 50, 7])
    X = np.concatenate([np.arange(size) < 7 for size in (100, 50, 7)])[:, None]
    model = MLACClassifier(min_support=0.14, min_confidence=0).fit(X, y)
    assert [len(model.rules([[1]], label)) for label in ("large", "exact", "small")] == [0, 1, 1]


@pytest.mark.parametrize("max_terms", [5, 63])
def test_a_long_document_makes_rules_of_its_kept_terms_only(max_terms):
    X = np.ones((3, 5000), np.float32)
    scorer = learn(X, np.ones((3, 1), bool), max_rule_length=3, max_terms=max_terms)
    rules = scorer.rules(X[:1], limit=None)
    assert len(rules) == sum(comb(max_terms, length) for length in (1, 2, 3))
    assert {term for rule in rules for term in rule.terms} == set(range(max_terms))


def test_the_automatic_budget_follows_the_length_of_the_texts():
    budgets = [learn(np.ones((2, terms)), np.eye(2, dtype=bool)).max_postings for terms in (16, 17)]
    assert budgets == [20_000, 2_000]


def test_confidence_climbs_to_the_first_peak_of_validation_precision():
    chosen = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        y = rng.choice(4, 600, p=[0.7, 0.1, 0.1, 0.1])
        Y, held = np.eye(4, dtype=bool)[y], validation_mask(600, seed=seed)
        X = (rng.random((600, 40)) < np.where(np.repeat(Y, 10, axis=1), 0.3, 0.1)).astype(np.float32)
        scorer = learn(X[~held], Y[~held], voting="support_confidence", min_confidence=0)
        precisions = [
            label_ranking_average_precision_score(
                Y[held], replace(scorer, min_confidence=step / 10).scores(X[held])
            )
            for step in range(10)
        ]
        found = scorer.precisions(X[held], sparse.csr_array(Y[held]), 10)
        assert found.mean(axis=0) == pytest.approx(precisions)
        chosen.append(learn(X, Y, voting="support_confidence", random_state=seed).min_confidence)
        assert chosen[-1] == np.argmax(np.diff(precisions, append=0) <= 0) / 10
    assert max(chosen) > 0


def test_weights_count_as_documents_and_fractions_are_scaled_up():
    X, Y, _ = random_problem(0)
    repeats = np.arange(40) % 3 + 1
    repeated = learn(X.repeat(repeats, axis=0), Y.repeat(repeats, axis=0), **LOOSE).scores(X)
    np.testing.assert_allclose(learn(X, Y, np.float32(repeats), **LOOSE).scores(X), repeated, rtol=1e-5)
    tiny = learn(X, Y, np.full(40, 2**-20, np.float32)).scores(X)
    np.testing.assert_allclose(tiny, learn(X, Y).scores(X), rtol=1e-5)


def test_scores_depend_on_neither_the_batch_nor_other_threads():
    X, Y = topical_problem(0)
    scorer = learn(X, Y, max_rule_length=3)
    with ThreadPoolExecutor(4) as threads:
        alone = np.vstack(list(threads.map(scorer.scores, X[:, None])))
    assert np.array_equal(alone, scorer.scores(X))


def test_a_scorer_is_rebuilt_from_its_fields():
    X, Y, weights = random_problem(0)
    scorer = learn(X, Y, weights)
    stored = {field.name: getattr(scorer, field.name) for field in fields(scorer)}
    assert all(
        isinstance(value, sparse.csr_array | np.ndarray | int | float | str) for value in stored.values()
    )
    assert np.array_equal(RuleScorer(**stored).scores(X), scorer.scores(X))


@pytest.mark.parametrize("n_terms", [0, 3])
@pytest.mark.parametrize("n_documents", [1, 2, 5, 120])
def test_without_evidence_the_scores_are_the_priors(n_documents, n_terms):
    Y = random_problem(1, n_documents)[1]
    scores = learn(np.zeros((n_documents, n_terms), np.float32), Y).scores(np.ones((1, n_terms), np.float32))
    assert scores.dtype == np.float32
    assert scores[0] == pytest.approx(Y.mean(axis=0))


def test_documents_without_a_target_are_evidence_against_it():
    X = np.repeat(np.eye(2, dtype=np.float32), 5, axis=0)
    with_target, without = learn(X, X[:, :1] > 0).scores(np.eye(2, dtype=np.float32))[:, 0]
    assert with_target > 0.8 and without < 0.2


def test_label_sets_are_predicted_and_explained():
    (X, Y), (new_X, new_Y) = topical_problem(0), topical_problem(1)
    model = MLACClassifier().fit(X, Y)
    answers = model.predict(new_X)
    assert f1_score(new_Y, answers, average="micro") > 0.85
    row = np.flatnonzero(answers.sum(axis=1) == 2)[0]
    rules = model.rules(new_X[[row]], limit=None)
    assert {rule.target for rule in rules} == set(np.flatnonzero(answers[row]))
    assert [rule.vote for rule in rules] == sorted((rule.vote for rule in rules), reverse=True)
    assert model.rules(new_X[[row]], limit=3) == rules[:3]


def test_mistakes_in_asking_are_refused():
    model = MLACClassifier().fit(np.eye(2), ["a", "b"])
    with pytest.raises(InputError, match="one document at a time"):
        model.rules(np.eye(2))
    with pytest.raises(InputError, match="'c' is not one of"):
        model.rules([[1, 0]], "c")
    with pytest.raises(SettingError, match="limit"):
        model.rules([[1, 0]], limit=0)
    with pytest.raises(SettingError, match="target"):
        model.scorer_.rules(np.ones((1, 2)), 2)
    with pytest.raises(InputError, match="3 terms"):
        model.scorer_.scores(np.ones((1, 3)))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("max_rule_length", [0, 5, 2.5]),
        ("min_support", [-0.1, 2]),
        ("min_confidence", [1.5, "best", None]),
        ("voting", ["majority"]),
        ("max_terms", [0, 64]),
        ("max_postings", [0, "all"]),
        ("random_state", [-1]),
    ],
)
def test_parameters_out_of_range_are_refused_by_name(name, values):
    for value in values:
        with pytest.raises(SettingError, match=name):
            MLACClassifier(**{name: value}).fit(np.eye(2), [0, 1])


# No check is waived. The poor_score tag lifts one accuracy floor, set on continuous features.
@parametrize_with_checks([MLACClassifier()])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)
