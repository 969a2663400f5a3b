"""The term matrices that all lexical models share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from base_models.text.counting import Counts, Tokens, pair_stems
from base_models.text.language import stop_word_list
from base_models.text.vocabulary import Vocabulary
from hierarchy.arrays import as_csr
from hierarchy.storable import storable

# Longer texts repeat their evidence in whole words, and would pay for n-grams with thousands of entries.
SHORT_TEXT_WORDS = 30
# The relative lengths of stems, pairs and n-grams in a row.
SHARES = (1.0, 0.6, 1.0)


@storable("text_features")
@dataclass(frozen=True, eq=False)
class TextFeatures:
    """Two views of a text, each of about unit length.

    `words` is the TF-IDF of stems without stop words. `grams` sets side by side that of all stems, of
    pairs of stems and, on short texts, of character n-grams. Labels play no part in either.
    """

    language: str | None
    stop_words: tuple[str, ...]
    stems: Vocabulary
    pairs: Vocabulary
    ngrams: Vocabulary | None

    @classmethod
    def learn(
        cls, texts: Sequence[str], language: str | None = "en", n_documents: int | None = None
    ) -> tuple[TextFeatures, dict[str, sparse.csr_array]]:
        """The fitted features, and their views of the same texts.

        Only the first `n_documents` decide whether texts are short; the rest may be nodes' names.
        """
        tokens = Tokens(texts, language)
        is_short = np.diff(tokens.indptr)[:n_documents].mean() <= SHORT_TEXT_WORDS
        stem_columns, stems = np.arange(len(tokens.stems), dtype=np.int32), tokens.stem_counts()
        pairs, ngrams = tokens.pair_counts(stem_columns), tokens.ngram_counts() if is_short else None
        features = cls(
            language,
            tuple(stop_word_list(language)),
            Vocabulary.learn(tokens.stems, stems),
            Vocabulary.learn(*pairs, min_documents=1 if is_short else 2),
            Vocabulary.learn(*ngrams) if ngrams else None,
        )
        return features, features._views(tokens, (stem_columns, stems), pairs, ngrams)

    def transform(self, texts: Sequence[str]) -> dict[str, sparse.csr_array]:
        tokens = Tokens(texts, self.language)
        columns = self.stems.columns(tokens.stems)
        ngrams = None if self.ngrams is None else tokens.ngram_counts()
        return self._views(tokens, (columns, tokens.stem_counts()), tokens.pair_counts(columns), ngrams)

    def stems_of(self, column: int) -> list[str]:
        """The stem or the pair of stems in a column of either view; none for a character n-gram."""
        if column < len(self.stems):
            return [self.stems.terms[column]]
        if column < len(self.stems) + len(self.pairs):
            key = int(self.pairs.terms[column - len(self.stems)])
            return [self.stems.terms[stem] for stem in pair_stems(key)]
        return []

    def _views(
        self,
        tokens: Tokens,
        stems: tuple[np.ndarray, Counts],
        pairs: tuple[np.ndarray, Counts],
        ngrams: tuple[list[str], Counts] | None,
    ) -> dict[str, sparse.csr_array]:
        blocks = [self.stems.weigh(*stems), self.pairs.weigh(self.pairs.columns(pairs[0]), pairs[1])]
        if self.ngrams is not None and ngrams is not None:
            blocks.append(self.ngrams.weigh(self.ngrams.columns(ngrams[0]), ngrams[1]))
        shares = SHARES[: len(blocks)]
        for block, share in zip(blocks, shares, strict=True):
            block.data *= share / math.hypot(*shares)
        words = self.stems.weigh(stems[0], tokens.stem_counts(frozenset(self.stop_words)))
        return {"words": as_csr(words), "grams": as_csr(sparse.hstack(blocks, format="csr"))}
