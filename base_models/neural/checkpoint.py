"""Loading a Hugging Face encoder, and running it in batches of like length."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from hierarchy import SettingError

if TYPE_CHECKING:
    import torch

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_MAX_TOKENS = 192

# Far more than any tokeniser packs into a token, so cutting here first changes nothing but the time.
CHARACTERS_PER_TOKEN = 40
TRIAL_TEXTS = ["A trial text.", ""]


def default_encoder(language: str | None) -> str:
    return ENGLISH_ENCODER if language == "en" else MULTILINGUAL_ENCODER


def require_neural_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise SettingError(
            "neural models need torch and transformers: run pip install '.[neural]' in hardstack's folder, "
            "or pip install torch transformers, or use the preset 'lexical'"
        )


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back the library's progress bars and its reports of unused weights."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for the work inside, and give the caller's random state back afterwards."""
    import torch

    device = best_device()
    with torch.random.fork_rng(
        devices=[] if device.type == "cpu" else range(torch.accelerator.device_count()),
        device_type="cuda" if device.type == "cpu" else device.type,
    ):
        torch.manual_seed(seed)
        yield


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@dataclass(frozen=True)
class Checkpoint:
    """A tokeniser and its network."""

    tokenizer: Any
    network: Any

    @classmethod
    def load(cls, name: str) -> Checkpoint:
        """Load by hub name or folder, onto a GPU where there is one."""
        require_neural_extra()
        import torch
        from transformers import AutoModel, AutoTokenizer

        try:
            # Weights that a checkpoint lacks, such as a pooler, are drawn at random: fix the draw.
            with quiet_transformers(), seeded(0):
                tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
                network = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
            return cls.ready(tokenizer, network)
        # The hub client, safetensors, tokenizers and torch share no narrower base class.
        except Exception as error:
            raise SettingError(
                f"the encoder {name!r} cannot be loaded. Check its name and the connection to "
                f"huggingface.co, or give a folder that holds it. Cause: {first_line(error)}"
            ) from error

    @classmethod
    def ready(cls, tokenizer: Any, network: Any) -> Checkpoint:
        """Move the network to the best device, and prove that the pair can embed texts."""
        # Where its files are missing, transformers makes a tokeniser to which every word is unknown.
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            raise ValueError("its tokenizer has no vocabulary")
        if network.config.is_encoder_decoder or tokenizer.pad_token is None:
            raise ValueError("it is a text generator, and an encoder such as BERT is needed")
        checkpoint = cls(tokenizer, network.to(best_device()).eval())
        checkpoint.embed(checkpoint.tokenize(TRIAL_TEXTS, DEFAULT_MAX_TOKENS))
        return checkpoint

    def fingerprint(self) -> str:
        """A digest of the vocabulary and the weights."""
        digest = hashlib.sha256(repr(sorted(self.tokenizer.get_vocab().items())).encode())
        for name, weights in sorted(self.network.named_parameters()):
            if not name.startswith("pooler."):
                digest.update(weights.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def tokenize(self, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
        positions = getattr(self.network.config, "max_position_embeddings", -1)
        limit = min(max_tokens, self.tokenizer.model_max_length, positions if positions > 0 else max_tokens)
        # Tokenisers refuse a lone surrogate, which JSON can hold.
        starts = [text[: limit * CHARACTERS_PER_TOKEN].encode(errors="replace").decode() for text in texts]
        return list(self.tokenizer(starts, truncation=True, max_length=limit)["input_ids"]) if starts else []

    def pool(self, tokens: Sequence[list[int]]) -> torch.Tensor:
        """The mean of each text's token states, of shape (texts, width)."""
        with quiet_transformers():
            batch = self.tokenizer.pad({"input_ids": list(tokens)}, return_tensors="pt")
        batch = batch.to(self.network.device)
        with _precision(self.network.device):
            states = self.network(**batch).last_hidden_state
        mask = batch["attention_mask"].unsqueeze(-1).float()
        return (states.float() * mask).sum(1) / mask.sum(1).clamp(min=1)

    def embed(self, tokens: Sequence[list[int]]) -> np.ndarray:
        """`pool` without gradients, for any number of texts."""
        import torch

        budget = 2048 if self.network.device.type == "cpu" else 32768
        vectors = np.empty((len(tokens), self.network.config.hidden_size), np.float32)
        with torch.inference_mode():
            for rows in batches_by_length(np.array([len(text) for text in tokens]), budget):
                vectors[rows] = self.pool([tokens[row] for row in rows]).cpu().numpy()
        return vectors


def batches_by_length(lengths: np.ndarray, token_budget: int) -> Iterator[np.ndarray]:
    """Rows in batches of like length, so that little of a batch is padding."""
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        size = max(1, token_budget // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def best_device() -> torch.device:
    import torch

    return (
        torch.accelerator.current_accelerator() if torch.accelerator.is_available() else torch.device("cpu")
    )


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16 itself; emulating it is slower than float32."""
    import torch

    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def _precision(device: torch.device) -> AbstractContextManager[object]:
    import torch

    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
