"""The forms in which callers give labels: one each, a list each, or an indicator matrix."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hierarchy.arrays import LabelSets, label_sets
from hierarchy.errors import InputError
from hierarchy.taxonomy import Taxonomy

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray, pd.Series, pd.Index)


def is_indicator(y: Any) -> bool:
    """Whether `y` is a 2-D array, DataFrame or sparse matrix of 0 and 1 with at least two columns.

    A list of lists never is: `[[0, 1], [1, 2]]` gives each of two documents two labels.
    """
    if not (sparse.issparse(y) or isinstance(y, np.ndarray | pd.DataFrame)):
        return False
    if y.ndim != 2 or y.shape[1] < 2:
        return False
    return _is_binary(sparse.coo_array(y).data if sparse.issparse(y) else np.asarray(y))


def label_lists(y: Any) -> list[list[object]]:
    """Each document's labels as Python values, without repeats.

    An indicator matrix's labels are its column positions, or a DataFrame's column names. A whole float
    becomes an integer, so that 3.0 and 3 are one label.
    """
    if sparse.issparse(y) or is_indicator(y):
        marks = _marks(y)
        names = y.columns.tolist() if isinstance(y, pd.DataFrame) else range(marks.shape[1])
        bounds, labels = marks.indptr.tolist(), [names[column] for column in marks.indices.tolist()]
        return [labels[bounds[row] : bounds[row + 1]] for row in range(marks.shape[0])]
    documents = [_labels_of(entry, position) for position, entry in enumerate(_entries(y))]
    distinct = [list(dict.fromkeys(labels)) if len(labels) > 1 else labels for labels in documents]
    if distinct != documents and _looks_like_indicator(documents):
        raise InputError(
            "the labels are equally long lists of 0 and 1 with repeats; "
            "if they are an indicator matrix, pass numpy.array(labels)"
        )
    return distinct


def closed_label_sets(ys: Sequence[Any], taxonomy: Taxonomy | None) -> tuple[list[LabelSets], Taxonomy]:
    """Labellings of the same documents, closed under ancestors, and the taxonomy of their columns.

    Labels are matched to node ids by `str`. The columns of an indicator matrix follow the taxonomy's
    nodes, unless it is a DataFrame that names them. A flat taxonomy gains the labels that it lacks as
    further columns, and with no taxonomy the labels are flat.
    """
    given = [_marks(y) if sparse.issparse(y) or is_indicator(y) else _node_ids(y) for y in ys]
    columns = _column_ids(ys, given, taxonomy)
    seen = dict.fromkeys(node for nodes in columns for node in nodes)
    listed = {node for labels in given if isinstance(labels, list) for nodes in labels for node in nodes}
    taxonomy = _covering(taxonomy, [*seen, *sorted(listed.difference(seen))])
    encoded = [
        taxonomy.encode(labels) if isinstance(labels, list) else _in_node_order(labels, nodes, taxonomy)
        for labels, nodes in zip(given, columns, strict=True)
    ]
    lengths = [labels.shape[0] for labels in encoded]
    if len(set(lengths)) > 1:
        raise InputError(f"the labellings cover {' and '.join(map(str, lengths))} documents, not the same")
    if not lengths[0]:
        raise InputError("there are no documents")
    return [taxonomy.close(labels) for labels in encoded], taxonomy


def _is_binary(values: np.ndarray) -> bool:
    # pandas.NA refuses to be compared.
    return not pd.isna(values).any() and bool(((values == 0) | (values == 1)).all())


def _marks(y: Any) -> LabelSets:
    matrix = sparse.coo_array(y if sparse.issparse(y) else np.asarray(y, bool))
    if matrix.ndim != 2 or not _is_binary(matrix.data):
        raise InputError("sparse labels must be a matrix of documents x labels that holds only 0 and 1")
    rows, columns = matrix.nonzero()
    return label_sets(rows, columns, matrix.shape)


def _entries(y: Any) -> Iterable[Any]:
    entries = np.asarray(y, object).tolist() if hasattr(y, "__array__") else y
    if isinstance(entries, str | bytes | Mapping | set | frozenset) or not isinstance(entries, Iterable):
        raise InputError(f"expected a label or a list of labels for each document, not {type(y).__name__}")
    return entries


def _labels_of(entry: Any, position: int) -> list[object]:
    # The usual forms, for which the general checks would cost more than a metric does.
    if type(entry) is list:
        return [label if type(label) is str and label else _label(label, position) for label in entry]
    if type(entry) is str and entry:
        return [entry]
    if isinstance(entry, set | frozenset):
        entry = sorted(entry, key=str)
    return [_label(label, position) for label in (entry if isinstance(entry, COLLECTIONS) else [entry])]


def _label(label: Any, position: int) -> object:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str | int) and label != "":
        return label
    if isinstance(label, float) and label.is_integer():
        return int(label)
    if pd.api.types.is_scalar(label) and (pd.isna(label) or label == ""):
        raise InputError(
            f"document {position + 1} has a missing label ({label!r}); "
            "drop the document, or give it an empty list of labels"
        )
    # scikit-learn's estimator checks look for these words.
    kind = "continuous" if isinstance(label, float) else type(label).__name__
    raise InputError(
        f"Unknown label type: {kind}. Document {position + 1} has {label!r}; labels are text or integers"
    )


def _looks_like_indicator(documents: list[list[object]]) -> bool:
    values = {label for labels in documents for label in labels}
    return values <= {0, 1} and len(set(map(len, documents))) == 1


def _node_ids(y: Any) -> list[list[str]]:
    return [list(map(str, labels)) for labels in label_lists(y)]


def _column_ids(ys: Sequence[Any], given: Sequence[Any], taxonomy: Taxonomy | None) -> list[Sequence[str]]:
    """The node of each column, for each labelling; none for one that is not a matrix."""
    named = [
        list(map(str, y.columns)) if sparse.issparse(labels) and _has_column_names(y) else None
        for y, labels in zip(ys, given, strict=True)
    ]
    # An unnamed matrix beside a DataFrame is what an estimator fitted on that DataFrame predicts.
    default = next(filter(None, named), taxonomy.nodes if taxonomy else None)
    columns: list[Sequence[str]] = []
    for labels, names in zip(given, named, strict=True):
        if not sparse.issparse(labels):
            columns.append(())
            continue
        default = default or list(map(str, range(labels.shape[1])))
        if not names and labels.shape[1] != len(default):
            raise InputError(
                f"an indicator matrix has {labels.shape[1]} columns for {len(default)} nodes; "
                "give one column for each node, or a DataFrame whose columns are node ids"
            )
        columns.append(names or default)
    return columns


def _has_column_names(y: Any) -> bool:
    return isinstance(y, pd.DataFrame) and not isinstance(y.columns, pd.RangeIndex)


def _covering(taxonomy: Taxonomy | None, labels: Sequence[str]) -> Taxonomy:
    known = taxonomy.nodes if taxonomy else ()
    added = tuple(label for label in labels if not taxonomy or label not in taxonomy.index)
    if taxonomy and (taxonomy.depth > 1 or not added):
        return taxonomy
    if not added:
        raise InputError("no document has a label")
    # Not Taxonomy.flat, whose sorting would move the known nodes' columns.
    blank = ("",) * (len(known) + len(added))
    return Taxonomy(known + added, ((),) * len(blank), blank, blank)


def _in_node_order(marks: LabelSets, nodes: Sequence[str], taxonomy: Taxonomy) -> LabelSets:
    if nodes is taxonomy.nodes:
        return marks
    if unknown := [node for node in nodes if node not in taxonomy.index]:
        raise InputError(f"the indicator matrix's column {unknown[0]!r} is not a node of the taxonomy")
    return marks @ taxonomy.encode([node] for node in nodes)
