"""A taxonomy: a rooted tree or DAG of nodes with text ids."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from os import PathLike

import numpy as np
from scipy import sparse

from hierarchy.arrays import LabelSets, entry_rows, label_sets
from hierarchy.errors import TaxonomyError
from hierarchy.storable import storable

MAX_NODES = 1_000_000
MAX_DEPTH = 64

NodeTexts = Mapping[str, str] | None


@storable("taxonomy")
@dataclass(frozen=True, repr=False)
class Taxonomy:
    """Nodes ordered by level and then by id, so that every parent precedes its children.

    Build one with `read`, `from_edges`, `from_paths`, `from_prefixes` or `flat`. The root is implicit.
    A node's level is its longest path from the root, and the top level is 0.
    """

    nodes: tuple[str, ...]
    parents: tuple[tuple[int, ...], ...]
    names: tuple[str, ...]
    descriptions: tuple[str, ...]

    @classmethod
    def read(cls, path: str | PathLike[str], *, encoding: str = "utf-8") -> Taxonomy:
        """Read a table with the columns `node`, `parent` and, optionally, `name` and `description`."""
        from hierarchy.taxonomy_file import read_taxonomy

        return read_taxonomy(path, encoding=encoding)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[tuple[object, object]],
        names: NodeTexts = None,
        descriptions: NodeTexts = None,
    ) -> Taxonomy:
        """Build from (parent, child) pairs. A parent of None or "" marks a top-level node."""
        parents: dict[str, set[str]] = {}
        for parent, child in edges:
            if child is None or child == "":
                raise TaxonomyError(f"a child of {parent!r} has an empty id")
            above = parents.setdefault(str(child), set())
            if parent is not None and parent != "":
                above.add(str(parent))
                parents.setdefault(str(parent), set())
            if len(parents) > MAX_NODES:
                raise TaxonomyError(f"the taxonomy has more than {MAX_NODES:,} nodes, which is the limit")
        levels = _levels(parents)
        nodes = tuple(sorted(sorted(parents), key=levels.__getitem__))
        index = {node: position for position, node in enumerate(nodes)}
        return cls(
            nodes,
            tuple(tuple(sorted(map(index.__getitem__, parents[node]))) for node in nodes),
            _in_node_order(names, nodes),
            _in_node_order(descriptions, nodes),
        )

    @classmethod
    def from_paths(cls, paths: Iterable[str | Sequence[str]], separator: str = "/") -> Taxonomy:
        """Build from label paths, each a joined string or a sequence of names.

        A node's id is its whole path (see `path_id`), so one name may stand under two parents.
        """
        children: dict[tuple[str, str], str] = {}
        for path in paths:
            steps = path.split(separator) if isinstance(path, str) else list(path)
            if len(steps) > MAX_DEPTH:
                raise TaxonomyError(f"the path that starts {steps[:3]} is over {MAX_DEPTH} levels deep")
            if not steps or not all(steps):
                raise TaxonomyError(f"the path {path!r} has an empty step")
            parent = ""
            for name in steps:
                if (parent, name) not in children:
                    children[parent, name] = parent + separator * bool(parent) + path_id([name], separator)
                parent = children[parent, name]
        edges = [(parent, child) for (parent, _), child in children.items()]
        return cls.from_edges(edges, {child: name for (_, name), child in children.items()})

    @classmethod
    def from_prefixes(
        cls,
        codes: Iterable[str],
        lengths: Sequence[int] | None = None,
        names: NodeTexts = None,
        descriptions: NodeTexts = None,
    ) -> Taxonomy:
        """Build from codes whose prefixes are their ancestors.

        With `lengths`, the prefixes of those lengths become nodes. Without, a code's parent is the
        longest other code that it starts with.
        """
        known = set(map(str, codes))
        known |= {code[:length] for code in known for length in lengths or ()}

        def parent(code: str) -> str:
            return next((code[:end] for end in range(len(code) - 1, 0, -1) if code[:end] in known), "")

        return cls.from_edges(((parent(code), code) for code in known), names, descriptions)

    @classmethod
    def flat(cls, labels: Iterable[object]) -> Taxonomy:
        """One level of unrelated labels."""
        return cls.from_edges((None, label) for label in labels)

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        return f"Taxonomy(nodes per level: {np.bincount(self.levels).tolist()})"

    def __deepcopy__(self, memo: dict[int, object]) -> Taxonomy:
        # Immutable, and scikit-learn's clone would otherwise copy it for every fold.
        return self

    def name(self, node: str) -> str:
        """The node's name, or its id where it has none."""
        return self.names[self.index[node]] or node

    @cached_property
    def index(self) -> dict[str, int]:
        """Each node's column."""
        return {node: position for position, node in enumerate(self.nodes)}

    @cached_property
    def levels(self) -> np.ndarray:
        levels: list[int] = []
        for parents in self.parents:
            levels.append(levels[parents[-1]] + 1 if parents else 0)
        return np.array(levels, np.int32)

    @cached_property
    def depth(self) -> int:
        return int(self.levels[-1]) + 1

    @cached_property
    def parent_matrix(self) -> LabelSets:
        """Row n marks the parents of node n."""
        return self._from_columns(self.parents)

    @cached_property
    def child_matrix(self) -> LabelSets:
        """Row n marks the children of node n."""
        return self.parent_matrix.T.tocsr()

    @cached_property
    def lineage_matrix(self) -> LabelSets:
        """Row n marks node n and all its ancestors."""
        lineages: list[set[int]] = []
        for node, parents in enumerate(self.parents):
            lineages.append({node}.union(*(lineages[parent] for parent in parents)))
        return self._from_columns(lineages)

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Parent and child columns of every edge, ordered by child."""
        return self.parent_matrix.indices, entry_rows(self.parent_matrix.indptr)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return np.diff(self.child_matrix.indptr) == 0

    def encode(self, labels: Iterable[Iterable[str]]) -> LabelSets:
        """Label sets from each document's node ids."""
        columns = []
        for position, nodes in enumerate(labels):
            try:
                columns.append([self.index[node] for node in nodes])
            except KeyError as error:
                message = f"label {error} of document {position + 1} is not in the taxonomy"
                raise TaxonomyError(message) from None
        return self._from_columns(columns)

    def decode(self, labels: LabelSets) -> list[list[str]]:
        """Each document's node ids."""
        nodes = [self.nodes[column] for column in labels.indices.tolist()]
        bounds = labels.indptr.tolist()
        return [nodes[bounds[row] : bounds[row + 1]] for row in range(labels.shape[0])]

    def close(self, labels: LabelSets) -> LabelSets:
        """Add every label's ancestors."""
        closed = labels @ self.lineage_matrix
        closed.sort_indices()
        return closed

    def most_specific(self, labels: LabelSets) -> LabelSets:
        """Drop the labels that another of the document's labels implies."""
        closed = self.close(labels)
        specific = closed > closed @ self.parent_matrix
        specific.sort_indices()
        return specific

    def _from_columns(self, columns: Sequence[Sequence[int]] | Sequence[set[int]]) -> sparse.csr_array:
        rows = np.repeat(np.arange(len(columns)), [len(row) for row in columns])
        return label_sets(rows, np.fromiter(chain(*columns), np.int32), (len(columns), len(self)))


def path_id(steps: Sequence[str], separator: str = "/") -> str:
    """The id of the node at the end of a path. A separator inside a name gets a backslash before it."""
    return separator.join(step.replace("\\", "\\\\").replace(separator, "\\" + separator) for step in steps)


def _in_node_order(texts: NodeTexts, nodes: Sequence[str]) -> tuple[str, ...]:
    by_id = {str(node): text for node, text in (texts or {}).items()}
    return tuple(by_id.get(node) or "" for node in nodes)


def _levels(parents: dict[str, set[str]]) -> dict[str, int]:
    if not parents:
        raise TaxonomyError("the taxonomy has no nodes")
    # Files and paths mostly give parents first, which spares those nodes the far slower sorter.
    levels: dict[str, int] = {}
    early: dict[str, list[str]] = {}
    for node, above in parents.items():
        if levels.keys() >= above:
            levels[node] = _level(node, above, levels)
        else:
            early[node] = sorted(above)
    try:
        for node in TopologicalSorter(early).static_order():
            levels[node] = _level(node, parents[node], levels)
    except CycleError as error:
        raise TaxonomyError(f"the taxonomy has a cycle: {' > '.join(error.args[1])}") from None
    return levels


def _level(node: str, parents: set[str], levels: dict[str, int]) -> int:
    level = 1 + max(map(levels.__getitem__, parents)) if parents else 0
    if level >= MAX_DEPTH:
        raise TaxonomyError(f"node {node!r} is over {MAX_DEPTH} levels deep, which is the limit")
    return level
