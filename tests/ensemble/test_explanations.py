import json
import zipfile

import numpy as np
import pytest

from base_models import BaseModel, CentroidClassifier, MLACClassifier, NeighboursClassifier, TermSelector
from ensemble import RoutedStackingClassifier, Routing
from hierarchy import Taxonomy
from tests.ensemble.support import QUICK_MEMBERS, quick_model
from tests.fixtures.make_model import TAXONOMY, TRAINING

TEXTS, LABELS = list(TRAINING), list(TRAINING.values())
IDS = [f"d{row}" for row in range(len(TEXTS))]
MEMBERS = [
    *QUICK_MEMBERS,
    ("rules", BaseModel(MLACClassifier(), "top_down", selector=TermSelector(n_terms=60))),
    ("late", BaseModel(CentroidClassifier(), deferred=True)),
]


def explain(model, text):
    return model.predict_details([text], explain=True).explanation[0]


@pytest.fixture(scope="module")
def model():
    return quick_model(TAXONOMY, base_models=MEMBERS).fit(TEXTS, LABELS, np.arange(len(TEXTS)) > 0, ids=IDS)


def test_an_explanation_names_votes_precedents_terms_and_rules(model):
    found = explain(model, "Wheat BREADS and rolls")
    assert json.loads(json.dumps(found)) == found
    assert {name: own[0]["label"] for name, own in found["votes"].items()} == dict.fromkeys(
        dict(MEMBERS), "bakery"
    )
    assert {"breads", "rolls"} <= {own["term"] for own in found["terms"]} <= {"wheat", "breads", "rolls"}
    assert found["rules"]
    for rule in found["rules"]:
        assert rule["label"] in ("bakery", "food")
        assert set(rule["terms"]) <= {"wheat", "breads", "rolls"}


def test_a_training_text_is_its_own_first_precedent(model):
    for row, found in enumerate(model.predict_details(TEXTS, explain=True).explanation[1:], 1):
        assert found["precedents"][0] == {"id": IDS[row], "labels": [LABELS[row]], "similarity": 1}


def test_neighbours_among_node_names_are_no_precedents():
    taxonomy = Taxonomy.from_edges(
        [(None, node) for node in "abcde"], dict(zip("abcde", TEXTS, strict=False))
    )
    members = [("names", BaseModel(NeighboursClassifier(), learns_from="names"))]
    model = quick_model(taxonomy, base_models=members).fit(TEXTS[-4:], list("eded"))
    assert explain(model, TEXTS[0])["precedents"] == []


@pytest.mark.parametrize(("cut", "route"), [(0, "specialist"), (1, "standard")])
def test_the_route_is_explained_and_deferred_models_vote_only_on_it(cut, route):
    model = quick_model(TAXONOMY, base_models=MEMBERS, routing=Routing(cut=cut)).fit(TEXTS, LABELS)
    found = explain(model, "unheard of")
    assert found["route"].startswith(f"{route}: the 3 voting models")
    assert f"the cut of {cut:.2f}" in found["route"]
    assert ("late" in found["votes"]) == (route == "specialist")


def test_a_feature_matrix_is_explained_by_column():
    X = np.hstack([np.eye(3)[np.arange(30) % 3], np.eye(30)])
    model = quick_model().fit(X, np.arange(30) % 3)
    assert [own["term"] for own in explain(model, X[4])["terms"]] == ["feature 1", "feature 7"]


@pytest.mark.parametrize("keep_texts", [False, True])
def test_training_texts_are_stored_and_quoted_only_on_request(keep_texts, tmp_path):
    quick_model(TAXONOMY, base_models=None, detector=None, keep_texts=keep_texts).fit(TEXTS, LABELS).save(
        tmp_path / "model"
    )
    with zipfile.ZipFile(tmp_path / "model") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert {text.encode() in content for text in TEXTS} == {keep_texts}
    first = explain(RoutedStackingClassifier.load(tmp_path / "model"), TEXTS[3])["precedents"][0]
    assert first.get("text") == (TEXTS[3] if keep_texts else None)
