import sqlite3
import stat
from contextlib import closing

import numpy as np
import pytest

from base_models.neural import embedding_cache
from base_models.neural.embedding_cache import cached_embeddings


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("HARDSTACK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "embeddings.sqlite"


def vectors(texts):
    return np.array([[np.cos(len(text)), np.sin(len(text))] for text in texts], np.float32)


def newly_embedded(texts, key="encoder"):
    """The texts that the cache lacked. Whatever its state, the vectors must be right."""
    seen = []
    result = cached_embeddings(texts, key, 2, lambda new: seen.extend(new) or vectors(new))
    assert np.array_equal(result, vectors(texts))
    return seen


@pytest.mark.usefixtures("path")
def test_a_text_is_embedded_once_for_each_encoder():
    assert newly_embedded(["a", "bb", "a"]) == ["a", "bb"]
    assert newly_embedded(["ccc", "bb"]) == ["ccc"]
    assert newly_embedded(["bb"], "another") == ["bb"]


def test_the_file_is_private_and_holds_no_text(path):
    newly_embedded(["a secret text"])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert b"secret" not in path.read_bytes()


@pytest.mark.usefixtures("path")
def test_the_oldest_entries_make_room(monkeypatch):
    monkeypatch.setattr(embedding_cache, "MAX_ENTRIES", 2)
    newly_embedded(["a", "bb", "ccc"])
    assert newly_embedded(["a", "bb", "ccc"]) == ["a"]


def test_off_keeps_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARDSTACK_CACHE", "off")
    assert newly_embedded(["a"]) == newly_embedded(["a"]) == ["a"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fault", ["not a database", "truncated", "unwritable"])
def test_an_unusable_cache_only_warns(path, fault):
    if fault == "unwritable":
        path.parent.write_text("a file in the folder's place")
    else:
        newly_embedded(["a"])
        path.write_bytes(path.read_bytes()[:5000] if fault == "truncated" else b"rubbish" * 200)
    with pytest.warns(UserWarning, match="cannot be used.*HARDSTACK_CACHE"):
        assert newly_embedded(["a", "bb"]) == ["a", "bb"]


@pytest.mark.parametrize("value", [None, "text", b"odd", bytes(8), b"\xff" * 8])
def test_a_damaged_entry_is_replaced(path, value):
    newly_embedded(["a"])
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE embeddings SET vector = ?", [value])
    assert newly_embedded(["a"]) == ["a"]
    assert newly_embedded(["a"]) == []
