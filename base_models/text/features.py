"""The term matrices that all lexical models share."""

from __future__ import annotations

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
SHARES = {"stems": 1.0, "pairs": 0.6, "ngrams": 1.0}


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
        cls, texts: Sequence[str], language: str | None = "en"
    ) -> tuple[TextFeatures, dict[str, sparse.csr_array]]:
        """The fitted features, and their views of the same texts."""
        tokens = Tokens(texts, language)
        is_short = tokens.mean_length <= SHORT_TEXT_WORDS
        counts = {"stems": tokens.stem_counts(), "pairs": tokens.pair_counts(np.arange(len(tokens.stems)))}
        if is_short:
            counts["ngrams"] = tokens.ngram_counts()
        features = cls(
            language,
            tuple(stop_word_list(language)),
            Vocabulary.learn(*counts["stems"]),
            Vocabulary.learn(*counts["pairs"], min_documents=1 if is_short else 2),
            Vocabulary.learn(*counts["ngrams"]) if is_short else None,
        )
        return features, features._views(tokens, counts)

    def transform(self, texts: Sequence[str]) -> dict[str, sparse.csr_array]:
        tokens = Tokens(texts, self.language)
        counts = {
            "stems": tokens.stem_counts(),
            "pairs": tokens.pair_counts(self.stems.columns(tokens.stems)),
        }
        if self.ngrams is not None:
            counts["ngrams"] = tokens.ngram_counts()
        return self._views(tokens, counts)

    def stems_of(self, column: int) -> list[str]:
        """The stem or the pair of stems in a column of either view; none for a character n-gram."""
        if column < len(self.stems):
            return [self.stems.terms[column]]
        if column < len(self.stems) + len(self.pairs):
            key = int(self.pairs.terms[column - len(self.stems)])
            return [self.stems.terms[stem] for stem in pair_stems(key)]
        return []

    def _views(self, tokens: Tokens, counts: dict[str, Counts]) -> dict[str, sparse.csr_array]:
        length = np.linalg.norm([SHARES[kind] for kind in counts])
        blocks = [getattr(self, kind).weigh(*counts[kind]) for kind in counts]
        for kind, block in zip(counts, blocks, strict=True):
            block.data *= SHARES[kind] / length
        return {
            "words": as_csr(self.stems.weigh(*tokens.stem_counts(frozenset(self.stop_words)))),
            "grams": as_csr(sparse.hstack(blocks, format="csr")),
        }
