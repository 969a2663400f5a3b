"""Counts of stems, word pairs and character n-grams, from one pass over the texts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from base_models.text.language import split_words, stem_words
from hierarchy.arrays import entry_rows, kernel, row_pointers

# Titles and first sentences name the subject: the first word counts 1 + LEAD_BONUS times, fading after.
LEAD_BONUS = 3.0
LEAD_WORDS = 20
NGRAM_LENGTHS = (3, 4, 5)
LONGEST_WORD = 40


class Counts(NamedTuple):
    """CSR parts of a documents x terms matrix, each row in the order of its own text."""

    indptr: np.ndarray
    terms: np.ndarray
    values: np.ndarray


class Tokens:
    """Texts as one stream of word numbers. Each distinct word is stemmed and cut up only once."""

    def __init__(self, texts: Sequence[str], language: str | None) -> None:
        self.words, self.stream, self.indptr = _number(map(split_words, texts))
        self.stems, self.stem_of_word, _ = _number([stem_words(self.words, language)])
        self.rows = entry_rows(self.indptr)
        positions = (np.arange(len(self.stream)) - self.indptr[self.rows]).astype(np.float32)
        self.weights = 1 + LEAD_BONUS * np.exp(-positions / LEAD_WORDS)

    def stem_counts(self, left_out: frozenset[str] = frozenset()) -> Counts:
        """Counts of `stems`, without the words that are `left_out`."""
        kept = ~np.fromiter(map(left_out.__contains__, self.words), bool, len(self.words))
        return self._count_words(np.append(0, np.cumsum(kept)), self.stem_of_word[kept], len(self.stems))

    def pair_counts(self, stem_columns: np.ndarray) -> tuple[np.ndarray, Counts]:
        """Neighbouring stems, each pair as one key that holds its stems' columns in a vocabulary."""
        # Unknown stems stay apart from each other, as they would if they were known.
        numbers = np.where(stem_columns < 0, (1 << 30) + np.arange(len(self.stems)), stem_columns)
        stream = numbers.astype(np.int64)[self.stem_of_word][self.stream]
        firsts = np.flatnonzero(self.rows[:-1] == self.rows[1:])
        keys, pairs = np.unique(stream[firsts] << 32 | stream[firsts + 1], return_inverse=True)
        indptr, each = row_pointers(self.rows[firsts], len(self.indptr) - 1), np.arange(len(keys) + 1)
        tokens = (indptr, pairs.astype(np.int32), self.weights[firsts])
        return keys, Counts(*_count(*tokens, each, each.astype(np.int32), len(keys)))

    def ngram_counts(self) -> tuple[list[str], Counts]:
        """Character n-grams inside words."""
        ngrams, terms, starts = _number(map(_ngrams, self.words))
        return ngrams, self._count_words(starts, terms, len(ngrams))

    def _count_words(self, starts: np.ndarray, terms: np.ndarray, n_terms: int) -> Counts:
        return Counts(*_count(self.indptr, self.stream, self.weights, starts, terms, n_terms))


def pair_stems(key: int) -> tuple[int, int]:
    return divmod(key, 1 << 32)


def _ngrams(word: str) -> list[str]:
    padded = f" {word[:LONGEST_WORD]} "
    return [padded[at : at + size] for size in NGRAM_LENGTHS for at in range(len(padded) - size + 1)]


def _number(groups: Iterable[list[str]]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct terms, all groups' terms as their numbers, and where each group starts."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    stream: list[int] = []
    indptr = [0]
    for group in groups:
        stream += map(numbers.__getitem__, group)
        indptr.append(len(stream))
    return list(numbers), np.fromiter(stream, np.int32, len(stream)), np.array(indptr, np.int64)


@kernel
def _count(
    indptr: np.ndarray,
    stream: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    n_terms: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Token t adds its weight to each of `terms[starts[t]:starts[t + 1]]`."""
    most = 0
    for token in stream:
        most += starts[token + 1] - starts[token]
    pointers, found, counts = (
        np.zeros(len(indptr), np.int64),
        np.empty(most, np.int32),
        np.zeros(most, np.float32),
    )
    places, end = np.full(n_terms, -1), 0
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            for entry in range(starts[stream[at]], starts[stream[at] + 1]):
                term = terms[entry]
                if places[term] < pointers[row]:
                    places[term], found[end] = end, term
                    end += 1
                counts[places[term]] += weights[at]
        pointers[row + 1] = end
    return pointers, found[:end], counts[:end]
