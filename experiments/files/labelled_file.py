"""The rows of one training or test file, with their labels still as written."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from experiments.files.layout import Layout
from experiments.files.sheets import (
    CORRECTED,
    CUT_MARK,
    MACHINE_COLUMNS,
    OLD_CODE,
    ROW_OF,
    kept_name,
    rearm,
    split_labels,
)
from experiments.files.sources import TEXT_ADVICE, id_column, open_source, row_id, row_text
from hierarchy.errors import InputError
from hierarchy.formats.text import extension
from hierarchy.tables import DELIMITED, JSON_LINES, Row
from hierarchy.taxonomy import Taxonomy

# A code, a joined path, or the cells of level columns.
WrittenLabel = str | tuple[str, ...]


@dataclass(slots=True, eq=False)
class Entry:
    """One row. `row_of` names the file whose row number `id` is, and is empty for a real id."""

    file: "LabelledFile"
    line: int
    id: str
    row_of: str
    text: str | None
    written: list[WrittenLabel]
    group: str | None
    weight: float | None
    labels: list[str] = field(default_factory=list)

    @property
    def place(self) -> str:
        return self.file.table.place(self.line)


class LabelledFile:
    """A file of labelled documents, or a sheet of ours that people filled in.

    Only a sheet's entries may have None for a text, which an earlier file must then supply.
    """

    def __init__(self, path: Path, layout: Layout, taxonomy: Taxonomy | None) -> None:
        self.table, self._layout = open_source(path, layout)
        self._taxonomy = taxonomy
        self.is_sheet = self._is_sheet()
        self.is_recoding_sheet = self.is_sheet and OLD_CODE in self.table
        self._restore: Callable[[str], str] = (
            rearm if self.is_sheet and extension(path) in DELIMITED else lambda text: text
        )
        if self.is_sheet:
            self._find_sheet_columns()
        else:
            self._find_columns()
        self.has_texts = bool(self._texts)
        self.has_labels = bool(self._labels or self._levels)
        self.entries = [self._entry(row, number) for number, row in enumerate(self.table, 1)]
        if not self.has_texts and self._row_of is None:
            self._refuse_bare_numbers()

    def missing_labels(self) -> InputError:
        advice = "name the column that holds the labels with --label-column, or use --level-column"
        return self.table.missing((*self._named_label_columns(), "labels")[0], advice)

    def _refuse_bare_numbers(self) -> None:
        """Taken for ids, the row numbers of a predicted file would relabel unrelated training rows."""
        for entry in self.entries:
            if entry.written and entry.id.isdigit():
                raise InputError(
                    f"{entry.place}: the sheet has neither texts nor a column {ROW_OF!r}, so the id "
                    f"{entry.id!r} may be a row number. Add that column, with the name of the file that was "
                    "predicted, or empty if these are the documents' own ids"
                )

    def _named_label_columns(self) -> tuple[str, ...]:
        return self._layout.label_columns or self._layout.level_columns

    def _is_sheet(self) -> bool:
        table, named = self.table, self._named_label_columns()
        is_ours = sum(name in table for name in MACHINE_COLUMNS if name not in self._layout.texts) > 1
        if CORRECTED in table:
            has_own_labels = bool(named) and all(name in table and kept_name(name) == name for name in named)
            return is_ours or not has_own_labels
        if is_ours and "labels" in table and all(kept_name(name) != name for name in named):
            raise InputError(
                f"{table.path} holds a model's predictions and no {CORRECTED!r} column, and a model's own "
                "answers are never taken for true labels. Predict to .xlsx or .csv and fill in "
                f"{CORRECTED!r}; or, if people chose these labels, rename their column to 'label'"
            )
        return False

    def _find_columns(self) -> None:
        table, layout = self.table, self._layout
        self._texts = [table.require(name, TEXT_ADVICE) for name in layout.texts]
        self._id = id_column(table, layout)
        self._row_of: int | None = None
        named = self._named_label_columns() or tuple(name for name in ("labels", "label") if name in table)
        if len(named) > 1 and not self._named_label_columns():
            raise InputError(f"{table.path} has both 'labels' and 'label'; choose with --label-column")
        # A file with none of them may be there to give a later sheet its texts.
        named = named if any(name in table for name in named) else ()
        columns = [table.require(name, "check --label-column or --level-column") for name in named]
        self._labels, self._levels = ([], columns) if layout.level_columns else (columns, [])
        self._group, self._weight = (
            table.require(name, f"check {flag}") if name and named else None
            for name, flag in [
                (layout.group_column, "--group-column"),
                (layout.weight_column, "--weight-column"),
            ]
        )

    def _find_sheet_columns(self) -> None:
        table, layout = self.table, self._layout

        def kept(names: Iterable[str]) -> list[int]:
            columns = [table.find(kept_name(name)) for name in names]
            return [] if None in columns else [column for column in columns if column is not None]

        self._texts = kept(layout.texts) or kept(["text"])
        self._id, self._row_of = table.find("id"), table.find(ROW_OF)
        # JSON Lines predictions do not say whether their ids are row numbers.
        if not self._texts and (self._id is None or extension(table.path) in JSON_LINES):
            raise table.missing(layout.texts[0], "predict with --keep-columns, so that a sheet has the texts")
        self._labels, self._levels = [table.require(CORRECTED, "")], []
        self._group, self._weight = (
            table.find(kept_name(name)) if name else None
            for name in (layout.group_column, layout.weight_column)
        )

    def _entry(self, row: Row, number: int) -> Entry:
        parts = [self._restore(row.text(column)) for column in self._texts]
        is_cut = self.is_sheet and any(part.endswith(CUT_MARK) for part in parts)
        written = self._written_path(row) if self._levels else self._written_labels(row)
        return Entry(
            self,
            row.line,
            self._restore(row_id(row, self._id, number)),
            self.table.path.name if self._id is None else self._restore(row.text(self._row_of)),
            row_text(row, parts) if parts and not is_cut else None,
            written,
            self._restore(" ".join(row.items(self._group))) or None if self._group is not None else None,
            self._read_weight(row) if self._weight is not None and written else None,
        )

    def _written_labels(self, row: Row) -> list[WrittenLabel]:
        labels: list[WrittenLabel] = []
        for column in self._labels:
            items = row.items(column)
            is_joined = items and isinstance(row.cell(column), str)
            labels += self._split(self._restore(items[0])) if is_joined else items
        return labels

    def _split(self, cell: str) -> list[str]:
        labels = split_labels(cell, self._layout.label_separator)
        known = self._taxonomy.index if self._taxonomy else {}
        # People do not escape the separator in a node's id.
        return [cell] if cell in known and not all(label in known for label in labels) else labels

    def _written_path(self, row: Row) -> list[WrittenLabel]:
        cells = [row.items(column) for column in self._levels]
        while cells and not cells[-1]:
            cells.pop()
        for column, items in zip(self._levels, cells, strict=False):
            if len(items) != 1:
                raise InputError(
                    f"{row.place}: the level {self.table.names[column]!r} has {len(items)} values; "
                    "give exactly one for each level down to the deepest"
                )
        return [tuple(items[0] for items in cells)] if cells else []

    def _read_weight(self, row: Row) -> float:
        text = row.text(self._weight)
        try:
            weight = float(text)
        except ValueError:
            weight = math.nan
        if not 0 <= weight < math.inf:
            raise InputError(f"{row.place}: the weight {text!r} is not a number of at least 0, such as 1.5")
        return weight
