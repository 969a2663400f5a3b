"""Reads documents: labelled ones whole, and those to predict in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy import sparse

from experiments.files.label_resolver import LabelResolver, split_path
from experiments.files.labelled_file import Entry, LabelledFile
from experiments.files.layout import Layout
from experiments.files.merging import merge
from experiments.files.sheets import CORRECTED, OLD_CODE, ROW_OF
from experiments.files.sources import TEXT_ADVICE, id_column, open_source, row_id, row_text
from experiments.files.svmlight import feature_matrix, is_svmlight
from experiments.label_map import LabelMap, Undecided
from hierarchy.atomic import AnyPath
from hierarchy.errors import InputError
from hierarchy.formats.cells import Cell, column_key
from hierarchy.tables import Row
from hierarchy.taxonomy import Taxonomy

__all__ = ["DocumentBatch", "LabelledDocuments", "Layout", "read_labelled", "stream_documents"]

Inputs: TypeAlias = list[str] | sparse.csr_array

# Starts the name of the group of a document that was given none; no tidied cell can start so.
ALONE = "\talone: "


@dataclass(frozen=True)
class LabelledDocuments:
    """Documents in file order, and an account of every row that gave none.

    `unknown_labels` were kept although the taxonomy lacks them or, with no taxonomy given, although only
    corrections have them. `n_uncorrected` counts the rows of sheets in which nobody entered a label.
    `row_of` names, for each document whose id is a row number, its file.
    """

    ids: list[str]
    inputs: Inputs
    labels: list[list[str]]
    groups: list[str] | None
    weights: np.ndarray | None
    hand_picked: np.ndarray
    taxonomy: Taxonomy | None
    row_of: list[str]
    unknown_labels: list[str]
    to_recode: list[dict[str, object]]
    n_without_text: int
    n_without_label: int
    n_uncorrected: int
    n_superseded: int

    def __len__(self) -> int:
        return len(self.ids)

    def identify(self, position: int) -> dict[str, object]:
        """The cells by which a sheet's row finds this document again."""
        text = self.inputs[position] if isinstance(self.inputs, list) else None
        return _identity(self.ids[position], self.row_of[position], text)


@dataclass(frozen=True)
class DocumentBatch:
    """`columns` has the input's cells by column, but for the one named `id` where it gave the ids."""

    ids: list[str]
    inputs: Inputs
    columns: dict[str, list[Cell]]
    row_of: str | None = None

    def __len__(self) -> int:
        return len(self.ids)


def stream_documents(
    path: AnyPath, layout: Layout, batch_size: int, n_features: int | None = None
) -> Iterator[DocumentBatch]:
    """Every row in order, also those without text. `n_features` is the model's, for an svmlight file."""
    table, layout = open_source(Path(path), layout)
    texts = [table.require(name, TEXT_ADVICE) for name in layout.texts]
    ids = id_column(table, layout)
    has_features = is_svmlight(table.path)
    kept = {
        name: column
        for name, column in table.named_columns().items()
        if not (column == ids and column_key(name) == "id") and not (has_features and column in texts)
    }

    def batch(rows: list[Row], start: int) -> DocumentBatch:
        inputs = [row_text(row, [row.text(column) for column in texts]) for row in rows]
        return DocumentBatch(
            [row_id(row, ids, number) for number, row in enumerate(rows, start)],
            feature_matrix(inputs, lambda at: rows[at].place, n_features) if has_features else inputs,
            {name: [row.cell(column) for row in rows] for name, column in kept.items()},
            table.path.name if ids is None else None,
        )

    unread, start = iter(table), 1
    while rows := list(islice(unread, batch_size)):
        yield batch(rows, start)
        start += len(rows)


def read_labelled(
    paths: Sequence[AnyPath],
    layout: Layout,
    taxonomy: Taxonomy | None,
    label_map: AnyPath | None = None,
    *,
    keep_unknown_labels: bool = False,
    keep_empty_texts: bool = False,
    n_features: int | None = None,
) -> LabelledDocuments:
    """Read files, folders and returned sheets, where a later file's row replaces one with the same id.

    An evaluation keeps unknown labels and empty texts, so that they count as errors. `n_features` is
    the model's, for an svmlight file.
    """
    files = _read_files(paths, layout, taxonomy)
    has_paths = layout.level_columns or any(file.table.path.is_dir() for file in files)
    separator = layout.path_separator or ("/" if has_paths else None)
    revision = None if label_map is None else LabelMap.read(label_map, taxonomy, layout)
    known = _resolve_labels(files, taxonomy, separator, revision, keep_unknown_labels)
    merged = merge(files, keep_empty_texts)
    has_features = _has_features(files)

    documents, to_recode = {}, []
    for key, entry in merged.documents.items():
        undecided: list[Undecided] = []
        if revision and not entry.file.is_recoding_sheet:
            entry.labels, undecided = revision.carry(entry.labels, either_edition=entry.file.is_sheet)
        if undecided:
            identity = _identity(key, entry.row_of, None if has_features else entry.text)
            to_recode.append(identity | _recoding_cells(entry.labels, undecided))
        else:
            documents[key] = entry
    if not documents and not to_recode:
        labelled = f"an entry under {CORRECTED!r}" if files[-1].is_sheet else "a label"
        raise InputError(f"no row of {', '.join(map(str, paths))} has both a text and {labelled}")

    entries = list(documents.values())
    texts = [entry.text or "" for entry in entries]
    used = {label for entry in entries for label in entry.labels}
    return LabelledDocuments(
        ids=list(documents),
        inputs=feature_matrix(texts, lambda at: entries[at].place, n_features) if has_features else texts,
        labels=[entry.labels for entry in entries],
        groups=_groups(documents),
        weights=_weights(entries),
        hand_picked=np.array([entry.file.is_sheet for entry in entries], bool),
        taxonomy=taxonomy or taxonomy_of_paths(used, separator),
        row_of=[entry.row_of for entry in entries],
        unknown_labels=sorted(used - set(known.nodes)) if known else [],
        to_recode=to_recode,
        n_without_text=merged.n_without_text,
        n_without_label=merged.n_without_label,
        n_uncorrected=merged.n_uncorrected,
        n_superseded=merged.n_superseded,
    )


def _read_files(paths: Sequence[AnyPath], layout: Layout, taxonomy: Taxonomy | None) -> list[LabelledFile]:
    files = [LabelledFile(Path(path), layout, taxonomy) for path in paths]
    for position, file in enumerate(files):
        later = (entry for other in files[position + 1 :] for entry in other.entries)
        if not file.has_labels and not any(entry.text is None for entry in later):
            raise file.missing_labels()
    return files


def _resolve_labels(
    files: list[LabelledFile],
    taxonomy: Taxonomy | None,
    separator: str | None,
    revision: LabelMap | None,
    keep_unknown: bool,
) -> Taxonomy | None:
    """Give every entry its `labels`, and return the taxonomy that corrections were matched against."""
    old_codes = revision.successors if revision else {}
    resolver = LabelResolver(taxonomy, separator, keep_unknown or bool(revision), old_codes)
    used: set[str] = set()
    for file in files:
        if not file.is_sheet:
            resolver.resolve(file)
            used.update(label for entry in file.entries for label in entry.labels)
    if revision:
        revision.align(used)
        used = set(revision.carry(list(used))[0]).union(*old_codes.values())
    known = taxonomy
    if known is None and used and any(file.is_sheet for file in files):
        # A spreadsheet drops the zeros of what people type, which must not found a new class.
        known = taxonomy_of_paths(used, separator) or Taxonomy.flat(used)
    keep_unknown = keep_unknown or taxonomy is None
    for file in files:
        if file.is_recoding_sheet:
            LabelResolver(known, separator, keep_unknown).resolve(file)
        elif file.is_sheet:
            LabelResolver(known, separator, keep_unknown or bool(revision), old_codes).resolve(file)
    return known


def taxonomy_of_paths(labels: set[str], separator: str | None) -> Taxonomy | None:
    paths = [split_path(label, separator) for label in labels] if separator else []
    return Taxonomy.from_paths(paths, separator) if separator and any(path[1:] for path in paths) else None


def _has_features(files: list[LabelledFile]) -> bool:
    kinds = {is_svmlight(file.table.path) for file in files if file.has_texts}
    if len(kinds) > 1:
        raise InputError("svmlight files cannot be mixed with files of texts")
    return True in kinds


def _identity(key: str, row_of: str, text: str | None) -> dict[str, object]:
    cells = {"id": key, ROW_OF: row_of, "text": text}
    return {name: cell for name, cell in cells.items() if cell}


def _recoding_cells(carried: list[str], undecided: list[Undecided]) -> dict[str, object]:
    return {
        OLD_CODE: [old.code for old in undecided],
        "reason": [old.reason for old in undecided],
        "options": [option for old in undecided for option in old.options],
        "other_labels": carried,
        CORRECTED: "",
    }


def _groups(documents: dict[str, Entry]) -> list[str] | None:
    if all(entry.group is None for entry in documents.values()):
        return None
    return [entry.group or ALONE + key for key, entry in documents.items()]


def _weights(entries: list[Entry]) -> np.ndarray | None:
    if all(entry.weight is None for entry in entries):
        return None
    return np.array([1.0 if entry.weight is None else entry.weight for entry in entries])
