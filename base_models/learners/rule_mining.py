"""Mines the rules `terms -> target` that apply to one document, from its projection of the training set."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hierarchy.arrays import kernel

MAX_TERMS = 63
"""A set of a document's terms is held in the bits of a non-negative int64."""

RULE = np.dtype(
    [("term_bits", np.int64), ("target", np.int64), ("hits", np.float64), ("matches", np.float64)]
)
"""`matches` is the weight of the training documents that hold the terms; `hits` also have the target."""


class Search(NamedTuple):
    """The training set as bare arrays, which kernels can take, and the limits of the search in it."""

    posting_starts: np.ndarray
    postings: np.ndarray
    label_starts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    term_starts: np.ndarray
    term_targets: np.ndarray
    term_hits: np.ndarray
    term_matches: np.ndarray
    term_confidences: np.ndarray
    min_hits: np.ndarray
    max_rule_length: int
    max_terms: int
    max_postings: int


@kernel
def best_terms(search: Search, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A document's most confident terms, best first; among equals, the lower column."""
    terms = np.empty(search.max_terms + 1, np.int32)
    confidences, count = search.term_confidences, 0
    for entry, term in enumerate(columns):
        if values[entry] > 0 and confidences[term] > 0:
            at = count
            while at > 0 and confidences[terms[at - 1]] < confidences[term]:
                terms[at] = terms[at - 1]
                at -= 1
            terms[at] = term
            count = min(count + 1, search.max_terms)
    return terms[:count]


@kernel
def mine_rules(search: Search, terms: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """Every `RULE` over `terms` that has enough support. Bit i of `term_bits` stands for `terms[i]`.

    `blank` is working space, an int64 zero for each training document, and is left as it was.
    """
    documents, held = _project(search, terms, blank)
    rules = np.empty(_most_rules(search, terms, documents, held), RULE)
    count = _add_single_term_rules(search, terms, rules)
    return rules[: _add_longer_rules(search, len(terms), documents, held, rules, count)]


@kernel
def _project(search: Search, terms: np.ndarray, blank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The training documents that hold two or more of the terms within budget, and the bits of those."""
    starts = search.posting_starts
    budget = min(search.max_postings, len(search.postings)) if search.max_rule_length > 1 else 0
    visited, n_visited = np.empty(budget, np.int32), 0
    for bit, term in enumerate(terms):
        postings = search.postings[starts[term] : starts[term + 1]]
        if len(postings) <= budget:
            budget -= len(postings)
            for document in postings:
                # Writing always and counting sometimes avoids a branch that cannot be predicted.
                visited[n_visited] = document
                n_visited += blank[np.uint32(document)] == 0
                blank[np.uint32(document)] |= 1 << bit
    held, count = np.empty(n_visited, np.int64), 0
    for document in visited[:n_visited]:
        bits = blank[np.uint32(document)]
        blank[np.uint32(document)] = 0
        visited[count], held[count] = document, bits
        count += bits & (bits - 1) != 0
    return visited[:count], held[:count]


@kernel
def _most_rules(search: Search, terms: np.ndarray, documents: np.ndarray, held: np.ndarray) -> int:
    """An upper bound: each set of terms in each projected document, once for each of its targets."""
    longer = 0
    for at, document in enumerate(documents):
        n_targets = search.label_starts[document + 1] - search.label_starts[document]
        longer += n_targets * _count_subsets(count_bits(held[at]), search.max_rule_length)
    count = min(longer, len(search.min_hits) * _count_subsets(len(terms), search.max_rule_length))
    for term in terms:
        count += search.term_starts[term + 1] - search.term_starts[term]
    return count


@kernel
def _add_single_term_rules(search: Search, terms: np.ndarray, rules: np.ndarray) -> int:
    count = 0
    for bit, term in enumerate(terms):
        for entry in range(search.term_starts[term], search.term_starts[term + 1]):
            rule = rules[count]
            rule.term_bits, rule.target = 1 << bit, search.term_targets[entry]
            rule.hits, rule.matches = search.term_hits[entry], search.term_matches[term]
            count += rule.hits >= search.min_hits[rule.target]
    return count


@kernel
def _add_longer_rules(
    search: Search, n_terms: int, documents: np.ndarray, held: np.ndarray, rules: np.ndarray, count: int
) -> int:
    """Walk the term sets depth first. Each deals its documents out to the sets that are one term longer.

    A set that no training document holds is never visited, so the work follows the matches.
    """
    label_starts, labels, weights = search.label_starts, search.labels, search.weights
    n_postings = 0
    for bits in held:
        n_postings += count_bits(bits)
    # members[start:stop] are the positions in `documents` of those that hold a pending set.
    members = np.empty(len(held) + n_postings * search.max_rule_length, np.uint32)
    members[: len(held)] = np.arange(len(held))
    pending = [(0, 0, 0, 0, len(held))]
    places = np.zeros(n_terms, np.int64)
    hits, seen = np.zeros(len(search.min_hits)), np.empty(len(search.min_hits) + 1, np.uint32)
    while pending:
        term_bits, length, next_bit, start, stop = pending.pop()
        if length > 1:
            matches, n_seen = 0.0, 0
            for at in range(start, stop):
                document = np.uint32(documents[members[at]])
                matches += weights[document]
                for entry in range(np.uint32(label_starts[document]), np.uint32(label_starts[document + 1])):
                    target = np.uint32(labels[entry])
                    seen[n_seen] = target
                    n_seen += hits[target] == 0
                    hits[target] += weights[document]
            for at in range(n_seen):
                rule, target = rules[count], seen[at]
                rule.term_bits, rule.target, rule.hits, rule.matches = (
                    term_bits,
                    target,
                    hits[target],
                    matches,
                )
                count += hits[target] >= search.min_hits[target]
                hits[target] = 0
        if length < search.max_rule_length:
            # A counting sort by added term. Sets above `stop` are finished, so their room is free.
            places[:] = 0
            for at in range(start, stop):
                bits = held[members[at]] & (-1 << next_bit)
                while bits:
                    places[trailing_zeros(bits)] += 1  # type: ignore[call-arg]
                    bits &= bits - 1
            free = stop
            for bit in range(next_bit, n_terms):
                size, places[bit] = places[bit], free
                if size:
                    pending.append((term_bits | 1 << bit, length + 1, bit + 1, free, free + size))
                    free += size
            for at in range(start, stop):
                bits = held[members[at]] & (-1 << next_bit)
                while bits:
                    members[places[trailing_zeros(bits)]] = members[at]  # type: ignore[call-arg]
                    places[trailing_zeros(bits)] += 1
                    bits &= bits - 1
    return count


@kernel
def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@kernel
def _count_subsets(size: int, longest: int) -> int:
    """How many subsets have from two to `longest` members."""
    total, of_length = 0, size * (size - 1) // 2
    for length in range(2, longest):
        total += of_length
        of_length = of_length * (size - length) // (length + 1)
    return total + of_length
