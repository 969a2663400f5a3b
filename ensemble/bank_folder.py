"""A folder of stored scores: one NumPy archive for each entry, named by its key."""

from __future__ import annotations

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensemble.fits import TimedScores
from hierarchy import InputError, NodeScores
from hierarchy.atomic import AnyPath, atomic_output

FORMAT_VERSION = 1
LISTED = ("key", "part", "name", "model", "data", "documents", "count", "seconds")
# A damaged archive fails in any of these ways; its checksums see to it that it does fail.
DAMAGE = (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class BankEntry:
    """One base model's scores of the documents `ids`, with columns that follow `nodes`.

    part: "train" for out-of-fold scores, or "test".
    name, model, ids: as they were when the entry was written. Names and ids are no part of the key.
    data: a digest of the training data, shared by the entries that were fitted on it.
    count: how many best nodes each document keeps, besides their ancestors.
    """

    part: str
    name: str
    model: str
    data: str
    count: int
    ids: list[str]
    nodes: list[str]
    timed: TimedScores

    def to_frame(self) -> pd.DataFrame:
        """One row for each score, with the columns `id`, `node` and `score`."""
        scores = self.timed.scores
        ids, nodes = np.array(self.ids, object), np.array(self.nodes, object)
        return pd.DataFrame({"id": ids[scores.rows], "node": nodes[scores.nodes], "score": scores.values})


class BankFolder:
    """Entries appear whole or not at all, so several processes may share a folder without locks."""

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)

    def create(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot keep scores in {self.path}: {error.strerror}") from error

    def entries(self) -> pd.DataFrame:
        """One row for each readable entry."""
        rows = []
        for file in sorted(self.path.glob("[0-9a-f]*.npz")):
            if (entry := self.read(file.stem)) is not None:
                facts = {"key": file.stem, "documents": len(entry.ids), "seconds": entry.timed.seconds}
                rows.append(vars(entry) | facts)
        return pd.DataFrame(rows, columns=list(LISTED))

    def read(self, key: str) -> BankEntry | None:
        """None where the entry is absent, damaged or of another format."""
        try:
            with self._file(key).open("rb") as file, np.load(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].tobytes())
                if (header.pop("version"), header.pop("key")) != (FORMAT_VERSION, key):
                    return None
                scores = NodeScores(
                    archive["indptr"], archive["columns"], archive["values"], len(header["nodes"])
                )
            # Kernels do not check their indices.
            scores.to_sparse().check_format()
            timed = TimedScores(scores, header.pop("seconds"), header.pop("document_seconds"))
        except DAMAGE:
            return None
        return BankEntry(**header, timed=timed)

    def write(self, key: str, entry: BankEntry) -> None:
        header: dict[str, Any] = {"version": FORMAT_VERSION, "key": key} | vars(entry) | vars(entry.timed)
        scores = header.pop("scores")
        del header["timed"]
        with atomic_output(self._file(key)) as temporary:
            np.savez(
                temporary,
                header=np.frombuffer(json.dumps(header).encode(), np.uint8),
                indptr=scores.indptr,
                columns=scores.nodes,
                values=scores.values,
            )

    def _file(self, key: str) -> Path:
        return self.path / f"{key}.npz"
