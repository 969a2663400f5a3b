"""Turns labels as written (codes, paths or levels) into node ids."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from itertools import chain

from experiments.files.labelled_file import LabelledFile, WrittenLabel
from hierarchy.codes import CodeMatcher
from hierarchy.errors import TaxonomyError
from hierarchy.formats.cells import Number, tidy
from hierarchy.taxonomy import MAX_DEPTH, Taxonomy, path_id

ROOT = -1


class LabelResolver:
    """Without a taxonomy a label is its own id. With `separator`, labels are paths.

    `old_codes` belong to an earlier edition of the taxonomy, and match as its nodes do.
    """

    def __init__(
        self,
        taxonomy: Taxonomy | None,
        separator: str | None,
        keep_unknown: bool = False,
        old_codes: Collection[str] = (),
    ) -> None:
        self._taxonomy = taxonomy
        self._separator = separator
        self._keep_unknown = keep_unknown or taxonomy is None
        self._old_codes = old_codes
        known = Taxonomy.flat([*old_codes, *(taxonomy.nodes if taxonomy else ())]) if old_codes else taxonomy
        self._matcher = CodeMatcher(known) if known else None
        self._meanings: dict[tuple[str, bool], dict[int, list[int]]] = {}

    def resolve(self, file: LabelledFile) -> None:
        """Set the `labels` of a file's entries."""
        # Numbers equal their texts, but must not share their answers.
        keys = [[(label, _is_number(label)) for label in entry.written] for entry in file.entries]
        steps = {key: self._steps(key[0]) for key in {key for row in keys for key in row}}
        zeros_lost = self._matcher is not None and self._matcher.shows_lost_zeros(chain(*steps.values()))
        nodes: dict[tuple[WrittenLabel, object], str] = {}
        for entry, row in zip(file.entries, keys, strict=True):
            for key in row:
                if key not in nodes:
                    try:
                        nodes[key] = self._node(steps[key], zeros_lost)
                    except TaxonomyError as error:
                        raise TaxonomyError(f"{entry.place}: {error}") from None
            entry.labels = list(dict.fromkeys(nodes[key] for key in row))

    def _steps(self, label: WrittenLabel) -> tuple[str, ...]:
        if isinstance(label, tuple):
            return label
        if self._separator is None or (self._matcher and label in self._matcher.taxonomy.index):
            return (label,)
        return split_path(label, self._separator)

    def _node(self, steps: tuple[str, ...], zeros_lost: bool) -> str:
        if not all(steps) or len(steps) > MAX_DEPTH:
            fault = (
                f"is over {MAX_DEPTH} levels deep, which is the limit" if all(steps) else "has an empty step"
            )
            raise TaxonomyError(f"the path that starts {list(steps[:4])} {fault}")
        own_id = path_id(steps, self._separator) if self._separator else str(steps[0])
        matcher = self._matcher
        if matcher is None:
            return own_id
        if own_id != steps[0] and own_id in matcher.taxonomy.index:
            return own_id
        last = steps[-1]
        options = matcher.options(last, zeros_lost)
        if (len(steps) == 1 and options) or any(option in self._old_codes for option in options):
            return matcher.match(last, zeros_lost)
        nodes = self._follow(steps, matcher, zeros_lost) if self._separator else []
        if len(nodes) > 1:
            raise TaxonomyError(f"the path {own_id!r} could be {' or '.join(map(repr, nodes))}; give the id")
        if nodes or self._keep_unknown:
            return nodes[0] if nodes else own_id
        if len(steps) == 1:
            return matcher.match(last, zeros_lost)
        raise TaxonomyError(f"the path {own_id!r} is not in the taxonomy, by ids or by names")

    def _follow(self, steps: tuple[str, ...], matcher: CodeMatcher, zeros_lost: bool) -> list[str]:
        """The nodes at the end of a path whose steps are ids or names, each below the one before."""
        taxonomy = self._taxonomy
        if taxonomy is None:
            return []
        reached: set[int] = set()
        for depth, step in enumerate(steps):
            # A number equals its text, but must not share its answer.
            key = (step, zeros_lost or isinstance(step, Number))
            if key not in self._meanings:
                options = matcher.options(step, zeros_lost) or self._by_name.get(step.casefold(), [])
                self._meanings[key] = _by_ancestor(taxonomy, options)
            below = self._meanings[key]
            columns = {column for above in (reached if depth else [ROOT]) for column in below.get(above, ())}
            # A node and its only child often share a name, and the step means the upper one.
            reached = columns.difference(*(below.get(column, ()) for column in columns))
        return sorted(taxonomy.nodes[column] for column in reached)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        nodes = defaultdict(list)
        if self._taxonomy:
            for node, name in zip(self._taxonomy.nodes, self._taxonomy.names, strict=True):
                nodes[tidy(name).casefold()].append(node)
        return nodes


def split_path(path: str, separator: str) -> tuple[str, ...]:
    """The steps that `path_id` joined. Spaces around a separator, and one at either end, do not count."""
    mark = separator.strip()
    if mark not in path and "\\" not in path:
        return (path,)
    steps = [tidy(step) for step in (_unescaped_steps(path, mark) if "\\" in path else path.split(mark))]
    return tuple(steps[0 if steps[0] else 1 : None if steps[-1] else -1]) or ("",)


def _unescaped_steps(path: str, mark: str) -> list[str]:
    steps = [""]
    escapes = "" if mark == "\\" else rf"\\\\|\\ ?{re.escape(mark)}|"
    for position, piece in enumerate(re.split(f"({escapes}{re.escape(mark)})", path)):
        if position % 2 and piece == mark:
            steps.append("")
        else:
            steps[-1] += piece[1:] if position % 2 else piece
    return steps


def _is_number(label: WrittenLabel) -> bool | tuple[bool, ...]:
    if isinstance(label, tuple):
        return tuple(isinstance(step, Number) for step in label)
    return isinstance(label, Number)


def _by_ancestor(taxonomy: Taxonomy, nodes: list[str]) -> dict[int, list[int]]:
    """The nodes' columns under each of their ancestors, since thousands may share a name such as "Other"."""
    lineages, below = taxonomy.lineage_matrix, defaultdict(list)
    for column in (taxonomy.index[node] for node in nodes if node in taxonomy.index):
        # A node comes last in its own lineage.
        ancestors = lineages.indices[lineages.indptr[column] : lineages.indptr[column + 1] - 1]
        for ancestor in (ROOT, *ancestors.tolist()):
            below[ancestor].append(column)
    return below
