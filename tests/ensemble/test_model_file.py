import errno
import hashlib
import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from base_models import BaseModel, LogisticClassifier, TermSelector, TopDown
from ensemble import RoutedStackingClassifier, Routing
from ensemble.model_encoding import Decoder, Encoder
from ensemble.model_file import FORMAT_VERSION
from hierarchy import InputError, ModelFileError
from tests.ensemble.support import quick_model
from tests.fixtures import make_model
from tests.fixtures.make_model import QUERIES, TAXONOMY, TRAINING
from tests.support import generated_documents, random_taxonomy, term_matrix

load = RoutedStackingClassifier.load
TEXTS, LABELS = list(TRAINING), list(TRAINING.values())


class OwnClassifier(MultinomialNB):
    pass


def first_vote(votes):
    return votes.nodes[:, 0, 0]


def small_model(**settings):
    return quick_model(TAXONOMY, **{"detector": None} | settings).fit(TEXTS, LABELS)


@pytest.fixture(scope="module")
def model():
    return small_model()


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.hardstack")
    return tmp_path / "model.hardstack"


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes, fresh_checksums=False):
    files = contents(path) | changes
    if fresh_checksums:
        manifest = json.loads(files["manifest.json"])
        manifest["checksums"] = {
            name: hashlib.sha256(files[name]).hexdigest() for name in manifest["checksums"]
        }
        files["manifest.json"] = json.dumps(manifest).encode()
        files["manifest.sha256"] = hashlib.sha256(files["manifest.json"]).hexdigest()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def assert_same_answers(first, second, X=QUERIES):
    pd.testing.assert_frame_equal(
        *(own.predict_details(X, explain=True) for own in (first, second)), check_exact=True
    )
    assert repr(first.predict(X)) == repr(second.predict(X))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_committed_model_of_each_format_gives_its_recorded_answers(version):
    model, answers = make_model.paths(version)
    recorded = pd.DataFrame(json.loads(answers.read_text()))
    pd.testing.assert_frame_equal(make_model.answers(load(model)), recorded, atol=2e-3)


@pytest.mark.parametrize("max_labels", [1, 2], ids=["texts", "matrix and label sets"])
def test_a_preset_model_survives_saving_and_pickling_and_holds_only_plain_files(max_labels, tmp_path):
    taxonomy = random_taxonomy(0, dag=True)
    texts, labels = generated_documents(taxonomy, 300, max_labels=max_labels, signal=0.3)
    X = texts if max_labels == 1 else term_matrix(texts)
    model = RoutedStackingClassifier(taxonomy, routing=Routing(cut=0.3), max_error=0.3, cv=2, n_jobs=1)
    model.fit(X, labels).save(tmp_path / "model")
    assert {name.rpartition(".")[2] for name in contents(tmp_path / "model")} == {"json", "sha256", "npy"}
    assert b"base_models." not in contents(tmp_path / "model")["state.json"]
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_same_answers(model, copy, X[:40])
        assert (copy.error_bound(), copy.routing_) == (model.error_bound(), model.routing_)
        assert vars(copy).keys() == vars(model).keys()


@pytest.mark.parametrize(
    "settings",
    [
        {"cv": pd.Series(np.arange(30) % 2), "random_state": np.int64(3)},
        {"cv": range(30), "deferred": {"knn"}, "random_state": np.random.RandomState(0)},
        {
            "base_models": [
                ("own", BaseModel([LogisticClassifier()], TopDown("threshold"), selector=TermSelector()))
            ]
        },
    ],
)
def test_a_loaded_model_can_be_fitted_again(settings, tmp_path):
    model = small_model(**settings)
    model.save(tmp_path / "model")
    assert_same_answers(load(tmp_path / "model").fit(TEXTS, LABELS), model.fit(TEXTS, LABELS))


def test_the_manifest_describes_the_model_and_a_refit_writes_the_same_bytes(path, tmp_path):
    manifest = json.loads(contents(path)["manifest.json"])
    assert (manifest["format_version"], manifest["parameters"]["items"]["cv"]) == (2, 3)
    assert manifest["taxonomy"]["fields"]["nodes"]["items"] == list(TAXONOMY.nodes)
    small_model().save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    other = quick_model(TAXONOMY).fit([*TEXTS[:-1], "another text"], LABELS)
    assert load(path).fingerprint_ == manifest["training_fingerprint"] != other.fingerprint_


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_rising_integers_take_about_a_byte_each_and_any_come_back_exactly(dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    rising = np.concatenate([rng.integers(0, 257, 500).cumsum() for _ in range(20)]).astype(dtype)
    rising[[0, 7, 8, -1]] = limits.min, limits.max, limits.min, -1
    scattered = rng.integers(limits.min, limits.max, len(rising), dtype)
    for array, bytes_each in ((rising, 1.2), (scattered, 1.01 * rising.itemsize)):
        files = {}
        encoded = Encoder(files.__setitem__).encode(array)
        np.testing.assert_array_equal(Decoder(files.get, ()).decode(encoded), array, strict=True)
        assert sum(map(len, files.values())) < bytes_each * len(array)


def test_scikit_learn_estimators_go_through_skops(tmp_path):
    members = [("pipeline", make_pipeline(TfidfVectorizer(), MultinomialNB()))]
    model = small_model(base_models=members, stacker=LogisticRegression(), detector=LogisticRegression())
    model.save(tmp_path / "model")
    assert_same_answers(model, load(tmp_path / "model"))


def test_own_code_loads_only_when_all_of_it_is_named_as_trusted(tmp_path):
    model = small_model(base_models=[("own", OwnClassifier())], meta_features=[first_vote])
    model.save(tmp_path / "model")
    names = [f"{__name__}.OwnClassifier", f"{__name__}.first_vote"]
    with pytest.raises(ModelFileError, match=f"may run any code: {', '.join(names)}"):
        load(tmp_path / "model")
    with pytest.raises(ModelFileError, match=f"may run any code: {names[1]}"):
        load(tmp_path / "model", names[0])
    assert_same_answers(model, load(tmp_path / "model", names))


@pytest.mark.parametrize("kept", [0, 0.3, 0.999])
def test_a_truncated_file_is_refused(path, kept):
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ModelFileError, match=r"model\.hardstack is truncated"):
        load(path)


def test_a_flipped_byte_is_refused_or_changes_nothing(model, path):
    whole, expected, n_refused = path.read_bytes(), model.predict_proba(QUERIES), 0
    directory = whole.index(b"PK\x01\x02")
    for place in [*np.linspace(0, len(whole) - 1, 40, dtype=int), *range(directory, directory + 46)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 14]) + whole[place + 1 :])
        try:
            np.testing.assert_array_equal(load(path).predict_proba(QUERIES), expected)
        except ModelFileError:
            n_refused += 1
    assert n_refused > 40


@pytest.mark.parametrize("name", ["manifest.json", "state.json", "data/1.npy"])
def test_an_altered_part_is_named(path, name):
    rewrite(path, {name: contents(path)[name] + b" "})
    with pytest.raises(ModelFileError, match=f"{name} has been altered"):
        load(path)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("manifest.json", b'"format_version": 2', b'"format_version": 3', "newer format 3.*upgrade"),
        ("manifest.json", b"hardstack-model", b"another-model", "not a hardstack model"),
        ("manifest.json", b'"preset"', b'"novelty"', "novelty"),
        ("state.json", b'"class": "stack"', b'"class": "pathlib.Path"', "does not know"),
        ("state.json", b'"stack_"', b'"other_"', "damaged"),
    ],
)
def test_a_whole_file_that_this_release_cannot_use_is_refused(path, name, old, new, words):
    rewrite(path, {name: contents(path)[name].replace(old, new)}, fresh_checksums=True)
    with pytest.raises(ModelFileError, match=words):
        load(path)


def test_a_pickled_array_is_refused(path):
    np.save(buffer := io.BytesIO(), np.array([{}]), allow_pickle=True)
    rewrite(path, {"data/1.npy": buffer.getvalue()}, fresh_checksums=True)
    with pytest.raises(ModelFileError, match="allow_pickle"):
        load(path)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "missing", tmp_path):
        with pytest.raises(ModelFileError, match=f"{path.name} cannot be read"):
            load(path)


def test_a_failed_save_leaves_the_previous_file_and_nothing_else(model, path, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    with pytest.raises(ModelFileError, match="top level of a module"):
        small_model(meta_features=[lambda votes: first_vote(votes)]).save(path)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", full_disk)
    with pytest.raises(InputError, match="No space left"):
        model.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
