"""Embeddings kept on disk between runs, under a digest of the encoder and the text."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import platformdirs

MAX_ENTRIES = 1_000_000


def cache_file() -> Path | None:
    """`HARDSTACK_CACHE` names another folder, and turns the cache off when it is "off"."""
    setting = os.environ.get("HARDSTACK_CACHE")
    if setting == "off":
        return None
    return Path(setting or platformdirs.user_cache_path("hardstack"), "embeddings.sqlite")


def cached_embeddings(
    texts: Sequence[str], encoder_key: str, width: int, embed: Callable[[list[str]], np.ndarray]
) -> np.ndarray:
    """Embed only the distinct texts that no earlier call has embedded. `embed` gives unit vectors."""
    keys = [hashlib.sha256(f"{encoder_key}\0{text}".encode(errors="replace")).digest() for text in texts]
    path = cache_file()
    vectors = _read(path, set(keys), width) if path else {}
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
    if missing:
        fresh = dict(zip(missing, map(bytes, embed(list(missing.values()))), strict=True))
        vectors |= fresh
        if path:
            _write(path, fresh)
    return np.stack([np.frombuffer(vectors[key], np.float32) for key in keys])


def _read(path: Path, keys: set[bytes], width: int) -> dict[bytes, bytes]:
    vectors: dict[bytes, bytes] = {}
    with _warning_on_failure(path), closing(_connect(path)) as database:
        query = "SELECT key, vector FROM embeddings WHERE key = ?"
        vectors = dict(row for key in keys for row in database.execute(query, [key]))
    return {key: vector for key, vector in vectors.items() if _is_intact(vector, width)}


def _write(path: Path, vectors: dict[bytes, bytes]) -> None:
    with _warning_on_failure(path), closing(_connect(path)) as database, database:
        database.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?)", vectors.items())
        database.execute(
            "DELETE FROM embeddings WHERE rowid <= (SELECT max(rowid) FROM embeddings) - ?", [MAX_ENTRIES]
        )


def _is_intact(vector: object, width: int) -> bool:
    """SQLite does not notice damage inside a value, but damage seldom leaves a vector of unit length."""
    if not isinstance(vector, bytes) or len(vector) != 4 * width:
        return False
    with np.errstate(all="ignore"):
        return bool(abs(np.linalg.norm(np.frombuffer(vector, np.float32)) - 1) < 1e-4)


def _connect(path: Path) -> sqlite3.Connection:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # An embedding reveals much of its text, so the file is its owner's alone.
        path.touch(mode=0o600)
    database = sqlite3.connect(path, timeout=60)
    try:
        database.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)")
    except sqlite3.Error:
        database.close()
        raise
    return database


@contextmanager
def _warning_on_failure(path: Path) -> Iterator[None]:
    """The cache only saves time, so the work goes on without it."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        warnings.warn(
            f"the embedding cache {path} cannot be used ({error}), so texts are embedded again in each run. "
            "Delete it if it is damaged, or set HARDSTACK_CACHE to a writable folder or to 'off'",
            stacklevel=1,
        )
