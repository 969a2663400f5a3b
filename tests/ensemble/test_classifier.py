import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from base_models import BaseModel, LinearSVMClassifier, node_name_similarity
from ensemble import PairStacker, RoutedStackingClassifier, Routing
from hierarchy import InputError, LabelSetKFold, SettingError, Taxonomy, make_hierarchical_scorer
from tests.ensemble.support import QUICK_MEMBERS, quick_model
from tests.support import (
    WAIVED_LABEL_CHECKS,
    assert_no_child_above_parent,
    generated_documents,
    random_taxonomy,
    term_matrix,
    waived_weight_checks,
)

TEXTS, LISTS = generated_documents(Taxonomy.flat("abc"), 90, signal=0.7)
LABELS = np.ravel(LISTS)
TEXT_PIPELINE = make_pipeline(TfidfVectorizer(), MultinomialNB())


@pytest.fixture(scope="module", params=[(False, 1), (True, 1), (False, 3), (True, 3)], ids=str)
def routed(request):
    """The preset on a random tree or DAG, with one label or several, and documents on both routes."""
    dag, max_labels = request.param
    taxonomy = random_taxonomy(max_labels, 18, dag)
    texts, labels = generated_documents(taxonomy, 280, max_labels=max_labels, signal=0.4, inner_nodes=dag)
    model = RoutedStackingClassifier(
        taxonomy, routing=Routing(cut=0), max_routed_share=0.5, stacker=PairStacker(20), cv=2, n_jobs=1
    )
    return model.fit(texts[:220], labels[:220]), [*texts[220:], "", "unheard of"], (texts[:220], labels[:220])


@pytest.fixture(scope="module")
def model():
    return quick_model().fit(TEXTS, LABELS)


def test_no_child_is_more_probable_than_a_parent(routed):
    model, texts, _ = routed
    probabilities = model.node_probabilities(texts).to_dense()
    assert set(model.predict_details(texts).route) == {"standard", "specialist"}
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert_no_child_above_parent(model.taxonomy_, probabilities)


def test_an_answer_does_not_depend_on_its_batch(routed, monkeypatch):
    def details(texts):
        return model.predict_details(texts, ids=texts, n_candidates=0).set_index("id")

    model, texts, _ = routed
    together, alone = details(texts), pd.concat([details([text]) for text in texts[-12:]])
    monkeypatch.setattr("ensemble.stack.BATCH_SIZE", 25)
    for other in (alone, details(texts[::-1])):
        # BLAS rounds a dense product's last digit by the shape of its batch.
        pd.testing.assert_frame_equal(other, together.loc[other.index], atol=1e-5)


def test_the_same_seed_gives_the_same_answers_for_any_n_jobs(routed, monkeypatch):
    model, texts, training = routed
    monkeypatch.setattr("ensemble.stack.BATCH_SIZE", 25)
    threaded = clone(model).set_params(n_jobs=3).fit(*training)
    pd.testing.assert_frame_equal(
        threaded.predict_details(texts), model.predict_details(texts), check_exact=True
    )


def test_another_seed_gives_another_model(model):
    other = quick_model(random_state=1).fit(TEXTS, LABELS)
    assert not np.array_equal(other.predict_proba(TEXTS), model.predict_proba(TEXTS))


@pytest.mark.parametrize(
    "form",
    [
        tuple,
        np.array,
        lambda values: pd.Series(values, index=np.arange(len(values))[::-1], dtype="string"),
        lambda values: pd.DataFrame({"column": values}),
    ],
    ids=["tuple", "array", "series", "frame"],
)
def test_texts_and_labels_may_come_in_any_container(model, form):
    other = quick_model().fit(form(TEXTS), form(LABELS))
    np.testing.assert_array_equal(other.predict_proba(form(TEXTS)), model.predict_proba(TEXTS))
    assert other.predict(TEXTS).tolist() == model.predict(TEXTS).tolist()


def test_the_columns_of_a_table_of_texts_are_joined(model):
    table = pd.DataFrame({"title": [TEXTS[0], None], "body": [TEXTS[1], TEXTS[2]]})
    expected = model.predict_proba([f"{TEXTS[0]} {TEXTS[1]}", TEXTS[2]])
    np.testing.assert_array_equal(model.predict_proba(table), expected)


def test_a_matrix_means_the_same_in_any_container():
    X = term_matrix(TEXTS)
    expected = quick_model().fit(X, LABELS).predict_proba(X)
    for form in (sparse.coo_matrix(X), X.toarray(), X.toarray().tolist(), pd.DataFrame(X.toarray())):
        np.testing.assert_allclose(quick_model().fit(form, LABELS).predict_proba(form), expected, atol=1e-3)


def test_the_preset_learns_dense_measurements():
    X, y = load_iris(return_X_y=True)
    assert RoutedStackingClassifier(n_jobs=1).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize(
    ("X", "words"),
    [
        ("one text", "single text"),
        (iter(TEXTS), "list of texts"),
        ([b"bytes"], "decode"),
        (["text", 3], "document 2 has 3"),
        (np.eye(2), "trained on texts"),
        (["a" * 1_000_001], "the limit is 1,000,000"),
        ([], "no documents"),
    ],
    ids=range(7),
)
def test_input_that_is_not_texts_is_refused(model, X, words):
    with pytest.raises(InputError, match=words):
        model.predict(X)


def test_a_refit_may_change_the_kind_of_input():
    model = quick_model().fit(term_matrix(TEXTS), LABELS)
    with pytest.raises(InputError, match="trained on a feature matrix"):
        model.predict(TEXTS)
    assert model.fit(TEXTS, LABELS).score(TEXTS, LABELS) == 1
    assert not hasattr(model, "n_features_in_")


def test_a_failed_refit_leaves_the_model_as_it_was():
    X = term_matrix(TEXTS)
    model = quick_model(base_models=[("knn", KNeighborsClassifier())]).fit(X, LABELS)
    before = dict(vars(model))
    for arguments in [(np.eye(3), list("xxx")), (TEXTS, LISTS, np.arange(90) + 1)]:
        with pytest.raises(ValueError, match=r"one class|no sample weights"):
            model.fit(*arguments)
        assert vars(model) == before


def test_an_unfitted_model_says_so(tmp_path):
    model = quick_model()
    for use in (
        lambda: model.predict_details(TEXTS),
        lambda: model.save(tmp_path / "model"),
        model.error_bound,
    ):
        with pytest.raises(NotFittedError):
            use()


def test_weights_decide_between_conflicting_labels():
    texts = [f"{words} n{at}" for words in ("apple", "apple", "engine") for at in range(15)]
    for heavy in "ab":
        y = np.repeat(list("abc"), 15)
        assert quick_model().fit(texts, y, np.where(y == heavy, 5, 1)).predict(["apple"]) == [heavy]


def test_a_weight_of_zero_leaves_a_document_out(model):
    other = quick_model().fit(["ignored words", *TEXTS], ["a", *LABELS], [0] + [1] * 90)
    np.testing.assert_array_equal(other.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_it_works_in_a_pipeline_under_grid_search():
    pipeline = make_pipeline(TfidfVectorizer(), quick_model())
    grid = {
        "routedstackingclassifier__base_models": [
            [("flat", BaseModel(LinearSVMClassifier(prune=9)))],
            QUICK_MEMBERS,
        ]
    }
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(TEXTS, LABELS)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.9


def test_label_lists_cross_validate_with_own_estimators_in_every_place():
    taxonomy = random_taxonomy(0, 7)
    texts, labels = generated_documents(taxonomy, 160, max_labels=2, signal=0.8)
    members = [("text", TEXT_PIPELINE), ("terms", LogisticRegression())]
    model = quick_model(taxonomy, base_models=members, stacker=LogisticRegression(), cv=2)
    scores = cross_val_score(model, texts, labels, cv=LabelSetKFold(2), scoring=make_hierarchical_scorer())
    assert scores.min() > 0.8


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        *(
            ({name: value}, name)
            for name, value in {
                "language": "english",
                "routing": "on",
                "max_routed_share": 2,
                "held_out": 1,
                "right_f1": 0,
                "multi_label": "yes",
                "keep_texts": "no",
                "max_labels": 0,
                "shortlist": 0,
                "max_error": 5,
                "cv": 1,
                "n_jobs": 0,
                "random_state": -1,
                "stacker": Ridge(),
                "specialist": PairStacker(n_trees=-1),
                "detector": "forest",
                "meta_features": len,
                "deferred": ["bert"],
                "base_models": [],
            }.items()
        ),
        ({"n_jobs": "all"}, "n_jobs"),
        ({"random_state": "seed"}, "random_state"),
        ({"deferred": "svm"}, "deferred must be a list"),
        ({"base_models": None, "preset": "best"}, "preset"),
        ({"base_models": MultinomialNB()}, "pairs"),
        ({"base_models": [MultinomialNB()]}, "pairs"),
        ({"base_models": QUICK_MEMBERS * 2}, "two models named 'svm'"),
        ({"base_models": [("own", LinearSVMClassifier(C=0))]}, "base model 'own': C must"),
        ({"base_models": [("own", node_name_similarity())]}, "'own' reads the nodes' names"),
        (
            {"taxonomy": Taxonomy.flat([*"abc", *range(3000)]), "stacker": MultinomialNB()},
            "use the default stacker",
        ),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, words):
    with pytest.raises(SettingError, match=words):
        quick_model(**settings).fit(TEXTS, LABELS)


def test_a_named_model_that_needs_text_is_refused_on_a_matrix():
    with pytest.raises(SettingError, match="'own' reads raw text"):
        quick_model(base_models=[("own", TEXT_PIPELINE)]).fit(term_matrix(TEXTS), LABELS)


@parametrize_with_checks(
    [quick_model(cv=2)],
    expected_failed_checks=lambda _: (
        WAIVED_LABEL_CHECKS
        | waived_weight_checks("repeated rows are dealt into other folds than weighted ones")
    ),
)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)
