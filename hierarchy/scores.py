"""Sparse scores of documents for taxonomy nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from hierarchy.arrays import LabelSets, entry_rows, kernel, label_sets, row_pointers


@dataclass(frozen=True, eq=False)
class NodeScores:
    """Documents x nodes, columns in taxonomy order. An absent entry is unscored, not zero.

    The layout is that of a CSR matrix: document d has the entries `indptr[d]:indptr[d + 1]`, sorted by
    node. SciPy's own type would not do, since its arithmetic drops stored zeros.
    """

    indptr: np.ndarray
    nodes: np.ndarray
    values: np.ndarray
    n_nodes: int

    @classmethod
    def from_dense(cls, scores: np.ndarray) -> NodeScores:
        """From an array of shape (documents, nodes) in which NaN means unscored."""
        rows, nodes = np.nonzero(~np.isnan(scores))
        values = scores[rows, nodes].astype(np.float32)
        return cls(row_pointers(rows, len(scores)), nodes.astype(np.int32), values, scores.shape[1])

    @classmethod
    def from_sparse(cls, scores: sparse.sparray | sparse.spmatrix) -> NodeScores:
        """From a SciPy matrix, whose stored entries are the scored ones."""
        csr = sparse.csr_array(scores, dtype=np.float32).sorted_indices()
        return cls(csr.indptr.astype(np.int64), csr.indices.astype(np.int32), csr.data, csr.shape[1])

    @classmethod
    def concatenate(cls, parts: Sequence[NodeScores], rows: Sequence[np.ndarray] | None = None) -> NodeScores:
        """Join the parts' documents, in turn or at the positions that `rows` gives for each part."""
        lengths = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)])
        joined = cls(
            np.cumsum(lengths),
            np.concatenate([part.nodes for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].n_nodes,
        )
        return joined if rows is None else joined[np.argsort(np.concatenate(rows))]

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __getitem__(self, documents: np.ndarray) -> NodeScores:
        """The documents at the given positions, or under a boolean mask."""
        entries = self.entries(documents)
        indptr = np.concatenate([[0], np.cumsum(np.diff(self.indptr)[documents])])
        return NodeScores(indptr, self.nodes[entries], self.values[entries], self.n_nodes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_nodes

    @cached_property
    def rows(self) -> np.ndarray:
        """The document of each entry."""
        return entry_rows(self.indptr)

    def entries(self, documents: np.ndarray) -> np.ndarray:
        """The positions of the given documents' entries."""
        starts, lengths = self.indptr[:-1][documents], np.diff(self.indptr)[documents]
        return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())

    def with_values(self, values: np.ndarray) -> NodeScores:
        return replace(self, values=values.astype(np.float32, copy=False))

    def where(self, keep: np.ndarray) -> NodeScores:
        """Only the entries under a boolean mask."""
        indptr = np.concatenate([[0], np.cumsum(keep)])[self.indptr]
        return NodeScores(indptr, self.nodes[keep], self.values[keep], self.n_nodes)

    def at(self, other: NodeScores, missing: float = np.nan) -> np.ndarray:
        """Our value at each entry of `other`."""
        return _look_up(self.indptr, self.nodes, self.values, other.indptr, other.nodes, missing)

    def among(self, labels: LabelSets) -> np.ndarray:
        """Whether each entry is one of its document's labels."""
        return NodeScores.from_sparse(labels).at(self, 0.0) > 0

    def ranks(self) -> np.ndarray:
        """Each entry's place within its document, from 0 for the best. Earlier nodes win ties."""
        return _ranks(self.indptr, self.values)

    def top(self, count: int) -> NodeScores:
        return self.where(self.ranks() < count)

    def totals(self) -> np.ndarray:
        """The sum of each document's scores."""
        return np.bincount(self.rows, self.values, len(self))

    def labels(self, keep: np.ndarray | None = None) -> LabelSets:
        """The scored nodes, or those of them under a boolean mask, as label sets."""
        kept = self if keep is None else self.where(keep)
        return label_sets(kept.rows, kept.nodes, self.shape)

    def to_sparse(self) -> sparse.csr_array:
        return sparse.csr_array((self.values, self.nodes, self.indptr), shape=self.shape, copy=True)

    def to_dense(self, missing: float = 0.0) -> np.ndarray:
        dense = np.full(self.shape, missing, np.float32)
        dense[self.rows, self.nodes] = self.values
        return dense


@kernel
def _look_up(
    indptr: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    wanted_indptr: np.ndarray,
    wanted_nodes: np.ndarray,
    missing: float,
) -> np.ndarray:
    found = np.full(len(wanted_nodes), missing, np.float32)
    for row in range(len(indptr) - 1):
        entry, end = indptr[row], indptr[row + 1]
        for wanted in range(wanted_indptr[row], wanted_indptr[row + 1]):
            while entry < end and nodes[entry] < wanted_nodes[wanted]:
                entry += 1
            if entry < end and nodes[entry] == wanted_nodes[wanted]:
                found[wanted] = values[entry]
    return found


@kernel
def _ranks(indptr: np.ndarray, values: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(values), np.int32)
    for row in range(len(indptr) - 1):
        start = indptr[row]
        order = np.argsort(-values[start : indptr[row + 1]], kind="mergesort")
        for place in range(len(order)):
            ranks[start + order[place]] = place
    return ranks
