import json
import pickle
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, log_loss

from base_models import BaseModel, CentroidClassifier, Examples, FineTunedClassifier
from base_models.neural.fine_tuned import validation_rows
from ensemble import RoutedStackingClassifier
from ensemble.routing import Routing
from hierarchy import ModelFileError, SettingError, Task, Taxonomy
from tests.support import generated_documents, random_taxonomy

TAXONOMY = random_taxonomy(0, size=9)


def examples_of(texts, labels, taxonomy=TAXONOMY, multi_label=None):
    encoded = taxonomy.encode(labels)
    task = Task.infer(taxonomy, encoded, multi_label)
    count = len(texts)
    return Examples(task, np.array(texts, object), encoded, np.ones(count, np.float32), np.zeros(count, bool))


def generated(count, seed=0, max_labels=1):
    """Texts of one weak word for each label, and four strong words that tell nothing."""
    _, labels = generated_documents(TAXONOMY, count, seed, max_labels)
    rng = np.random.default_rng(seed)
    noise = ["river", "music", "doctor", "winter", "engine", "garden", "money", "football", "church", "bread"]
    texts = [" ".join([*(f"t{label[1:]}" for label in own), *rng.choice(noise, 4)]) for own in labels]
    return examples_of(texts, labels)


def precision(scorer, examples):
    leaves = examples.task.assignable
    truth = examples.labels.toarray()[:, leaves]
    return average_precision_score(truth.ravel(), scorer.scores(examples.X)[:, leaves].ravel())


@pytest.fixture(scope="module")
def scorer(tiny_bert):
    return FineTunedClassifier(tiny_bert, max_epochs=1).learn(generated(120))


@pytest.mark.parametrize("max_labels", [1, 2])
@pytest.mark.parametrize("encoder", ["tiny_bert", "tiny_xlnet"])
def test_it_learns_and_its_scores_follow_the_taxonomy(encoder, max_labels, request):
    folder = request.getfixturevalue(encoder)
    training, fresh = generated(240, 0, max_labels), generated(150, 1, max_labels)
    before = FineTunedClassifier(folder, max_epochs=0).learn(training)
    after = FineTunedClassifier(folder, max_epochs=4, batch_size=16).learn(training)
    assert precision(after, fresh) > precision(before, fresh) + 0.1
    assert after.files["model.safetensors"] != before.files["model.safetensors"]
    scores = after.scores(fresh.X)
    parents, children = TAXONOMY.edges
    assert scores.shape == (150, len(TAXONOMY))
    assert (scores[:, children] <= scores[:, parents]).all()
    assert np.allclose(scores[:, TAXONOMY.is_leaf].sum(axis=1), 1, atol=1e-5) == (max_labels == 1)


def test_steps_that_only_do_harm_are_stopped_and_undone(tiny_bert, monkeypatch):
    from base_models.neural.cosine_head import CosineHead

    checks, temperature = [], CosineHead.temperature

    def ever_worse(*arguments):
        checks.append(replace(temperature(*arguments), loss=len(checks)))
        return checks[-1]

    training = generated(200)
    untouched = FineTunedClassifier(tiny_bert, max_epochs=0).learn(training)
    monkeypatch.setattr(CosineHead, "temperature", ever_worse)
    stopped = FineTunedClassifier(tiny_bert, max_epochs=2).learn(training)
    assert len(checks) == 1 + 3
    assert np.array_equal(stopped.scores(training.X), untouched.scores(training.X))


def test_temperature_scaling_tempers_odds_learned_from_noise(tiny_bert):
    training, fresh = generated(200), generated(200, 1)
    noisy = replace(training, labels=training.labels[np.random.default_rng(0).permutation(200)])
    leaves = np.flatnonzero(TAXONOMY.is_leaf)

    def loss(share):
        scorer = FineTunedClassifier(tiny_bert, max_epochs=0, validation_share=share).learn(noisy)
        return log_loss(fresh.labels.indices, scorer.scores(fresh.X)[:, leaves], labels=leaves)

    assert loss(0.3) < np.log(len(leaves)) + 0.1 < loss(0)


@pytest.mark.parametrize("weights", [(9, 1), (1, 9)])
def test_weights_settle_a_text_with_two_labels(tiny_bert, weights):
    taxonomy = Taxonomy.from_edges([(None, "a"), (None, "b"), (None, "unseen")])
    examples = examples_of(["river", "river", "music", "bread"] * 8, [["a"], ["b"]] * 16, taxonomy)
    examples = replace(examples, weights=np.array([*weights, 9 / weights[0], 9 / weights[1]] * 8, np.float32))
    scores = FineTunedClassifier(tiny_bert, max_epochs=30).learn(examples).scores(["river"])[0]
    assert scores[taxonomy.index["a"]] == pytest.approx(weights[0] / 10, abs=0.15)
    assert scores[taxonomy.index["unseen"]] == 0


@pytest.mark.parametrize(("labels", "multi_label"), [(["a"], False), (["a"], True), ([], True)])
def test_one_training_document_is_enough(tiny_bert, labels, multi_label):
    taxonomy = Taxonomy.from_edges([(None, "a"), (None, "b")])
    examples = examples_of(["river"], [labels], taxonomy, multi_label)
    scores = FineTunedClassifier(tiny_bert).learn(examples).scores(["river"])
    assert (scores >= 0.5).tolist() == [[bool(labels), False]]


def test_only_the_upper_layers_change(scorer, tiny_bert):
    from safetensors.numpy import load
    from transformers import AutoModel

    original = AutoModel.from_pretrained(tiny_bert).state_dict()
    tuned = load(scorer.files["model.safetensors"])
    changed = {name for name in original if not np.array_equal(original[name], tuned[name])}
    assert changed == {name for name in original if name.startswith("encoder.layer.1.")}


def test_the_seed_decides_and_the_callers_random_state_is_kept(scorer, tiny_bert, torch):
    model, examples = FineTunedClassifier(tiny_bert, max_epochs=1), generated(120)
    state = torch.manual_seed(7).get_state()
    again = model.learn(examples).scores(examples.X)
    assert torch.equal(torch.get_rng_state(), state)
    assert np.array_equal(again, scorer.scores(examples.X))
    assert not np.array_equal(again, model.learn(replace(examples, seed=1)).scores(examples.X))


def test_odd_texts_score_alike_alone_in_a_batch_and_after_pickling(scorer):
    texts = ["", "t3 \ud800", "river " * 5000, "t5 music"]
    together = scorer.scores(texts)
    assert np.allclose(together, np.vstack([scorer.scores([text]) for text in texts]), atol=0.02)
    assert np.array_equal(together, pickle.loads(pickle.dumps(scorer)).scores(texts))


def test_validation_spares_names_copies_and_each_labels_last_document():
    taxonomy = Taxonomy.from_edges([(None, f"n{node}") for node in range(31)])
    labels = [[f"n{min(row, 30)}"] for row in range(100)]
    examples = examples_of([*(f"text {row}" for row in range(80)), *["copy"] * 20], labels, taxonomy)
    examples.is_name[30:50] = True
    held = validation_rows(examples, examples.labels, 0.25, np.random.default_rng(0))
    assert held.sum() == held[50:80].sum() == 20


def test_a_saved_stack_carries_its_encoder(tiny_bert, tmp_path, tokenized):
    folder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    texts = generated_documents(TAXONOMY, 40, seed=1, signal=0.25)[0]
    members = [
        ("centroid", BaseModel(CentroidClassifier())),
        ("bert", FineTunedClassifier(folder, 12, max_epochs=1)),
    ]
    model = RoutedStackingClassifier(
        TAXONOMY, base_models=members, routing=Routing(cut=0.0), max_routed_share=0.5, cv=2, n_jobs=1
    )
    model.fit(*generated_documents(TAXONOMY, 120, signal=0.25))
    model.save(tmp_path / "model.hardstack")
    expected = model.predict_proba(texts)
    shutil.rmtree(folder)
    tokenized.clear()
    loaded = RoutedStackingClassifier.load(tmp_path / "model.hardstack")
    assert np.array_equal(loaded.predict_proba(texts), expected)
    assert 0 < len(tokenized) < len(texts)
    routes = model.predict_details(texts)["route"]
    assert set(tokenized) == set(np.array(texts)[routes == "specialist"])
    with zipfile.ZipFile(tmp_path / "model.hardstack") as archive:
        suffixes = {name.rpartition(".")[2] for name in archive.namelist()}
    assert suffixes == {"safetensors", "json", "npy", "sha256"}


@pytest.mark.parametrize(
    "name", ["../out.json", "{}/out.json", "..\\out.json", "code.py", "pytorch_model.bin"]
)
def test_only_plain_data_files_are_restored(scorer, name, tmp_path):
    altered = replace(scorer, files=scorer.files | {name.format(tmp_path): b"{}"})
    with pytest.raises(ModelFileError, match="no plain data file"):
        altered.scores(["river"])
    assert not list(tmp_path.iterdir())


def test_code_that_a_stored_configuration_names_is_ignored(scorer):
    config = json.loads(scorer.files["config.json"])
    config |= {"auto_map": {"AutoModel": "code.Model"}, "attn_implementation": "no such kernel"}
    altered = replace(scorer, files=scorer.files | {"config.json": json.dumps(config).encode()})
    assert np.array_equal(altered.scores(["river"]), scorer.scores(["river"]))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"model.safetensors": b"damaged"}, "[Hh]eader"),
        ({"tokenizer_config.json": b'{"tokenizer_class": "BertModel"}'}, "is no tokenizer"),
    ],
)
def test_damaged_files_are_refused(scorer, files, cause):
    with pytest.raises(ModelFileError, match=f"cannot be restored.*{cause}"):
        replace(scorer, files=scorer.files | files).scores(["river"])


@pytest.mark.parametrize(
    "setting",
    [
        {"max_tokens": 1},
        {"max_epochs": -1},
        {"learning_rate": 0},
        {"frozen_share": 1},
        {"batch_size": 0},
        {"validation_share": 0.9},
    ],
)
def test_a_setting_out_of_range_is_refused_by_name(setting):
    with pytest.raises(SettingError, match=f"{next(iter(setting))} must be"):
        FineTunedClassifier(**setting).check_settings()
