"""No estimate of a training document may have seen its label."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from detector import wrong_answers
from ensemble import RoutedStackingClassifier, Routing
from ensemble.outcome import Outcome
from ensemble.training import train
from hierarchy import Taxonomy
from tests.ensemble.support import PanelSpy, quick_model
from tests.support import generated_documents, random_taxonomy

TAXONOMY = Taxonomy.from_paths(["A/x", "A/y", "B/x", "B/y"])


def shuffled_fit(seed):
    """With half of the documents routed, so that the specialist is measured too."""
    texts, labels = generated_documents(TAXONOMY, 800)
    labels = [labels[at] for at in np.random.default_rng(seed).permutation(800)]
    spy = PanelSpy()
    model = RoutedStackingClassifier(
        TAXONOMY, routing=Routing(cut=0), max_routed_share=0.5, specialist=spy, cv=3, n_jobs=1
    )
    label_format, documents, recipe = model.training_inputs(texts, labels, None, None, None)
    _, outcome = train(recipe, label_format.task, documents)
    return spy.panel, outcome, documents.labels


@pytest.fixture(scope="module")
def shuffled():
    return [shuffled_fit(seed) for seed in (1, 2, 3)]


def test_shuffled_labels_keep_every_base_model_at_chance(shuffled):
    panel, _, labels = shuffled[0]
    leaves = TAXONOMY.is_leaf[panel.candidates.nodes]
    right = panel.candidates.among(labels)[leaves]
    for column in np.hstack([np.nan_to_num(panel.raw), panel.calibrated])[leaves].T:
        assert roc_auc_score(right, column) == pytest.approx(0.5, abs=0.06)


def test_shuffled_labels_keep_both_stackers_the_detector_and_confidence_at_chance(shuffled):
    # One shuffle's chance correlations are shared by all its folds, so several are pooled.
    outcome = Outcome.concatenate([own for _, own, _ in shuffled])
    wrong = np.concatenate(
        [wrong_answers(TAXONOMY, labels, own.verdict.answers) for _, own, labels in shuffled]
    )
    for route in (outcome.routed, ~outcome.routed):
        assert wrong[route].mean() == pytest.approx(0.75, abs=0.07)
    assert roc_auc_score(wrong, outcome.difficulty) == pytest.approx(0.5, abs=0.08)
    assert roc_auc_score(wrong, outcome.confidence) == pytest.approx(0.5, abs=0.08)
    assert outcome.confidence.mean() == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("max_labels", [1, 2])
def test_a_folds_labels_do_not_touch_its_candidates_raw_scores_or_sizes(max_labels):
    taxonomy, folds = random_taxonomy(0, 20), np.arange(120) % 3
    texts, labels = generated_documents(taxonomy, 120, max_labels=max_labels)
    others = generated_documents(taxonomy, 120, seed=1, max_labels=max_labels)[1]
    changed = [new if fold == 0 else old for old, new, fold in zip(labels, others, folds, strict=True)]
    spies = PanelSpy(), PanelSpy()
    for spy, y in zip(spies, (labels, changed), strict=True):
        quick_model(taxonomy, base_models=None, stacker=spy, cv=folds, shortlist=3).fit(texts, y)
    before, after = (spy.panel[folds == 0] for spy in spies)
    np.testing.assert_array_equal(before.candidates.to_dense(np.nan), after.candidates.to_dense(np.nan))
    np.testing.assert_array_equal(before.raw, after.raw)
    np.testing.assert_array_equal(before.sizes, after.sizes)
    assert not np.array_equal(*(spy.panel[folds == 1].raw for spy in spies), equal_nan=True)
    outside = taxonomy.close(taxonomy.encode(labels))[folds != 0].sum(axis=0)
    np.testing.assert_array_equal(before.sizes, outside[before.candidates.nodes])


@pytest.mark.parametrize("linked_by", ["copies", "groups"])
def test_copies_and_groups_do_not_vouch_for_each_other(linked_by):
    texts, labels = generated_documents(TAXONOMY, 150, signal=0)
    twins = [text.upper() if linked_by == "copies" else f"{text} again" for text in texts]
    groups = [*range(150)] * 2 if linked_by == "groups" else None
    model = quick_model(TAXONOMY).fit(texts + twins, labels * 2, groups=groups)
    assert model.review_.expected.wrong[-1] > 0.6 * 300
