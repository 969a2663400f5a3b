import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ensemble import RoutedStackingClassifier, Routing, evaluate, score_bank, stage
from hierarchy import Taxonomy
from tests.ensemble.support import quick_model
from tests.support import generated_documents

RNG = np.random.default_rng(0)
Y = RNG.integers(4, size=2600)
# Three blocks of four columns: two tell of the class, and the last is noise alone.
X = np.hstack([np.eye(4)[Y] * signal + RNG.normal(size=(len(Y), 4)) for signal in (1.5, 1.0, 0)])
BLOCKS = {"strong": 0, "weak": 1, "noise": 2}


def stack(blocks=BLOCKS, calls=None, **settings):
    def reader(name):
        def read(rows):
            if calls is not None:
                calls.append(name)
            return rows[:, 4 * blocks[name] :][:, :4]

        return make_pipeline(FunctionTransformer(read), LogisticRegression())

    members = [(name, reader(name)) for name in blocks]
    return quick_model(base_models=members, **{"routing": "validated"} | settings).fit(X[:2000], Y[:2000])


def test_a_model_that_adds_nothing_is_not_run_but_is_still_evaluated():
    calls = []
    model = stack(calls=calls)
    assert model.roles_ == {"strong": "standard", "weak": "standard", "noise": "idle"}
    calls.clear()
    model.predict_details(X[2000:], explain=True)
    assert set(calls) == {"strong", "weak"}
    noise = evaluate(model, X[2000:], Y[2000:]).summary()["base_models"]["noise"]
    assert noise["idle"]
    assert noise["micro_hf1"] < 35


def test_an_idle_model_leaves_the_answers_of_a_stack_without_it():
    without = stack({"strong": 0, "weak": 1})
    np.testing.assert_array_equal(stack().predict_proba(X[2000:]), without.predict_proba(X[2000:]))


def test_of_two_equal_models_one_stays():
    assert sorted(stack({"first": 0, "second": 0}).roles_.values()) == ["idle", "standard"]


def test_a_deferred_twin_cannot_take_the_place_of_a_standard_model():
    model = stack({"weak": 1, "twin": 0, "strong": 0}, deferred=["twin"])
    assert model.roles_ == {"weak": "standard", "twin": "idle", "strong": "standard"}
    assert "the deferred models add nothing" in str(model.routing_)


@pytest.mark.parametrize(
    "settings",
    [
        {"routing": "off"},
        {"routing": "published"},
        {"routing": Routing(skip_idle=False)},
        {"stacker": LogisticRegression()},
        {"meta_features": [lambda votes: votes.scores["noise"].totals()]},
    ],
)
def test_every_model_runs_where_the_caller_may_count_on_it(settings):
    assert set(stack(**settings).roles_.values()) == {"standard"}


def test_documents_beyond_the_stackers_sample_are_judged_in_their_places(monkeypatch):
    monkeypatch.setattr(stage, "MAX_DOCUMENTS", 150)
    monkeypatch.setattr(score_bank, "BLOCK_SIZE", 64)
    texts, labels = generated_documents(Taxonomy.flat("abcd"), 400, signal=0.9)
    changed = list(range(7, 400, 40))
    for row in changed:
        labels[row] = ["b" if labels[row] == ["a"] else "a"]
    assert sorted(quick_model().audit(texts, labels).index) == changed


@pytest.mark.parametrize(("count", "signal", "max_labels"), [(80, 0.4, 1), (600, 0.9, 1), (600, 0.8, 2)])
def test_the_stack_keeps_up_with_its_best_model_on_small_or_separable_data(count, signal, max_labels):
    taxonomy = Taxonomy.from_paths([f"{top}/{leaf}" for top in "ABC" for leaf in "xyz"])
    texts, labels = generated_documents(taxonomy, count + 1000, signal=signal, max_labels=max_labels)
    model = RoutedStackingClassifier(taxonomy).fit(texts[:count], labels[:count])
    summary = evaluate(model, texts[count:], labels[count:]).summary()
    assert summary["micro_hf1"] > max(own["micro_hf1"] for own in summary["base_models"].values()) - 0.5
