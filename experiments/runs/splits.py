"""The outer folds, which test, and the inner ones, in which a stack scores its training documents."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ensemble.training import Documents
from experiments.files.sheets import rearm
from experiments.files.table_writers import open_table
from experiments.runs.config import Experiment
from experiments.runs.datasets import DataSet, load_data_set
from hierarchy import InputError
from hierarchy.folds import assign_folds
from hierarchy.tables import read_table

NEVER_TESTED = -1


@dataclass(frozen=True, eq=False)
class Split:
    """One outer fold. `rows` holds the positions of its test documents in the data set."""

    data: DataSet
    fold: int
    rows: np.ndarray
    n_inner: int
    seed: int

    @property
    def test(self) -> Documents:
        return self.data.documents[self.rows]

    @cached_property
    def train(self) -> Documents:
        """The training documents, with their inner folds."""
        used = self.data.documents.weights > 0
        used[self.rows] = False
        documents = self.data.documents[used]
        closed = self.data.taxonomy.close(documents.labels)
        folds = assign_folds(closed, self.n_inner, groups=documents.groups, seed=self.seed)
        return replace(documents, folds=folds)


def make_splits(experiment: Experiment, data: DataSet) -> list[Split]:
    settings, documents = experiment.folds, data.documents
    if given := experiment.data[data.name].folds:
        folds = _read_folds(given, documents.ids)
    elif settings.kind == "fixed":
        if not data.is_test.any():
            raise InputError(f"a fixed split needs a test file, and the data set {data.name!r} has none")
        folds = np.where(data.is_test, 0, NEVER_TESTED)
    else:
        if (count := documents.groups.max() + 1) < settings.count:
            raise InputError(f"{data.name!r} has {count} distinct documents, for {settings.count} folds")
        closed = data.taxonomy.close(documents.labels)
        folds = assign_folds(closed, settings.count, groups=documents.groups, seed=experiment.seed)
    return [
        Split(data, fold, np.flatnonzero(folds == fold), settings.inner, experiment.seed)
        for fold in np.unique(folds[folds != NEVER_TESTED]).tolist()
    ]


def write_folds(experiment: Experiment, path: Path) -> None:
    """A row for each document in each outer fold; test documents have no inner fold."""
    data_sets = (load_data_set(name, settings) for name, settings in experiment.data.items())
    splits = (split for data in data_sets for split in make_splits(experiment, data))
    with open_table(path, "|") as table:
        table.header(["data", "fold", "id", "part", "inner_fold", "labels"])
        for split in splits:
            for part, documents in (("train", split.train), ("test", split.test)):
                inner = [None] * len(documents.ids) if documents.folds is None else documents.folds
                labels = split.data.taxonomy.decode(documents.labels)
                for key, *cells in zip(documents.ids, inner, labels, strict=True):
                    table.row([split.data.name, split.fold, key, part, *cells])


def _read_folds(path: Path, ids: np.ndarray) -> np.ndarray:
    table = read_table(path, [("id", "fold")])
    key, fold = (table.require(name, "it needs the columns id and fold") for name in ("id", "fold"))
    unplaced, folds = {own: at for at, own in enumerate(ids)}, np.empty(len(ids), int)
    for row in table:
        own, number = rearm(row.text(key)).strip(), row.text(fold).strip()
        if own not in unplaced:
            raise InputError(f"{row.place}: the id {own!r} is listed twice, or is no labelled document's")
        if not (number.isdecimal() and len(number) < 10) and number != "train":
            raise InputError(f"{row.place}: a fold is a whole number from 0, or train, not {number!r}")
        folds[unplaced.pop(own)] = NEVER_TESTED if number == "train" else int(number)
    if unplaced:
        raise InputError(f"{path} gives no fold for {len(unplaced):,} ids, such as {next(iter(unplaced))!r}")
    if len(np.unique(folds)) < 2:
        raise InputError(f"{path} puts every document in one fold; one must train and another test")
    return folds
