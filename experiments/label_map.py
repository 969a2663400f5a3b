"""Carries labels from one edition of a taxonomy into the next."""

from collections.abc import Sequence
from typing import NamedTuple

from experiments.files.layout import Layout
from experiments.files.sheets import split_labels
from hierarchy.atomic import AnyPath
from hierarchy.codes import CodeMatcher
from hierarchy.errors import InputError, TaxonomyError
from hierarchy.formats.cells import Number
from hierarchy.tables import read_table
from hierarchy.taxonomy import Taxonomy

_COLUMNS = "a label map needs the columns old and new"


class Undecided(NamedTuple):
    """An old code that a person must replace."""

    code: str
    options: list[str]
    reason: str


class LabelMap:
    """Each old code's new codes: one if it was renamed or merged, several if split, none if retired.

    Without the new `taxonomy`, every code that the map leaves out carries over.
    """

    def __init__(self, successors: dict[str, list[str]], taxonomy: Taxonomy | None) -> None:
        self.successors = successors
        self._taxonomy = taxonomy
        self._new_codes = set(taxonomy.nodes) if taxonomy else set().union(*successors.values())

    @classmethod
    def read(cls, path: AnyPath, taxonomy: Taxonomy | None, layout: Layout) -> "LabelMap":
        table = read_table(path, [["old", "new"]], encoding=layout.encoding)
        old_column, new_column = table.require("old", _COLUMNS), table.require("new", _COLUMNS)
        rows = [
            (
                row,
                row.items(old_column),
                [
                    code
                    for cell in row.items(new_column)
                    for code in split_labels(cell, layout.label_separator)
                ],
            )
            for row in table
        ]
        matcher = CodeMatcher(taxonomy) if taxonomy else None
        zeros_lost = matcher is not None and matcher.shows_lost_zeros(c for *_, new in rows for c in new)
        successors: dict[str, list[str]] = {}
        for row, old, new in rows:
            try:
                codes = [matcher.match(code, zeros_lost) if matcher else str(code) for code in new]
            except TaxonomyError as error:
                raise TaxonomyError(f"{row.place}: the new {error}") from None
            # Official tables also list the codes that have no predecessor, which no label can have.
            for code in old:
                successors[code] = list(dict.fromkeys([*successors.get(code, []), *codes]))
        if not successors:
            raise InputError(f"{path} maps no codes")
        return cls(successors, taxonomy)

    def carry(self, labels: Sequence[str], either_edition: bool = False) -> tuple[list[str], list[Undecided]]:
        """The labels that carry over, and those that do not. With `either_edition`, some may be new."""
        carried: list[str] = []
        undecided = []
        for code in labels:
            is_unchanged = self._taxonomy is None or code in self._new_codes
            options = self.successors.get(code, [code] if is_unchanged else [])
            if either_edition and code in self._new_codes and options != [code]:
                undecided.append(Undecided(code, sorted({code, *options}), "in both editions"))
            elif len(options) == 1:
                carried += options
            elif code in self.successors:
                undecided.append(Undecided(code, options, "split" if options else "retired"))
            else:
                undecided.append(Undecided(code, [], "in neither the map nor the taxonomy"))
        return list(dict.fromkeys(carried)), undecided

    def align(self, labels: set[str]) -> None:
        """Match the old codes to the labels in use, lest one spelled otherwise pass for unchanged."""
        unmapped = labels - self.successors.keys()
        if not unmapped:
            return
        matcher = CodeMatcher(Taxonomy.flat(unmapped))
        # The old edition is not at hand, so 11 may be a code of its own as well as what is left of 011.
        suspects = [code for code in self.successors if code not in labels or isinstance(code, Number)]
        for code in suspects:
            for label in matcher.options(code):
                if matcher.shows_lost_zeros([str(code)]):
                    raise InputError(
                        f"the label map's old code {str(code)!r} may be {label!r} without its zeros; write "
                        f"old codes as text with their zeros, or give {label!r} a row of its own"
                    )
                self.successors[label] = self.successors[code]
