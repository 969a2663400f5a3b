import numpy as np
import pytest
from scipy import sparse

from hierarchy import InputError, SettingError, Taxonomy
from tests.ensemble.support import QUICK_MEMBERS, TextSpy, quick_model
from tests.support import generated_documents, lineage, term_matrix

TREE = Taxonomy.from_paths([f"{top}/{leaf}" for top in "ABC" for leaf in "xy"])
TEXTS, LABELS = generated_documents(TREE, 1200, seed=2, signal=0.25)
UNSEEN, TRUTH = generated_documents(TREE, 1000, seed=1, signal=0.25)


@pytest.fixture(scope="module")
def model():
    return quick_model(TREE, max_error=0.1, held_out=0.4).fit(TEXTS, LABELS)


@pytest.fixture(scope="module")
def unbounded():
    return quick_model(TREE).fit(TEXTS[:500], LABELS[:500])


def wrong(details):
    return np.array([given != true for given, true in zip(details.labels, TRUTH, strict=True)])


def test_answers_without_the_flag_keep_the_rate_and_another_needs_no_retraining(model):
    shares = []
    for rate in (None, 0.05):
        details = model.predict_details(UNSEEN, max_error=rate)
        assert wrong(details)[~details.review].mean() <= (rate or 0.1) < wrong(details).mean()
        shares.append(1 - details.review.mean())
        assert shares[-1] == pytest.approx(model.error_bound(rate).answered / 480, abs=0.07)
    assert shares[0] > shares[1] > 0.3


def test_a_rate_that_the_data_cannot_show_flags_everything(model):
    assert model.predict_details(UNSEEN[:50], max_error=0.001).review.all()
    assert "at least 2,302 held-out documents" in str(model.error_bound(0.001))


def test_without_a_rate_the_flag_marks_answers_more_likely_wrong_than_right(unbounded):
    details = unbounded.predict_details(UNSEEN)
    assert (details.review == (details.confidence < 0.5)).all()
    for part in np.array_split(np.argsort(details.confidence.to_numpy()), 3):
        assert 1 - wrong(details)[part].mean() == pytest.approx(details.confidence[part].mean(), abs=0.08)
    with pytest.raises(SettingError, match="train it with max_error"):
        unbounded.predict_details(UNSEEN[:1], max_error=0.1)
    with pytest.raises(SettingError, match="give max_error"):
        unbounded.error_bound()


def test_the_out_of_fold_error_rate_is_close_to_that_on_new_documents(unbounded):
    """Term weights, and the stages above the base models, are shared between folds: this must not flatter."""
    curve = unbounded.review_.expected
    assert -0.02 < curve.wrong[-1] / curve.total - wrong(unbounded.predict_details(UNSEEN)).mean() < 0.08


def test_texts_without_a_known_word_keep_their_rows_and_are_flagged(model):
    sure = " ".join(f"t{TREE.index['B/x']}w{word}" for word in range(6))
    details = model.predict_details(
        ["", sure, None, "qqq zzz", np.nan], ids=["01", 2, "c", "d", "e"], max_error=0.9
    )
    assert details.id.tolist() == ["01", "2", "c", "d", "e"]
    assert details.review.tolist() == [True, False, True, True, True]


def test_held_out_documents_are_never_learned_from_and_hand_picked_ones_always():
    texts = [f"{text} mark{row}" for row, text in enumerate(TEXTS[:200])]
    spy, groups = TextSpy(), np.arange(200) // 2
    model = quick_model(TREE, base_models=[*QUICK_MEMBERS, ("spy", spy)], max_error=0.2, held_out=0.5)
    model.fit(texts, LABELS[:200], groups=groups, hand_picked=np.arange(200) < 79)
    learned = np.isin(texts, spy.learned)
    assert learned[:80].all()
    assert (~learned).sum() == 60
    assert (learned[::2] == learned[1::2]).all()
    assert model.error_bound().held_out == 30
    known = np.isin([f"mark{row}" for row in range(200)], model.stack_.viewer.features.stems.terms)
    np.testing.assert_array_equal(known, learned)
    assert model.precedents_.ids == [str(row + 1) for row in np.flatnonzero(learned)]


def test_with_nothing_to_hold_out_everything_is_flagged():
    model = quick_model(TREE, max_error=0.5).fit(TEXTS[:60], LABELS[:60], hand_picked=[True] * 60)
    assert model.predict_details(TEXTS[:60]).review.all()
    assert "there are 0" in str(model.error_bound())


@pytest.mark.parametrize("kind", ["texts", "matrix"])
def test_a_calibration_sample_counts_its_new_documents_once_and_new_labels_as_errors(kind):
    X, y = np.array(TEXTS[:200]) if kind == "texts" else term_matrix(TEXTS[:200]), np.ravel(LABELS[:200])
    y[190:] = "new"
    rows = np.r_[90:200, 150:160]
    fresh = X[rows].toarray() if sparse.issparse(X) else X[rows]
    model = quick_model(max_error=0.9).fit(X[:100], y[:100], calibration=(fresh, y[rows]))
    bound = model.error_bound()
    assert len(model.precedents_.ids) == 100
    assert (bound.held_out, bound.wrong) == (100, np.sum(model.predict(X[100:]) != y[100:]))


def test_a_looser_rule_counts_near_misses_as_right():
    model = quick_model(TREE, right_f1=0.5, max_error=0.9)
    model.fit(TEXTS[:200], LABELS[:200], calibration=(UNSEEN[:200], TRUTH[:200]))
    tops = [(said[0][0], true[0][0]) for said, true in zip(model.predict(UNSEEN[:200]), TRUTH, strict=False)]
    assert model.error_bound().wrong == sum(said != true for said, true in tops)
    assert "at least 0.5" in model.review_.rule


def test_back_off_gives_the_deepest_node_that_is_sure_enough(unbounded):
    full, short = (unbounded.predict_details(UNSEEN, back_off=level) for level in (None, 0.8))
    probabilities = unbounded.node_probabilities(UNSEEN).to_dense()
    for row, (answer,) in enumerate(full.labels):
        sure = [node for node in lineage(TREE, answer) if probabilities[row, TREE.index[node]] >= 0.8]
        assert short.labels[row] == sorted(sure)[-1:]
        assert short.review[row] == (full.review[row] or answer not in sure)
    stopped = [row for row, answer in enumerate(short.labels) if answer in (["A"], ["B"], ["C"])]
    assert len(stopped) > 20
    assert np.mean([TRUTH[row][0][0] == short.labels[row][0] for row in stopped]) > 0.8
    assert short.confidence[stopped].min() >= 0.8


def test_back_off_leaves_the_answers_that_the_bound_accepts(model):
    full, short = (model.predict_details(UNSEEN, back_off=level) for level in (None, 0.999))
    assert (full.review == short.review).all()
    assert ((full.labels == short.labels) == ~full.review).all()


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_candidate_sets_hold_the_true_label_at_the_chosen_rate(model, coverage):
    sets = model.predict_details(UNSEEN, coverage=coverage).candidate_set
    assert np.mean([true[0] in own for true, own in zip(TRUTH, sets, strict=True)]) == pytest.approx(
        coverage, abs=0.06
    )
    assert sets.map(len).mean() < 3


def test_label_sets_are_covered_whole_and_can_be_capped():
    texts, labels = generated_documents(TREE, 900, max_labels=3, signal=0.4)
    model = quick_model(TREE, max_labels=2).fit(texts[:400], labels[:400])
    details = model.predict_details(texts[400:], coverage=0.9)
    assert set(details.labels.map(len)) == {1, 2}
    covered = [set(true) <= set(own) for true, own in zip(labels[400:], details.candidate_set, strict=True)]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.06)


def test_spot_checks_draw_sure_answers_by_id(model):
    plain, checked = (model.predict_details(UNSEEN, spot_check=share) for share in (0, 0.2))
    assert checked.spot_check[~plain.review].mean() == pytest.approx(0.2, abs=0.05)
    assert not checked.spot_check[plain.review].any()
    assert (checked.review == plain.review | checked.spot_check).all()
    part = model.predict_details(UNSEEN[500:], ids=range(501, 1001), spot_check=0.2)
    assert part.spot_check.tolist() == checked.spot_check[500:].tolist()


def test_candidates_are_the_best_labels_with_their_names(model):
    details, probabilities = (
        model.predict_details(UNSEEN[:30], n_candidates=2),
        model.predict_proba(UNSEEN[:30]),
    )
    for row, candidates in zip(probabilities, details.candidates, strict=True):
        best = np.argsort(-row)[:2]
        assert [(own["label"], own["name"]) for own in candidates] == [
            (node, node[-1]) for node in model.classes_[best]
        ]
        assert [own["probability"] for own in candidates] == pytest.approx(row[best], abs=1e-4)


def test_no_documents_give_no_rows_under_the_same_columns(model):
    options = {"coverage": 0.5, "spot_check": 0.1, "explain": True}
    none, one = (model.predict_details(texts, **options) for texts in ([], UNSEEN[:1]))
    assert (len(none), none.columns.tolist()) == (0, one.columns.tolist())


@pytest.mark.parametrize(
    "options",
    [
        {"n_candidates": -1},
        {"max_error": 5},
        {"back_off": 1},
        {"coverage": 0},
        {"coverage": 0.9999},
        {"spot_check": 2},
    ],
    ids=str,
)
def test_options_out_of_range_are_refused_by_name(model, options):
    with pytest.raises(SettingError, match=next(iter(options))):
        model.predict_details(UNSEEN[:1], **options)


@pytest.mark.parametrize("given", [{"hand_picked": [True]}, {"ids": ["a"]}, {"calibration": UNSEEN}])
def test_arguments_that_do_not_fit_the_documents_are_refused_by_name(given):
    with pytest.raises(InputError, match=next(iter(given))):
        quick_model(TREE).fit(TEXTS[:30], LABELS[:30], **given)
