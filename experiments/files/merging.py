"""Joins the rows of several files, where a later row replaces an earlier one for the same document."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from experiments.files.labelled_file import Entry, LabelledFile
from hierarchy.errors import InputError
from hierarchy.formats.cells import tidy


@dataclass
class Merged:
    """The documents by id, and counts of the rows that gave none."""

    documents: dict[str, Entry] = field(default_factory=dict)
    n_without_text: int = 0
    n_without_label: int = 0
    n_uncorrected: int = 0
    n_superseded: int = 0


def merge(files: Sequence[LabelledFile], keep_empty_texts: bool) -> Merged:
    merged = Merged()
    names = Counter(file.table.path.name for file in files)
    for position, file in enumerate(files):
        path = file.table.path
        prefix = "" if len(files) == 1 else f"{path.name if names[path.name] == 1 else path}:"
        if file.is_sheet:
            _borrow_texts(file, files[:position])
        namesakes = _by_number(merged.documents) if file.is_sheet else {}
        for entry in file.entries:
            if not entry.labels:
                merged.n_uncorrected += file.is_sheet
                merged.n_without_label += file.has_labels and not file.is_sheet
            elif not entry.text and not keep_empty_texts:
                merged.n_without_text += 1
            elif file.is_sheet:
                _add(merged, _corrected_id(entry, merged.documents, namesakes, prefix), entry)
            else:
                _add(merged, prefix + entry.id if entry.row_of else entry.id, entry)
    return merged


def _add(merged: Merged, key: str, entry: Entry) -> None:
    earlier = merged.documents.get(key)
    if earlier:
        # Inside one file this may be a correction, a second label or a column that is no id at all.
        if earlier.file is entry.file and (earlier.text, {*earlier.labels}) != (entry.text, {*entry.labels}):
            raise InputError(
                f"{entry.place}: the id {entry.id!r} is also that of a different row ({earlier.place}). "
                "Put a document's labels in one cell, and corrections in a later file; "
                "or use --id-column '' to number the rows"
            )
        merged.n_superseded += 1
        entry.group = entry.group or earlier.group
        entry.weight = earlier.weight if entry.weight is None else entry.weight
    merged.documents[key] = entry


def _corrected_id(
    entry: Entry, documents: dict[str, Entry], namesakes: dict[str, list[str]], prefix: str
) -> str:
    """The id of the document that a sheet's row corrects, or a new one."""
    same_id = [entry.id] if entry.id in documents else []
    for key in same_id + namesakes.get(_number(entry.id), []):
        if tidy(documents[key].text or "") == tidy(entry.text or ""):
            return key
    # With another text, a number may well be the row number of some other file.
    is_taken = entry.id.isdigit() and same_id and documents[entry.id].file is not entry.file
    if entry.row_of and prefix:
        return f"{prefix}{entry.row_of}:{_number(entry.id)}"
    return prefix + entry.id if is_taken else entry.id


def _by_number(documents: dict[str, Entry]) -> dict[str, list[str]]:
    keys = defaultdict(list)
    for key in documents:
        keys[_number(key)].append(key)
    return keys


def _number(key: str) -> str:
    """An id without the file name that we may have put before it, or the zeros that a spreadsheet drops."""
    return key.rpartition(":")[2].lstrip("0")


def _borrow_texts(sheet: LabelledFile, earlier: Sequence[LabelledFile]) -> None:
    wanting = [entry for entry in sheet.entries if entry.text is None and entry.labels]
    if not wanting:
        return
    sources: dict[tuple[str, str], list[Entry]] = {}
    for file in earlier:
        rows = defaultdict(list)
        for entry in file.entries:
            if entry.text is not None:
                rows[_reference(entry)].append(entry)
        sources.update(rows)
    for entry in wanting:
        found = sources.get(_reference(entry), [])
        if len({source.text for source in found}) != 1:
            fault = "several earlier rows have" if found else "no earlier file has"
            raise InputError(
                f"{entry.place}: the sheet lacks this row's text, or all of it, and {fault} the id "
                f"{entry.id!r}. Give {entry.row_of or 'the file that was predicted'} before the sheet, "
                "or predict with --keep-columns"
            )
        entry.text, entry.group = found[0].text, entry.group or found[0].group


def _reference(entry: Entry) -> tuple[str, str]:
    return entry.row_of, _number(entry.id) if entry.row_of else entry.id
