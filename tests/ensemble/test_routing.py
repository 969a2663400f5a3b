from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from base_models import Member
from ensemble import ClassicalStacker, RoutedStackingClassifier, Routing
from ensemble.routing import balanced_sample, choose_cut
from hierarchy import SettingError, Taxonomy
from tests.ensemble.support import QUICK_MEMBERS, PanelSpy, TextSpy, quick_model
from tests.support import generated_documents


class Reader(Member):
    """Its probabilities for the four classes are four columns of the input."""

    view = "input"

    def __init__(self, block):
        self.block = block

    def learn(self, examples):
        return self

    def scores(self, X):
        return X.reshape(len(X), -1, 4)[:, self.block]


def planted(count, seed):
    """On a quarter of the documents, three models lean to one wrong class. A fourth is not misled."""
    rng = np.random.default_rng(seed)
    y, decoy, difficult = rng.integers(0, 4, count), rng.integers(0, 4, count), rng.random((count, 1)) < 0.25
    shared = np.where(difficult, 1.5 * np.eye(4)[decoy], 4 * np.eye(4)[y])
    odds = np.stack([shared, shared, shared, 3 * np.eye(4)[y]], axis=1) + rng.normal(0, 0.7, (count, 4, 4))
    return softmax(odds, axis=2).reshape(count, -1), y


X, Y = planted(600, 0)
UNSEEN, TRUTH = planted(1000, 1)


def fit(**settings):
    members = [(name, Reader(block)) for block, name in enumerate(["a", "b", "c", "expert"])]
    return RoutedStackingClassifier(base_models=members, n_jobs=1, **{"deferred": ["expert"]} | settings).fit(
        X, Y
    )


def fit_quickly(**settings):
    return fit(**{"detector": DecisionTreeClassifier(min_samples_leaf=10)} | settings)


def routed(model):
    return (model.predict_details(UNSEEN).route == "specialist").to_numpy()


def right_at(model, cut):
    stack = replace(model.stack_, router=model.stack_.router.with_cut(cut))
    return stack.predict(UNSEEN, 1)[0].verdict.answers.indices == TRUTH


def test_default_routing_beats_the_standard_stacker_and_random_routing():
    model = fit()
    share, accuracy = routed(model).mean(), model.score(UNSEEN, TRUTH)
    standard, specialist = right_at(model, 1), right_at(model, -1)
    assert 0.1 < share < 0.45
    assert model.routing_.share == pytest.approx(share, abs=0.06)
    assert model.routing_.gain == pytest.approx(accuracy - standard.mean(), abs=0.05)
    np.testing.assert_array_equal(
        model.predict(UNSEEN) == TRUTH, np.where(routed(model), specialist, standard)
    )
    at_random = (1 - share) * standard.mean() + share * specialist.mean()
    assert accuracy > at_random + 0.05 > standard.mean() + 0.05


@pytest.mark.parametrize("routing", ["validated", "published"])
def test_the_routed_share_can_be_capped(routing):
    model = fit(routing=routing, max_routed_share=0.05, detector=LogisticRegression(max_iter=500))
    assert 0 < model.routing_.share <= 0.05
    # The cap fixes the cut, so new documents follow it only roughly. Uncapped, a quarter would go.
    assert routed(model).mean() < 0.15


def test_published_routing_defers_nothing_and_trains_a_balanced_uninformed_specialist():
    stacker, specialist = PanelSpy(), PanelSpy()
    model = fit(routing="published", stacker=stacker, specialist=specialist)
    assert stacker.panel.models == specialist.panel.models == ("a", "b", "c", "expert")
    n_difficult = np.sum(np.sum(X.reshape(-1, 4, 4).argmax(axis=2) != Y[:, None], axis=1) > 2)
    assert len(specialist.panel) == 2 * n_difficult
    assert specialist.panel.context.size == 0
    details = model.predict_details(UNSEEN)
    assert (details.route == "specialist").any()
    assert ((details.difficulty > 0.5) == (details.route == "specialist")).all()


def test_with_routing_off_one_stacker_reads_every_model():
    specialist = PanelSpy()
    model = fit_quickly(routing="off", specialist=specialist)
    assert not routed(model).any()
    assert not len(specialist.panel)
    assert model.score(UNSEEN, TRUTH) > 0.95
    assert "routing is off" in str(model.routing_)


def test_nothing_is_routed_to_a_specialist_that_does_worse():
    model = fit_quickly(specialist=DummyClassifier(strategy="constant", constant=0), deferred=[])
    assert not routed(model).any()
    assert "adds next to nothing" in str(model.routing_)


def test_own_stacker_specialist_detector_and_meta_features_are_used():
    def leans_to_the_first_class(votes):
        return votes.nodes[:, 0, 0] == 0

    specialist = PanelSpy()
    model = fit(
        routing=Routing(cut=0.9),
        stacker=DummyClassifier(strategy="constant", constant=2),
        specialist=specialist,
        detector=DummyClassifier(strategy="constant", constant=-1),
        meta_features=[leans_to_the_first_class],
    )
    assert set(model.predict(UNSEEN)) == {2}
    assert np.ptp(model.predict_details(UNSEEN).difficulty) == 0
    assert specialist.panel.models == ("a", "b", "c", "expert")
    np.testing.assert_array_equal(specialist.panel.context[:, -1], X[:, :4].argmax(axis=1) == 0)


def test_the_classical_stacker_is_its_classifier_on_probabilities_side_by_side():
    spy = PanelSpy()
    fit_quickly(routing="off", stacker=spy)
    columns = spy.panel.calibrated.reshape(600, -1)
    found = ClassicalStacker().learn(spy.panel, spy.labels, np.ones(600), 0).probabilities(spy.panel)
    expected = LogisticRegression().fit(columns, Y).predict_proba(columns)
    np.testing.assert_allclose(found.to_dense(), expected, atol=5e-3)


def test_a_deferred_model_sees_the_routed_texts_alone():
    texts, labels = generated_documents(Taxonomy.flat("abcd"), 300, signal=0.2)
    spy = TextSpy()
    spy.deferred = True
    model = quick_model(base_models=[*QUICK_MEMBERS, ("spy", spy)], routing=Routing(cut=0.3))
    model.fit(texts[:200], labels[:200])
    spy.scored.clear()
    routes = model.predict_details(texts[200:]).route
    assert 0 < len(spy.scored) < 100
    assert spy.scored == np.array(texts[200:])[routes == "specialist"].tolist()
    spy.scored.clear()
    model.predict(np.array(texts[200:])[routes == "standard"])
    assert spy.scored == []


def test_the_cut_stops_where_the_gain_does():
    difficulty = np.linspace(1, 0, 100)
    gains = np.where(np.arange(100) < 20, 1, -0.1)
    report = choose_cut("validated", difficulty, gains, 1)
    assert (report.share, report.gain) == (0.2, 0.2)
    assert choose_cut("validated", difficulty, gains, 0.1).share == 0.1
    assert choose_cut("validated", difficulty, -np.abs(gains), 1).share == 0


def test_a_balanced_sample_keeps_all_of_the_smaller_side():
    difficult = np.arange(50) < 10
    sample = balanced_sample(difficult, 0)
    assert (sample[difficult].sum(), sample[~difficult].sum()) == (10, 10)


def test_one_model_must_stay_to_vote():
    with pytest.raises(SettingError, match="every base model is deferred"):
        fit(deferred=["a", "b", "c", "expert"])
