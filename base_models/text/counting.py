"""Counts of stems, word pairs and character n-grams, from one pass over the texts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import TypeAlias

import numpy as np
from scipy import sparse

from base_models.text.language import split_words, stem_words
from hierarchy.arrays import entry_rows

Counts: TypeAlias = tuple[list[str] | np.ndarray, sparse.csr_array]
"""Sorted terms, and their counts of shape (documents, terms)."""

# Titles and first sentences name the subject: the first word counts 1 + LEAD_BONUS times, fading after.
LEAD_BONUS = 3.0
LEAD_WORDS = 20
NGRAM_LENGTHS = (3, 4, 5)
LONGEST_WORD = 40


class Tokens:
    """Texts as one stream of word numbers. Each distinct word is stemmed and cut up only once."""

    def __init__(self, texts: Sequence[str], language: str | None) -> None:
        self.words, self.stream, self.indptr = _number(map(split_words, texts))
        self.stems, stem_of_word, _ = _number([stem_words(self.words, language)])
        self.stem_stream = stem_of_word[self.stream]
        self.rows = entry_rows(self.indptr)
        positions = (np.arange(len(self.stream)) - self.indptr[self.rows]).astype(np.float32)
        self.weights = 1 + LEAD_BONUS * np.exp(-positions / LEAD_WORDS)

    @property
    def mean_length(self) -> float:
        return len(self.stream) / (len(self.indptr) - 1)

    def stem_counts(self, left_out: frozenset[str] = frozenset()) -> Counts:
        kept = np.array([word not in left_out for word in self.words], bool)[self.stream]
        return self.stems, self._count(kept, self.stem_stream[kept], len(self.stems))

    def pair_counts(self, stem_columns: np.ndarray) -> Counts:
        """Neighbouring stems, each pair as one key that holds its stems' columns in a vocabulary."""
        stream = stem_columns[self.stem_stream].astype(np.int64)
        # Unknown stems stay apart from each other, so that a text's counts ignore the rest of its batch.
        stream[stream < 0] = (1 << 30) + self.stem_stream[stream < 0]
        firsts = np.flatnonzero(self.rows[:-1] == self.rows[1:])
        keys, pairs = np.unique(stream[firsts] << 32 | stream[firsts + 1], return_inverse=True)
        return keys, self._count(firsts, pairs, len(keys))

    def ngram_counts(self) -> Counts:
        """Character n-grams inside words."""
        ngrams, stream, indptr = _number(map(_ngrams, self.words))
        ones = np.ones(len(stream), np.float32)
        in_words = sparse.csr_array((ones, stream, indptr), shape=(len(self.words), len(ngrams)))
        counts = self._count(slice(None), self.stream, len(self.words)) @ in_words
        counts.sort_indices()
        return ngrams, counts

    def _count(self, tokens: np.ndarray | slice, terms: np.ndarray, n_terms: int) -> sparse.csr_array:
        pairs = (self.rows[tokens], terms.astype(np.int32))
        return sparse.csr_array((self.weights[tokens], pairs), shape=(len(self.indptr) - 1, n_terms))


def pair_stems(key: int) -> tuple[int, int]:
    return divmod(key, 1 << 32)


def _ngrams(word: str) -> list[str]:
    padded = f" {word[:LONGEST_WORD]} "
    return [padded[at : at + size] for size in NGRAM_LENGTHS for at in range(len(padded) - size + 1)]


def _number(groups: Iterable[list[str]]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct terms in sorted order, all groups' terms as their numbers, and where each group starts."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    stream: list[int] = []
    indptr = [0]
    for group in groups:
        stream += map(numbers.__getitem__, group)
        indptr.append(len(stream))
    terms = sorted(numbers)
    ranks = np.empty(len(terms), np.int32)
    ranks[[numbers[term] for term in terms]] = np.arange(len(terms))
    return terms, ranks[np.array(stream, np.int32)], np.array(indptr, np.int32)
