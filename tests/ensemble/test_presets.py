import numpy as np
import pytest

from ensemble import RoutedStackingClassifier, Routing
from ensemble.presets import suits
from ensemble.routing import choose_cut
from hierarchy import NodeScores, Task, Taxonomy
from hierarchy.decoding import Decoder, sum_upward
from tests.support import generated_documents

TAXONOMY = Taxonomy.from_paths(["A/x", "A/y", "B/x", "B/y"])
TEXTS, LABELS = generated_documents(TAXONOMY, 150, signal=0.3)


def test_too_few_documents_for_a_cut_leave_no_model_deferred():
    assert RoutedStackingClassifier(TAXONOMY).fit(TEXTS, LABELS).stack_.router.deferred == [
        "knn",
        "centroid_knn",
    ]
    assert RoutedStackingClassifier(TAXONOMY).fit(TEXTS[:60], LABELS[:60]).stack_.router.deferred == []


def test_only_the_ratios_of_sample_weights_count():
    weights = 1.0 + np.arange(150) % 2
    small, large = (
        RoutedStackingClassifier(TAXONOMY, "fast").fit(TEXTS, LABELS, weights * k) for k in (2**-10, 512)
    )
    np.testing.assert_array_equal(small.predict_proba(TEXTS), large.predict_proba(TEXTS))


def test_routing_everything_gives_the_answers_of_routing_off():
    everything, off = (RoutedStackingClassifier(TAXONOMY, routing=own) for own in (Routing(cut=0), "off"))
    probabilities = [
        model.fit(TEXTS[:120], LABELS[:120]).predict_proba(TEXTS[120:]) for model in (everything, off)
    ]
    np.testing.assert_array_equal(*probabilities)


def test_a_described_specialist_reads_the_meta_features():
    def n_features(routing):
        texts, labels = generated_documents(TAXONOMY, 220, signal=0.2)
        model = RoutedStackingClassifier(TAXONOMY, "fast", routing=routing).fit(texts, labels)
        return model.stack_.router.specialist.combiner._booster.num_feature()

    assert n_features(Routing(cut=0.5, described=True)) == n_features(Routing(cut=0.5)) + 7 * TAXONOMY.depth


def test_a_wide_flat_taxonomy_leaves_out_the_costly_models():
    assert suits("top_down_adaboost", TAXONOMY)
    assert not suits("top_down_adaboost", Taxonomy.flat(range(300)))
    assert suits("top_down_svm", Taxonomy.flat(range(300)))
    assert suits("flat_svm", Taxonomy.flat(range(300)))
    assert not suits("flat_svm", Taxonomy.from_edges((f"p{leaf // 70}", leaf) for leaf in range(4900)))


def test_noise_after_a_clear_gain_does_not_hide_it():
    gains = np.zeros(500)
    gains[:10], gains[100:104], gains[200:203] = 1, -1, 1
    assert choose_cut("validated", np.linspace(1, 0, 500), gains, 1).gain > 0.015


@pytest.mark.parametrize(("favour", "answer"), [("exact", "B/x"), ("micro", "A/x")])
def test_favouring_f1_takes_the_likelier_branch(favour, answer):
    """B/x is the likeliest label, but A/x expects (0.6 + 0.35) / 2 of F1 against (0.4 + 0.38) / 2."""
    exclusive = NodeScores.from_dense(np.array([[np.nan, np.nan, 0.35, 0.25, 0.38, 0.02]]))
    probabilities, labels = sum_upward(TAXONOMY, exclusive), TAXONOMY.encode([["A/x"]])
    decoder = Decoder.learn(Task.infer(TAXONOMY, labels), probabilities, labels, favour)
    assert TAXONOMY.decode(decoder.decode(probabilities)) == [[answer]]
