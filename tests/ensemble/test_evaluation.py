import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from base_models import BaseModel, CentroidClassifier, LinearSVMClassifier, NeighboursClassifier
from ensemble import RoutedStackingClassifier
from ensemble.evaluation import evaluate
from ensemble.routing import Routing
from hierarchy import InputError
from tests.scoring import closed, scores_by_hand
from tests.support import generated_documents, random_taxonomy

TAXONOMY = random_taxonomy(1, dag=True)
MEMBERS = [
    ("centroid", BaseModel(CentroidClassifier())),
    ("svm", BaseModel(LinearSVMClassifier())),
    ("knn", BaseModel(NeighboursClassifier())),
]


@pytest.fixture(scope="module", params=[1, 3], ids=["one label", "label sets"])
def case(request):
    texts, labels = generated_documents(TAXONOMY, 500, max_labels=request.param, signal=0.3)
    model = RoutedStackingClassifier(
        TAXONOMY, base_models=MEMBERS, deferred=["svm"], routing=Routing(cut=0.3), cv=3, n_jobs=1
    ).fit(texts[:350], labels[:350])
    texts, labels = ["", *texts[351:]], labels[350:]
    labels[1], labels[2] = ["stranger"], [*labels[2], "stranger"]
    return model, texts, labels, evaluate(model, texts, labels)


def test_the_outcome_is_what_predict_gives(case):
    model, texts, labels, evaluation = case
    details, summary = model.predict_details(texts), evaluation.summary()
    routed = details["route"] == "specialist"
    assert 0 < routed.sum() < len(texts)
    assert summary["routing"]["share"] == pytest.approx(100 * routed.mean())
    assert evaluation.review.tolist() == details["review"].tolist()
    expected = scores_by_hand(TAXONOMY, labels, details["labels"])
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert json.loads(json.dumps(summary, allow_nan=False))["unknown_labels"] == ["stranger"]


def test_the_plain_stacker_is_the_model_with_nothing_routed(case, monkeypatch):
    model, texts, labels, evaluation = case
    monkeypatch.setattr(model, "stack_", replace(model.stack_, router=model.stack_.router.with_cut(1.0)))
    expected, summary = scores_by_hand(TAXONOMY, labels, model.predict(texts)), evaluation.summary()
    assert {name: summary["plain_stacker"][name] for name in expected} == pytest.approx(expected)
    gain = summary["micro_hf1"] - expected["micro_hf1"]
    assert summary["routing"]["micro_hf1_gain"] == pytest.approx(gain)


def test_batches_change_no_figure(case, monkeypatch):
    model, texts, labels, evaluation = case
    monkeypatch.setattr("ensemble.score_bank.BLOCK_SIZE", 37)
    monkeypatch.setattr(model, "n_jobs", 2)
    assert evaluate(model, texts, labels).summary() == evaluation.summary()


def test_deferred_models_answer_every_document_but_have_no_say_in_the_majority(case):
    *_, evaluation = case
    models = evaluation.summary()["base_models"]
    assert {name: own["deferred"] for name, own in models.items()} == {
        "centroid": False,
        "svm": True,
        "knn": False,
    }
    assert evaluation.answers["svm"].shape[0] == len(evaluation)
    assert np.array_equal(evaluation.majority_wrong, evaluation.wrong_models[:, [0, 2]].all(axis=1))
    assert evaluation.wrong_models[1].all()


def test_the_detector_and_review_figures(case):
    _, _, labels, evaluation = case

    def errors(answers):
        pairs = zip(labels, TAXONOMY.decode(answers), strict=True)
        return np.array([closed(TAXONOMY, true) != closed(TAXONOMY, said) for true, said in pairs])

    wrong, difficulty = errors(evaluation.plain.answers), evaluation.outcome.difficulty
    detector, flagged = evaluation.detector_summary(), evaluation.outcome.routed
    assert detector["stacker_errors"]["at_cut"] == pytest.approx(
        {
            "precision": 100 * precision_score(wrong, flagged),
            "recall": 100 * recall_score(wrong, flagged),
            "macro_f1": 100 * f1_score(wrong, flagged, average="macro"),
        }
    )
    for name, doubt in (("auc", difficulty), ("stacker_auc", -evaluation.plain.margins[:, 0])):
        pairs = np.sign(doubt[wrong][:, None] - doubt[~wrong])
        assert detector[name] == pytest.approx(50 + 50 * pairs.mean())
    answered = errors(evaluation.outcome.verdict.answers)[~evaluation.review]
    assert evaluation.review_summary()["error"] == pytest.approx(100 * answered.mean())
    assert evaluation.review[0]


def test_a_label_outside_the_shortlist_or_the_model_is_missed():
    texts = [f"word{row % 8} filler{row % 3} row{row}" for row in range(80)]
    model = RoutedStackingClassifier(base_models=MEMBERS[:1], shortlist=1, routing="off", cv=2, n_jobs=1)
    model.fit(texts, [row % 8 for row in range(80)])
    summary = evaluate(model, ["word4", "word5", "word6", "word7"], [4, 5, 7, 99]).summary()
    assert (summary["shortlist_recall"], summary["exact_match"], summary["micro_hf1"]) == (50, 50, 50)
    assert summary["detector"]["stacker_errors"]["at_cut"]["precision"] is None
    with pytest.raises(InputError, match="2 documents to evaluate, and labels for 1"):
        evaluate(model, ["word1", "word2"], [1])
