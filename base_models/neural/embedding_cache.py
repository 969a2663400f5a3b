"""Embeddings kept on disk between runs, under a digest of the encoder and the text."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import platformdirs

MAX_ENTRIES = 1_000_000


def cache_folder() -> Path | None:
    """`HARDSTACK_CACHE` moves the cache, and turns it off when it is "off"."""
    setting = os.environ.get("HARDSTACK_CACHE")
    return None if setting == "off" else Path(setting or platformdirs.user_cache_path("hardstack"))


def cached_embeddings(
    texts: Sequence[str], encoder_key: str, embed: Callable[[list[str]], np.ndarray]
) -> np.ndarray:
    """Embed only the distinct texts that no earlier call has embedded."""
    keys = [hashlib.sha256(f"{encoder_key}\0{text}".encode(errors="replace")).digest() for text in texts]
    with closing(_connect()) as database:
        query = "SELECT key, vector FROM embeddings WHERE key = ?"
        vectors = dict(row for key in set(keys) for row in database.execute(query, [key]))
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
        if missing:
            fresh = dict(zip(missing, map(bytes, embed(list(missing.values()))), strict=True))
            vectors |= fresh
            with database:
                database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", fresh.items())
                database.execute(
                    "DELETE FROM embeddings WHERE rowid <= (SELECT max(rowid) FROM embeddings) - ?",
                    [MAX_ENTRIES],
                )
    return np.stack([np.frombuffer(vectors[key], np.float32) for key in keys])


def _connect() -> sqlite3.Connection:
    folder = cache_folder()
    if folder is None:
        database = sqlite3.connect(":memory:")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / "embeddings.sqlite"
        # An embedding reveals much of its text, so the file is its owner's alone.
        path.touch(mode=0o600)
        database = sqlite3.connect(path, timeout=60)
    database.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)")
    return database
