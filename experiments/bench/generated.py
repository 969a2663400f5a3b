"""Generated taxonomies and documents of any size, with long tails in both labels and words."""

from itertools import pairwise

import numpy as np

from hierarchy import Taxonomy

DEPTH = 4
WORDS_PER_TEXT = 30
WORDS_PER_NODE = 8
N_COMMON_WORDS = 200_000
TOPICAL_SHARE = 0.25
SYLLABLES = [consonant + vowel for consonant in "bcdfgklmnprstvz" for vowel in "aeiou"]


def generated_taxonomy(n_nodes: int) -> Taxonomy:
    """A tree with all its leaves at one depth. A node is named after two of its words."""
    rng = np.random.default_rng(0)
    sizes = [round(n_nodes ** (level / DEPTH)) for level in range(1, DEPTH)]
    levels = np.split(np.arange(n_nodes), np.cumsum(sizes))
    edges: list[tuple[object, object]] = [(None, node) for node in levels[0]]
    for above, below in pairwise(levels):
        edges += zip([*above, *rng.choice(above, len(below) - len(above))], below, strict=True)
    names = {str(node): " ".join(_spell(_node_words(node, np.arange(2)))) for node in range(n_nodes)}
    return Taxonomy.from_edges(edges, names)


def generated_documents(taxonomy: Taxonomy, count: int, seed: int) -> tuple[list[str], list[list[str]]]:
    """One leaf for each text, by Zipf's law. Some words are those of the leaf or an ancestor."""
    rng, shape = np.random.default_rng(seed), (count, WORDS_PER_TEXT)
    leaves = np.random.default_rng(0).permutation(np.flatnonzero(taxonomy.is_leaf))
    labels = leaves[_zipf(rng, len(leaves), (count,))]
    lineages = np.array(taxonomy.nodes, int)[taxonomy.lineage_matrix[labels].indices].reshape(count, DEPTH)
    topics = np.take_along_axis(lineages, rng.integers(DEPTH, size=shape), axis=1)
    topical = _node_words(topics, _zipf(rng, WORDS_PER_NODE, shape))
    words = np.where(rng.random(shape) < TOPICAL_SHARE, topical, _zipf(rng, N_COMMON_WORDS, shape))
    distinct, positions = np.unique(words, return_inverse=True)
    texts = np.array(_spell(distinct), object)[positions.reshape(shape)]
    return [" ".join(text) for text in texts], [[taxonomy.nodes[label]] for label in labels]


def _zipf(rng: np.random.Generator, n_values: int, shape: tuple[int, ...]) -> np.ndarray:
    weights = 1 / np.arange(1, n_values + 1)
    return rng.choice(n_values, shape, p=weights / weights.sum())


def _node_words(nodes: np.ndarray | int, ranks: np.ndarray) -> np.ndarray:
    """They are scattered among the common words, so that none is sure evidence."""
    return (nodes * WORDS_PER_NODE + ranks + 1) * 7919 % N_COMMON_WORDS


def _spell(words: np.ndarray) -> list[str]:
    digits = words[:, None] // len(SYLLABLES) ** np.arange(3) % len(SYLLABLES)
    return ["".join(SYLLABLES[digit] for digit in own) for own in digits]
