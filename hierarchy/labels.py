"""The way from a caller's labels to label sets, and back in the form that they were given."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from operator import ne
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import column_or_1d

from hierarchy.arrays import LabelSets, label_sets
from hierarchy.codes import CodeMatcher
from hierarchy.errors import InputError, TaxonomyError
from hierarchy.label_forms import COLLECTIONS, is_indicator, label_lists
from hierarchy.scores import NodeScores
from hierarchy.storable import storable
from hierarchy.task import Task
from hierarchy.taxonomy import Taxonomy

MATRIX_FORMS = ("indicator", "sparse")


@storable("label_format")
@dataclass(frozen=True, eq=False)
class LabelFormat:
    """`classes` holds the assignable labels, sorted and in the caller's type, and `nodes` their columns.

    `form` is "single", "lists", "indicator" or "sparse".
    """

    task: Task
    form: str
    classes: np.ndarray
    nodes: np.ndarray

    @classmethod
    def learn(
        cls,
        y: Any,
        weights: np.ndarray,
        taxonomy: Taxonomy | None,
        multi_label: bool | None,
        inner_nodes: bool | None,
    ) -> tuple[LabelFormat, LabelSets]:
        """The format of `y`, and its most specific labels. `weights` has one entry for each document."""
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        if taxonomy is not None and not isinstance(taxonomy, Taxonomy):
            raise TaxonomyError(f"taxonomy must be a Taxonomy, such as Taxonomy.read(path), not {taxonomy!r}")
        lists: list[Any] = label_lists(y)
        _check_count(lists, len(weights))
        form = _form(y)
        if form in MATRIX_FORMS:
            names = label_lists(_all_marked(y))[0]
            if taxonomy is not None and names == list(range(len(names))):
                if len(names) != len(taxonomy):
                    raise InputError(
                        f"the indicator matrix has {len(names)} columns for {len(taxonomy)} nodes"
                    )
                names, lists = list(taxonomy.nodes), taxonomy.decode(sparse.csr_array(_matrix(y) != 0))
        else:
            names = list(dict.fromkeys(label for labels in lists for label in labels))
        if not names:
            raise InputError("no document has a label")
        taxonomy = Taxonomy.flat(names) if taxonomy is None else taxonomy
        ids = _match(names, lists, taxonomy)
        labels = taxonomy.most_specific(taxonomy.encode([ids[label] for label in own] for own in lists))
        task = Task.infer(taxonomy, labels[weights > 0], multi_label, inner_nodes)
        _check_learnable(task, labels[weights > 0])
        if form in MATRIX_FORMS:
            values = {taxonomy.index[ids[name]]: name for name in names}
        else:
            values = _assignable_values(task, ids)
        nodes = np.array(list(values), np.int32)
        task = replace(task, assignable=task.assignable & np.isin(np.arange(len(taxonomy)), nodes))
        form = "lists" if form == "single" and task.multi_label else form
        classes = np.array(list(values.values()), _class_type(y, form, names))
        return cls(task, form, classes, nodes), labels

    @property
    def is_matrix(self) -> bool:
        return self.form in MATRIX_FORMS

    def answers(self, labels: LabelSets) -> Any:
        """Most specific labels in the caller's form; an indicator matrix marks their ancestors too."""
        if self.is_matrix:
            marks = self.task.taxonomy.close(labels)[:, self.nodes].astype(int)
            return marks if self.form == "sparse" else marks.toarray()
        chosen = labels[:, self.nodes].sorted_indices()
        if self.form == "single":
            return self.classes[chosen.indices]
        classes = self.classes[chosen.indices].tolist()
        return [classes[start:end] for start, end in pairwise(chosen.indptr.tolist())]

    def node_ids(self, y: Any) -> list[list[str]]:
        """More labels in the same form, as node ids; one that a flat taxonomy lacks stays as it is."""
        taxonomy = self.task.taxonomy
        if self.is_matrix and _form(y) in MATRIX_FORMS and not _names_its_columns(y):
            if y.shape[1] != len(self.nodes):
                raise InputError(
                    f"the indicator matrix has {y.shape[1]} columns, where fit had {len(self.nodes)}"
                )
            columns: list[Any] = label_lists(sparse.csr_array(_matrix(y) != 0))
            return [[taxonomy.nodes[node] for node in self.nodes[own]] for own in columns]
        lists = label_lists(y)
        names = list(dict.fromkeys(label for labels in lists for label in labels))
        ids = _match(names, lists, taxonomy, allow_new=taxonomy.depth == 1)
        return [[ids[label] for label in own] for own in lists]

    def encode(self, y: Any, n_documents: int) -> tuple[LabelSets, np.ndarray]:
        """More documents' most specific labels, and a mask of those with a label that the taxonomy lacks."""
        taxonomy, lists = self.task.taxonomy, self.node_ids(y)
        _check_count(lists, n_documents)
        known = [[label for label in own if label in taxonomy.index] for own in lists]
        return taxonomy.most_specific(taxonomy.encode(known)), np.array([*map(ne, known, lists)], bool)

    def class_probabilities(self, probabilities: NodeScores) -> np.ndarray:
        """Dense, with columns that follow `classes`; for one label each row sums to one."""
        dense = probabilities.to_sparse()[:, self.nodes].toarray().astype(np.float64)
        if self.task.multi_label or (self.is_matrix and self.task.taxonomy.depth > 1):
            return dense
        dense[~dense.any(axis=1)] = 1
        return dense / dense.sum(axis=1, keepdims=True)


def flat_label_sets(y: Any) -> tuple[np.ndarray, LabelSets]:
    """scikit-learn's classes, and label sets in their columns, from one label each or an indicator matrix."""
    check_classification_targets(y)
    if is_multilabel(y):
        return np.arange(y.shape[1]), sparse.csr_array(y != 0)
    classes, columns = np.unique(column_or_1d(y, warn=True), return_inverse=True)
    return classes, label_sets(np.arange(len(columns)), columns, (len(columns), len(classes)))


def _check_count(lists: list[Any], n_documents: int) -> None:
    if len(lists) != n_documents:
        raise InputError(f"there are {n_documents} documents, but labels for {len(lists)}")


def _check_learnable(task: Task, labels: LabelSets) -> None:
    if labels.shape[0] < 2:
        raise InputError(
            "there is only 1 sample (document) to learn from, and one class: give at least two of each"
        )
    sizes = np.bincount(labels.indices, minlength=labels.shape[1])
    if not ((sizes > 0) & (sizes < labels.shape[0])).any():
        shared = ", ".join(map(repr, task.taxonomy.decode(labels[:1])[0])) or "none"
        raise InputError(
            f"every document has the same label ({shared}): there is only one class, and two are needed"
        )
    if not task.assignable[labels.indices].any():
        raise InputError(
            "every label is an inner node, but inner_nodes=False lets answers stop only at leaves"
        )


def _matrix(y: Any) -> Any:
    return y if sparse.issparse(y) else np.asarray(y)


def _names_its_columns(y: Any) -> bool:
    return hasattr(y, "columns") and y.columns.tolist() != list(range(y.shape[1]))


def _all_marked(y: Any) -> Any:
    """One document that has every column of an indicator matrix."""
    return y.iloc[:1] == y.iloc[:1] if hasattr(y, "iloc") else sparse.csr_array(np.ones((1, y.shape[1])))


def _form(y: Any) -> str:
    if sparse.issparse(y) or is_indicator(y):
        return "sparse" if sparse.issparse(y) else "indicator"
    entries = np.asarray(y, object) if hasattr(y, "__array__") else y
    if getattr(entries, "ndim", 1) == 2 and entries.shape[1] == 1:
        return "single"
    return "lists" if any(isinstance(entry, COLLECTIONS) for entry in entries) else "single"


def _match(
    names: list[object], lists: list[list[object]], taxonomy: Taxonomy, allow_new: bool = False
) -> dict[object, str]:
    matcher = CodeMatcher(taxonomy)
    ids: dict[object, str] = {}
    zeros_lost = matcher.shows_lost_zeros(name for name in names if isinstance(name, str))
    for name in names:
        is_flag = isinstance(name, bool) and str(name) in taxonomy.index
        if is_flag or (allow_new and not matcher.options(name, zeros_lost)):
            ids[name] = str(name)
            continue
        try:
            ids[name] = matcher.match(name, zeros_lost)
        except TaxonomyError as error:
            place = next((f"document {at + 1}: " for at, own in enumerate(lists) if name in own), "")
            raise TaxonomyError(f"{place}{error}") from None
    return ids


def _assignable_values(task: Task, ids: dict[object, str]) -> dict[int, object]:
    """Each assignable node's label in the caller's type, sorted. Integers cannot name a node like "A"."""
    taxonomy = task.taxonomy
    nodes = np.flatnonzero(task.assignable).tolist()
    if any(isinstance(name, str) for name in ids):
        values: dict[Any, int] = {taxonomy.nodes[node]: node for node in nodes}
    else:
        values = {int(taxonomy.nodes[node]): node for node in nodes if taxonomy.nodes[node].isdecimal()}
        given = {name: taxonomy.index[node] for name, node in ids.items()}
        values = {name: node for name, node in (values | given).items() if task.assignable[node]}
    return {node: value for value, node in sorted(values.items())}


def _class_type(y: Any, form: str, names: list[object]) -> Any:
    given = getattr(y, "dtype", None)
    if form == "single" and isinstance(given, np.dtype) and given.kind in "bf":
        return given
    return object if any(isinstance(name, str) for name in names) else None
