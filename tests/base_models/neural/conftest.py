import pytest

from base_models.neural.checkpoint import TRIAL_TEXTS, Checkpoint, quiet_transformers, seeded


@pytest.fixture(scope="session")
def torch():
    pytest.importorskip("transformers")
    torch = pytest.importorskip("torch")
    # Tiny networks gain nothing from threads, and lose much on a busy machine.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def tiny_bert(torch, tmp_path_factory):
    """A folder, so that the hub is asked once."""
    checkpoint = Checkpoint.load("google/bert_uncased_L-2_H-128_A-2")
    return _save(tmp_path_factory.mktemp("bert"), checkpoint.tokenizer, checkpoint.network)


@pytest.fixture(scope="session")
def tiny_xlnet(torch, tmp_path_factory):
    from transformers import XLNetConfig, XLNetModel, XLNetTokenizer

    special = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"]
    pieces = [*special, "▁", *"twx0123456789", *(f"▁t{topic}" for topic in range(14)), *"abcdefghilmnorsuvy"]
    tokenizer = XLNetTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    with seeded(0):
        network = XLNetModel(
            XLNetConfig(vocab_size=len(tokenizer), d_model=32, n_layer=2, n_head=2, d_inner=64)
        )
    return _save(tmp_path_factory.mktemp("xlnet"), tokenizer, network)


@pytest.fixture
def tokenized(monkeypatch):
    """Every text that reaches an encoder, but for the trial at loading."""
    seen, tokenize = [], Checkpoint.tokenize

    def spy(self, texts, max_tokens):
        if list(texts) != TRIAL_TEXTS:
            seen.extend(texts)
        return tokenize(self, texts, max_tokens)

    monkeypatch.setattr(Checkpoint, "tokenize", spy)
    return seen


def _save(folder, tokenizer, network):
    with quiet_transformers():
        tokenizer.save_pretrained(folder)
        network.save_pretrained(folder)
    return str(folder)
