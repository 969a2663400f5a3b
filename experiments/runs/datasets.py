"""An experiment's documents: the training and test files, pooled."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import fetch_20newsgroups

from ensemble.training import Documents
from experiments.documents import ALONE, read_labelled
from experiments.runs.config import Data
from hierarchy import InputError, Taxonomy
from hierarchy.folds import document_groups

PARTS = ("train", "test")
# Rennie's subject groups, where they are not the first part of a newsgroup's name.
SUBJECTS = {
    "alt.atheism": "religion",
    "soc.religion.christian": "religion",
    "talk.religion.misc": "religion",
    "talk.politics.guns": "politics",
    "talk.politics.mideast": "politics",
    "talk.politics.misc": "politics",
}


@dataclass(frozen=True, eq=False)
class DataSet:
    """`is_test` marks the documents of the test file; `n_skipped` counts rows without a label."""

    name: str
    language: str | None
    taxonomy: Taxonomy
    documents: Documents
    is_test: np.ndarray
    n_skipped: int


@dataclass(frozen=True)
class _Part:
    ids: list[str]
    inputs: list[str] | sparse.csr_array
    labels: list[list[str]]
    taxonomy: Taxonomy | None
    groups: list[str] | None = None
    weights: np.ndarray | None = None
    n_skipped: int = 0


def load_data_set(name: str, data: Data) -> DataSet:
    parts = list(_newsgroups() if data.builtin else _files(data))
    lists = [labels for part in parts for labels in part.labels]
    taxonomy = _taxonomy(parts) or Taxonomy.flat(label for labels in lists for label in labels)
    labels = taxonomy.most_specific(taxonomy.encode(lists))
    if data.flat:
        lists = taxonomy.decode(labels)
        taxonomy = Taxonomy.flat(label for own in lists for label in own)
        labels = taxonomy.encode(lists)
    ids = [key for part in parts for key in part.ids]
    if len(set(ids)) < len(ids):
        ids = [f"{side}/{key}" for side, part in zip(PARTS, parts, strict=False) for key in part.ids]
    X = _pooled_inputs(parts)
    groups = [group for part in parts for group in part.groups or [""] * len(part.ids)]
    # The name that marks a row without a group holds its id, which the other file may have too.
    groups = ["" if group.startswith(ALONE) else group for group in groups]
    weights = [np.ones(len(part.ids)) if part.weights is None else part.weights for part in parts]
    documents = Documents(
        X, labels, np.concatenate(weights), document_groups(X, groups), np.array(ids, object)
    )
    language = None if data.language.lower() == "none" else data.language
    is_test = np.arange(len(ids)) >= len(parts[0].ids)
    return DataSet(name, language, taxonomy, documents, is_test, sum(part.n_skipped for part in parts))


def _files(data: Data) -> Iterator[_Part]:
    paths, taxonomy_path = [data.train, data.test], data.taxonomy
    if data.folder:
        paths = [_in_folder(data.folder, side) for side in PARTS]
        taxonomy_path = taxonomy_path or _in_folder(data.folder, "hierarchy")
        if paths[0] is None:
            raise InputError(f"{data.folder} is no data folder: it needs a file such as train.jsonl.gz")
    taxonomy = Taxonomy.read(taxonomy_path, encoding=data.layout.encoding) if taxonomy_path else None
    for path in filter(None, paths):
        # A document without text stays, and counts as the error that it will be.
        read = read_labelled([path], data.layout, taxonomy, keep_empty_texts=True)
        yield _Part(
            read.ids, read.inputs, read.labels, read.taxonomy, read.groups, read.weights, read.n_without_label
        )


def _in_folder(folder: Path, stem: str) -> Path | None:
    found = sorted(folder.glob(f"{stem}.*"))
    if len(found) > 1:
        raise InputError(f"{folder} holds both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _newsgroups() -> Iterator[_Part]:
    for side in PARTS:
        try:
            news = fetch_20newsgroups(subset=side)
        except OSError as error:
            raise InputError(f"scikit-learn could not download 20 Newsgroups: {error}") from error
        names = news.target_names
        taxonomy = Taxonomy.from_edges(
            [(SUBJECTS.get(name, name.split(".")[0]), name) for name in names], {name: name for name in names}
        )
        ids = [f"{side}/{'/'.join(Path(file).parts[-2:])}" for file in news.filenames]
        yield _Part(ids, news.data, [[names[target]] for target in news.target], taxonomy)


def _taxonomy(parts: list[_Part]) -> Taxonomy | None:
    """The one that was given, or the union of those that the parts' label paths spell out."""
    known = [part.taxonomy for part in parts if part.taxonomy]
    if len({own.nodes for own in known}) <= 1:
        return known[0] if known else None
    edges = [
        (own.nodes[parents[0]] if parents else None, node)
        for own in known
        for node, parents in zip(own.nodes, own.parents, strict=True)
    ]
    return Taxonomy.from_edges(edges, {node: own.name(node) for own in known for node in own.nodes})


def _pooled_inputs(parts: list[_Part]) -> np.ndarray | sparse.csr_array:
    matrices = [part.inputs for part in parts if not isinstance(part.inputs, list)]
    if not matrices:
        return np.array([text for part in parts for text in part.inputs], object)
    if len(matrices) < len(parts):
        raise InputError("svmlight files cannot be mixed with files of texts")
    for matrix in matrices:
        matrix.resize(matrix.shape[0], max(other.shape[1] for other in matrices))
    return sparse.vstack(matrices, format="csr")
