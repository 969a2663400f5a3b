import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from base_models import BaseModel, CentroidClassifier, FineTunedClassifier
from base_models.neural.encoder import FrozenEncoder
from base_models.neural.fine_tuned import FineTunedScorer
from ensemble import RoutedStackingClassifier
from ensemble.model_encoding import Decoder, Encoder
from hierarchy import SettingError, Task
from tests.support import generated_documents, random_taxonomy

TAXONOMY = random_taxonomy(0)
INSTALL = r"pip install '\.\[neural\]'"


@pytest.fixture(params=["frozen", "fine_tuned"])
def fit_with(request, monkeypatch):
    monkeypatch.setattr("ensemble.classifier.train", lambda *_: pytest.fail("training began"))

    def fit(encoder):
        frozen = BaseModel(CentroidClassifier(), view="embedding", deferred=True)
        neural = frozen if request.param == "frozen" else FineTunedClassifier(encoder)
        members = [("words", BaseModel(CentroidClassifier())), ("neural", neural)]
        model = RoutedStackingClassifier(TAXONOMY, base_models=members, encoder=encoder)
        model.fit(*generated_documents(TAXONOMY, 30))

    return fit


@pytest.fixture(params=["torch", "transformers"])
def without_extra(request, monkeypatch):
    monkeypatch.setitem(sys.modules, request.param, None)


def test_a_missing_extra_is_refused_before_training(fit_with, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(SettingError, match=INSTALL):
        fit_with("any")


@pytest.mark.usefixtures("without_extra")
def test_stored_neural_models_ask_for_the_extra():
    task = Task(TAXONOMY, False, TAXONOMY.is_leaf)
    head = (np.arange(2), np.zeros(4), np.ones((2, 4)), np.zeros(2))
    parts = [FrozenEncoder("any", 8, "digest"), FineTunedScorer(task, {"config.json": b"{}"}, 8, *head)]
    files = {}
    frozen, fine_tuned = Decoder(files.__getitem__, ()).decode(Encoder(files.__setitem__).encode(parts))
    for use in (frozen.transform, fine_tuned.scores):
        with pytest.raises(SettingError, match=INSTALL):
            use(["a text"])


@pytest.mark.parametrize("fault", ["no folder", "no weights", "damaged weights", "no tokenizer", "generator"])
def test_an_unloadable_encoder_is_refused_before_training(fit_with, fault, tiny_bert, tmp_path):
    folder = Path(shutil.copytree(tiny_bert, tmp_path / "encoder"))
    match fault:
        case "no folder":
            shutil.rmtree(folder)
        case "no weights":
            (folder / "model.safetensors").unlink()
        case "damaged weights":
            (folder / "model.safetensors").write_bytes(b"damaged")
        case "no tokenizer":
            for path in folder.glob("tokenizer*"):
                path.unlink()
        case "generator":
            from transformers import T5Config, T5Model

            T5Model(T5Config(vocab_size=8, d_model=8, d_ff=8, num_layers=1)).save_pretrained(folder)
    with pytest.raises(SettingError, match=r"cannot be loaded.*give a folder that holds it"):
        fit_with(str(folder))
