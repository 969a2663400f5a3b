"""Writes predictions, and other rows for people to check, in the format that a file's name asks for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from ensemble.details import FIELDS
from experiments.documents import DocumentBatch
from experiments.files.sheets import CORRECTED, ROW_OF, kept_name
from experiments.files.table_writers import TableWriter, check_format, open_table
from hierarchy.atomic import AnyPath
from hierarchy.formats.cells import column_key

__all__ = ["PredictionWriter", "check_format", "open_predictions", "write_table"]

_CANDIDATE_CELLS = {"candidate": "label", "name": "name", "probability": "probability"}


class PredictionWriter:
    """Takes the answers batch by batch. The first batch settles the columns."""

    def __init__(self, table: TableWriter, is_sheet: bool, keep_columns: bool, n_candidates: int) -> None:
        self._table = table
        self._is_sheet = is_sheet
        self._keep_columns = keep_columns
        self._n_candidates = n_candidates
        self.has_header = False

    def write(self, details: pd.DataFrame, batch: DocumentBatch) -> None:
        """`details` has one row for each of the batch's documents."""
        columns: dict[str, Sequence[Any]] = {"id": details["id"].tolist()}
        if self._keep_columns:
            columns |= _kept_columns(batch)
        for field in details.columns.drop("id"):
            values = details[field].tolist()
            columns |= (
                self._candidates(values) if self._is_sheet and field == "candidates" else {field: values}
            )
        if self._is_sheet:
            # Without the texts, only this column tells row numbers from ids, so it is there even if empty.
            if batch.row_of or not self._keep_columns:
                columns[ROW_OF] = [batch.row_of] * len(batch)
            columns[CORRECTED] = [""] * len(batch)
        if not self.has_header:
            self._table.header(list(columns))
            self.has_header = True
        for row in zip(*columns.values(), strict=True):
            self._table.row(row)

    def _candidates(self, rows: list[list[dict[str, object]]]) -> dict[str, Sequence[Any]]:
        if any(len(row) > self._n_candidates for row in rows):
            raise ValueError(f"a row has more than n_candidates={self._n_candidates} candidates")
        return {
            f"{column}_{rank + 1}": [row[rank][field] if rank < len(row) else None for row in rows]
            for rank in range(self._n_candidates)
            for column, field in _CANDIDATE_CELLS.items()
        }


@contextmanager
def open_predictions(
    path: AnyPath, *, n_candidates: int, keep_columns: bool = False, label_separator: str = "|"
) -> Iterator[PredictionWriter]:
    """A writer whose file appears when the block ends without an error. Any table is a coder's sheet."""
    with open_table(path, label_separator) as table:
        writer = PredictionWriter(table, check_format(path) != ".jsonl", keep_columns, n_candidates)
        yield writer
        if not writer.has_header:
            writer.write(pd.DataFrame(columns=FIELDS), DocumentBatch([], [], {}))


def write_table(
    path: AnyPath,
    rows: Sequence[Mapping[str, object]],
    *,
    columns: Sequence[str] = (),
    label_separator: str = "|",
) -> None:
    """Write `columns`, which head even a table with no rows, and then any other keys. Lists are labels."""
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    with open_table(path, label_separator) as table:
        table.header(names)
        for row in rows:
            table.row([row.get(name) for name in names])


def _kept_columns(batch: DocumentBatch) -> dict[str, Sequence[Any]]:
    taken = {column_key(name) for name in batch.columns}
    columns: dict[str, Sequence[Any]] = {}
    for name, cells in batch.columns.items():
        header = kept_name(name)
        while header != name and column_key(header) in taken:
            header = f"input_{header}"
        taken.add(column_key(header))
        columns[header] = cells
    return columns
