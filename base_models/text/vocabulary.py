"""TF-IDF weights for one kind of term."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
from scipy import sparse

from base_models.text.counting import Counts
from hierarchy.arrays import kernel
from hierarchy.storable import storable


@storable("vocabulary")
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Terms in column order. `idf` has one more entry at its end, for a term that is not among them."""

    terms: tuple[str, ...] | np.ndarray
    idf: np.ndarray

    @classmethod
    def learn(cls, terms: Sequence[str] | np.ndarray, counts: Counts, min_documents: int = 1) -> Vocabulary:
        """Terms are texts, or integer keys in sorted order."""
        frequencies = np.bincount(counts.terms, minlength=len(terms))
        kept = np.flatnonzero(frequencies >= min_documents)
        idf = 1 + np.log(len(counts.indptr) / (1 + np.append(frequencies[kept], 1)))
        kept_terms = (
            terms[kept] if isinstance(terms, np.ndarray) else tuple(terms[at] for at in kept.tolist())
        )
        return cls(kept_terms, idf.astype(np.float32))

    def __len__(self) -> int:
        return len(self.terms)

    def columns(self, terms: Sequence[str] | np.ndarray) -> np.ndarray:
        """Each term's column, or -1."""
        if not isinstance(self.terms, np.ndarray):
            return np.fromiter(map(self._index.get, terms, repeat(-1)), np.int32, len(terms))
        found = np.searchsorted(self.terms, terms)
        known = found < len(self)
        known[known] = self.terms[found[known]] == np.asarray(terms)[known]
        return np.where(known, found, -1).astype(np.int32)

    def weigh(self, columns: np.ndarray, counts: Counts) -> sparse.csr_array:
        """TF-IDF rows, from counts of terms that have the given `columns`.

        Unknown terms count towards a row's length before they are dropped. A new document then looks
        as a held-out training document does, whose own rare terms are in the vocabulary.
        """
        parts = _weigh(counts.indptr, columns[counts.terms], counts.values, self.idf)
        rows = sparse.csr_array(parts, shape=(len(counts.indptr) - 1, len(self)))
        rows.sort_indices()
        return rows

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.terms, range(len(self)), strict=True))


@kernel
def _weigh(
    indptr: np.ndarray, columns: np.ndarray, counts: np.ndarray, idf: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_known = np.count_nonzero(columns >= 0)
    values, kept = np.empty(n_known, np.float32), np.empty(n_known, np.int32)
    pointers = np.zeros(len(indptr), np.int32)
    end = 0
    for row in range(len(indptr) - 1):
        start, squares = end, 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            value = (1 + np.log(counts[entry])) * idf[columns[entry]]
            squares += value * value
            if columns[entry] >= 0:
                values[end], kept[end] = value, columns[entry]
                end += 1
        for entry in range(start, end):
            values[entry] /= np.sqrt(squares)
        pointers[row + 1] = end
    return values, kept, pointers
