import shutil
from collections import Counter

import numpy as np
import pytest

from base_models import BaseModel, CentroidClassifier
from base_models.neural.checkpoint import Checkpoint, has_bfloat16
from base_models.neural.encoder import FrozenEncoder
from ensemble import RoutedStackingClassifier
from ensemble.routing import Routing
from hierarchy import ModelFileError
from tests.support import generated_documents, random_taxonomy

TAXONOMY = random_taxonomy(0, size=9)
TEXTS, LABELS = generated_documents(TAXONOMY, 150, signal=0.25)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARDSTACK_CACHE", str(tmp_path / "cache"))


def fitted(encoder, routing):
    members = [
        ("words", BaseModel(CentroidClassifier())),
        ("embedding", BaseModel(CentroidClassifier(), view="embedding", deferred=True)),
    ]
    model = RoutedStackingClassifier(
        TAXONOMY, base_models=members, routing=routing, max_routed_share=0.4, encoder=encoder, cv=3, n_jobs=1
    )
    return model.fit(TEXTS, LABELS)


def test_each_text_is_embedded_once_and_new_ones_only_if_routed(tiny_bert, tokenized):
    fitted(tiny_bert, "off")
    model = fitted(tiny_bert, Routing(cut=0.0))
    assert set(TEXTS) <= set(tokenized)
    assert set(Counter(tokenized).values()) == {1}
    tokenized.clear()
    texts = np.array(generated_documents(TAXONOMY, 80, seed=1, signal=0.25)[0], object)
    routed = texts[model.predict_details(texts.tolist())["route"] == "specialist"]
    assert 0 < len(routed) < len(texts)
    assert sorted(tokenized) == sorted(routed)


@pytest.mark.parametrize("encoder", ["tiny_bert", "tiny_xlnet"])
def test_embeddings_equal_plain_unbatched_mean_pooling(encoder, request, torch):
    from transformers import AutoModel, AutoTokenizer

    folder = request.getfixturevalue(encoder)
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).eval()
    texts = ["", "t1", *(text[: 3 * row] for row, text in enumerate(TEXTS[:20])), "t2 " * 900]
    with torch.no_grad():
        inputs = [tokenizer(text, truncation=True, max_length=24, return_tensors="pt") for text in texts]
        means = torch.stack([network(own["input_ids"]).last_hidden_state[0].mean(0) for own in inputs])
    frozen = FrozenEncoder.load(folder, 24)
    tolerance = 0.02 if has_bfloat16(frozen.checkpoint.network.device) else 1e-5
    assert np.allclose(frozen.transform(texts), torch.nn.functional.normalize(means).numpy(), atol=tolerance)


def test_a_changed_encoder_is_noticed_and_has_its_own_cache(tiny_bert, tmp_path):
    folder = str(shutil.copytree(tiny_bert, tmp_path / "encoder"))
    model = fitted(folder, "off")
    model.save(tmp_path / "model.hardstack")
    assert RoutedStackingClassifier.load(tmp_path / "model.hardstack").predict(TEXTS) == model.predict(TEXTS)
    before = FrozenEncoder.load(folder, 192).transform(TEXTS[:2])
    network = Checkpoint.load(tiny_bert).network
    network.encoder.layer[1].output.LayerNorm.bias.data += 0.5
    network.save_pretrained(folder)
    with pytest.raises(ModelFileError, match="has changed since this model was trained"):
        RoutedStackingClassifier.load(tmp_path / "model.hardstack").predict(TEXTS)
    assert not np.allclose(FrozenEncoder.load(folder, 192).transform(TEXTS[:2]), before, atol=0.01)
