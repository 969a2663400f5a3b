import numpy as np
import pytest

from base_models import CentroidClassifier
from ensemble import (
    ImportedScores,
    RoutedStackingClassifier,
    Routing,
    fit_bank,
    predict_bank,
    read_scores,
    score_models,
    training_folds,
    write_scores,
)
from hierarchy import InputError, Taxonomy
from tests.support import generated_documents

TAXONOMY = Taxonomy.from_edges([("a", "a1"), ("a", "a2"), (None, "b")])
TEXTS, LABELS = generated_documents(TAXONOMY, 80, signal=0.0)
IDS = np.array([f"d{number}" for number in range(80)])
CLASSES = np.array(["b", "a2", "a1"])
SCORES = np.where(np.array(LABELS) == CLASSES, 0.75, 0.125)
MODEL = RoutedStackingClassifier(TAXONOMY, base_models=[], cv=2, n_jobs=1)


@pytest.fixture
def files():
    """Two folds and the test documents, in reverse order."""
    folds = np.concatenate([training_folds(MODEL, TEXTS[:60], LABELS[:60]), np.full(20, 2)])
    return [
        {
            "ids": IDS[folds == fold][::-1],
            "classes": CLASSES,
            "training_ids": IDS[(folds != fold) & (folds < 2)],
            "scores": SCORES[folds == fold][::-1],
        }
        for fold in range(3)
    ]


def banks_from(files, folder, model=MODEL, **marks):
    for number, arrays in enumerate(files):
        np.savez(folder / f"{number}.npz", **arrays)
    imported = {"bert": ImportedScores(folder, **marks)}
    return score_models(
        model, TEXTS[:60], LABELS[:60], TEXTS[60:], ids=IDS[:60], test_ids=IDS[60:], imported=imported
    )


def test_scores_are_matched_by_id_and_class(files, tmp_path):
    banks = banks_from(files, tmp_path)
    dense = np.vstack([banks.train.scores["bert"].to_dense(), banks.test["bert"].to_dense()])
    np.testing.assert_array_equal(dense[:, [TAXONOMY.index[name] for name in CLASSES]], SCORES)
    np.testing.assert_array_equal(dense[:, TAXONOMY.index["a"]], SCORES[:, 1:].max(axis=1))
    outcome = predict_bank(MODEL, banks, fit_bank(MODEL, banks)[0])
    assert TAXONOMY.decode(outcome.verdict.answers) == LABELS[60:] and banks.fitted == ()


def test_deferred_scores_reach_only_the_specialist(files, tmp_path):
    members = [("centroid", CentroidClassifier())]
    model = RoutedStackingClassifier(TAXONOMY, base_models=members, routing=Routing(cut=0.0), cv=2, n_jobs=1)
    banks = banks_from(files, tmp_path, model, deferred=True)
    router, _ = fit_bank(model, banks)
    assert router.standard.models == ("centroid",)
    assert TAXONOMY.decode(predict_bank(model, banks, router).verdict.answers) == LABELS[60:]


def appended(name, extra):
    return lambda files: {name: np.append(files[0][name], extra(files))}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (appended("training_ids", lambda files: files[0]["ids"][0]), "documents that it was trained on"),
        (appended("training_ids", lambda files: "d79"), "trained on test documents: 'd79'"),
        (appended("training_ids", lambda files: "other"), "training ids that are not among"),
        (appended("ids", lambda files: "d79"), "has the shape"),
        (lambda files: {"ids": np.char.upper(files[0]["ids"])}, "ids that are not among the documents"),
        (lambda files: {"ids": files[0]["ids"].astype(object)}, "dtype=str"),
        (lambda files: {"ids": np.repeat(files[0]["ids"][:1], len(files[0]["ids"]))}, "repeats the ids"),
        (lambda files: {"classes": np.array(["b", "a2", "c"])}, "not nodes of the taxonomy: 'c'"),
        (lambda files: {"scores": np.log(files[0]["scores"])}, "probabilities from 0 to 1"),
        (lambda files: {"scores": files[0]["scores"] * np.nan}, "probabilities from 0 to 1"),
        (lambda files: {name: files[0][name][1:] for name in ("ids", "scores")}, "no file in"),
        (lambda files: files[1], "scores too"),
        (
            lambda files: (
                {name: files[0][name][1:] for name in ("ids", "scores")}
                | {"training_ids": files[0]["ids"][:1]}
            ),
            "does not follow the exported folds",
        ),
    ],
)
def test_a_faulty_file_is_refused(change, message, files, tmp_path):
    files[0] = files[0] | change(files)
    with pytest.raises(InputError, match=message):
        banks_from(files, tmp_path)


def test_a_written_file_reads_back(tmp_path):
    write_scores(tmp_path / "scores.npz", [7, 8], ["x", "y"], [], [[0.25, 0.75], [1, 0]])
    content = read_scores(tmp_path / "scores.npz")
    assert (content.ids.tolist(), content.scores.tolist()) == (["7", "8"], [[0.25, 0.75], [1, 0]])
    (tmp_path / "scores.npz").write_text("id,x,y")
    with pytest.raises(InputError, match="cannot read"):
        read_scores(tmp_path / "scores.npz")
