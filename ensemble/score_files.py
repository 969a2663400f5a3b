"""Scores from elsewhere: their file format, and the checks that let them join a stack."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from base_models import Examples, Member
from base_models.architectures import AllNodes, Layout, Leaves
from base_models.learners.learner import Scorer
from base_models.shortlists import best_scores
from ensemble.bank_folder import DAMAGE
from hierarchy import InputError, NodeScores, SettingError, Task
from hierarchy.atomic import AnyPath, atomic_output

ARRAYS = ("ids", "classes", "training_ids", "scores")


@dataclass(frozen=True, eq=False)
class ScoreFile:
    """One fitted model's probabilities, of shape (ids, classes), and the documents that it learned from."""

    ids: np.ndarray
    classes: np.ndarray
    training_ids: np.ndarray
    scores: np.ndarray

    def check(self, path: AnyPath) -> None:
        if self.scores.shape != (len(self.ids), len(self.classes)):
            raise InputError(
                f"{path}: scores has the shape {self.scores.shape}, but there are {len(self.ids):,} ids "
                f"and {len(self.classes):,} classes"
            )
        if self.scores.dtype.kind not in "biuf" or not ((self.scores >= 0) & (self.scores <= 1)).all():
            raise InputError(
                f"{path}: scores must be probabilities from 0 to 1; turn logits into those first"
            )
        _refuse(path, "repeats the ids", self.ids[pd.Index(self.ids).duplicated()])
        _refuse(path, "repeats the classes", self.classes[pd.Index(self.classes).duplicated()])
        _refuse(path, "scores documents that it was trained on", _common(self.ids, self.training_ids))


def write_scores(path: AnyPath, ids: Any, classes: Any, training_ids: Any, scores: Any) -> None:
    """Write one score file. `numpy.savez` with the same four names writes the same."""
    texts = (np.array([str(value) for value in values], str) for values in (ids, classes, training_ids))
    content = ScoreFile(next(texts), next(texts), next(texts), np.asarray(scores, np.float32))
    content.check(path)
    with atomic_output(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **vars(content))


def read_scores(path: AnyPath) -> ScoreFile:
    try:
        with Path(path).open("rb") as file:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            arrays = {name: archive[name] for name in ARRAYS}
    except DAMAGE as error:
        raise InputError(
            f"cannot read {path} ({error}): a score file is an .npz archive of {', '.join(ARRAYS)}, "
            "with texts stored as dtype=str"
        ) from error
    for name in ARRAYS[:3]:
        if arrays[name].ndim != 1 or (arrays[name].size and arrays[name].dtype.kind not in "iuU"):
            raise InputError(f"{path}: {name} must be a flat array of texts or whole numbers")
        arrays[name] = arrays[name].astype(str)
    content = ScoreFile(**arrays)
    content.check(path)
    return content


@dataclass(frozen=True)
class ImportedScores:
    """A base model that was trained elsewhere. `files` is a list of score files, or their folder."""

    files: AnyPath | Sequence[AnyPath]
    deferred: bool = False
    calibration: str = "isotonic"

    def paths(self) -> list[Path]:
        given = [self.files] if isinstance(self.files, str | PathLike) else self.files
        return [file for path in map(Path, given) for file in _files_at(path)]

    def read(
        self, task: Task, folds: dict[str, int], test_ids: Sequence[str], count: int
    ) -> tuple[NodeScores, NodeScores]:
        """The out-of-fold scores and the test scores. `folds` has each training document's, by id."""
        known = pd.Index([*folds, *test_ids])
        # The test documents are one more fold, which no model may learn from.
        fold_of = np.array([*folds.values(), *[-1] * len(test_ids)])
        sources = np.full(len(known), None)
        parts, positions = [], []
        for path in self.paths():
            content = read_scores(path)
            rows, trained = known.get_indexer(content.ids), known.get_indexer(content.training_ids)
            _refuse(path, "has ids that are not among the documents", content.ids[rows < 0])
            _refuse(
                path, "has training ids that are not among the documents", content.training_ids[trained < 0]
            )
            _refuse(path, "was trained on test documents", content.training_ids[fold_of[trained] < 0])
            _refuse(
                path,
                "does not follow the exported folds: it was trained on documents of a fold that it scores",
                content.training_ids[np.isin(fold_of[trained], fold_of[rows])],
            )
            again = sources[rows].astype(bool)
            if again.any():
                _refuse(
                    path, f"scores documents that {sources[rows][again][0]} scores too", content.ids[again]
                )
            sources[rows] = path
            if len(rows):
                scorer = _Columns(task, _nodes(path, task, content.classes))
                parts.append(best_scores(task, scorer, content.scores, count))
                positions.append(rows)
        if len(missing := known[~sources.astype(bool)]):
            raise InputError(f"no file in {self.files} scores the documents {_some(missing)}")
        scores = NodeScores.concatenate(parts, positions)
        return scores[fold_of >= 0], scores[fold_of < 0]


class ImportedMember(Member):
    """Stands for imported scores among the members."""

    view = "input"

    def __init__(self, deferred: bool = False, calibration: str = "isotonic") -> None:
        self.deferred = deferred
        self.calibration = calibration

    def learn(self, examples: Examples) -> Scorer:
        raise SettingError("imported scores cannot be fitted")


@dataclass(frozen=True, eq=False)
class _Columns:
    """Takes a file's columns for the scores of a flat model, over the answers or over all nodes."""

    task: Task
    nodes: np.ndarray

    def scores(self, X: Any) -> np.ndarray:
        architecture = Leaves() if self.task.assignable[self.nodes].all() else AllNodes()
        layout = Layout.of(architecture.problems(self.task))
        local = np.zeros((len(X), len(layout.nodes)), np.float32)
        local[:, np.searchsorted(layout.nodes, self.nodes)] = X
        return architecture.join(self.task, layout, local)


def _nodes(path: Path, task: Task, classes: np.ndarray) -> np.ndarray:
    nodes = pd.Index(task.taxonomy.nodes).get_indexer(classes)
    _refuse(path, "has classes that are not nodes of the taxonomy", classes[nodes < 0])
    return nodes


def _files_at(path: Path) -> list[Path]:
    return sorted(path.glob("*.npz")) if path.is_dir() else [path]


def _common(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[pd.Index(first).isin(second)]


def _refuse(path: AnyPath, fault: str, offenders: np.ndarray) -> None:
    if len(offenders):
        raise InputError(f"{path} {fault}: {_some(offenders)}")


def _some(values: Iterable[str]) -> str:
    shown = [repr(str(value)) for value in values]
    return ", ".join(shown[:3]) + (f" and {len(shown) - 3:,} more" if len(shown) > 3 else "")
