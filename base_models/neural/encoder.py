"""A frozen sentence encoder: the one embedding that all frozen-encoder models share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from base_models.neural.checkpoint import Checkpoint, has_bfloat16
from base_models.neural.embedding_cache import cached_embeddings
from hierarchy import ModelFileError
from hierarchy.progress import track
from hierarchy.storable import storable

# An interrupted run keeps the blocks that it finished.
BLOCK_SIZE = 1024


@storable("frozen_encoder")
@dataclass(frozen=True, eq=False)
class FrozenEncoder:
    """Names its weights rather than carrying them, and refuses them if they have changed."""

    name: str
    max_tokens: int
    fingerprint: str

    @classmethod
    def load(cls, name: str, max_tokens: int) -> FrozenEncoder:
        checkpoint = Checkpoint.load(name)
        # A saved model must find a local encoder from any working directory.
        location = str(Path(name).resolve()) if Path(name).is_dir() else name
        encoder = cls(location, max_tokens, checkpoint.fingerprint())
        vars(encoder)["checkpoint"] = checkpoint
        return encoder

    def __reduce__(self) -> tuple[type, tuple[str, int, str]]:
        return type(self), (self.name, self.max_tokens, self.fingerprint)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        checkpoint = Checkpoint.load(self.name)
        if checkpoint.fingerprint() != self.fingerprint:
            raise ModelFileError(
                f"the encoder {self.name!r} has changed since this model was trained: "
                "restore the earlier version, or train again"
            )
        return checkpoint

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, of shape (texts, width)."""
        checkpoint = self.checkpoint
        key = f"{self.fingerprint} {self.max_tokens} {has_bfloat16(checkpoint.network.device)}"

        def embed(new_texts: list[str]) -> np.ndarray:
            return normalize(checkpoint.embed(checkpoint.tokenize(new_texts, self.max_tokens)))

        starts = track(range(0, len(texts), BLOCK_SIZE), "Embedding")
        width = checkpoint.network.config.hidden_size
        return np.concatenate(
            [cached_embeddings(texts[at : at + BLOCK_SIZE], key, width, embed) for at in starts]
        )
