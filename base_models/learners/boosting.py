"""The rounds of AdaBoost.MH, run in stages.

A stage ranks every term, keeps the best as candidates, and runs rounds among them. A round touches only
the documents that hold its term: what the stump does to all the others is one scale for each target and
sign. Each stage sums the weights afresh, so rounding errors cannot pile up.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from hierarchy import LabelSets
from hierarchy.arrays import as_csr, entry_rows, kernel

# Running sums lose about as many digits as their scale gains, so a stage ends when one strays this far.
MAX_SCALE = 1e4


class Booster:
    """A sum of stumps in the making, with margins `presence @ votes() + bias`."""

    def __init__(
        self,
        presence: sparse.csr_array,
        Y: LabelSets,
        weights: np.ndarray,
        smoothing: float,
        n_candidates: int | None,
    ) -> None:
        n_targets = Y.shape[1]
        self._postings, self._twin_group = _distinct_terms(presence)
        self._n_candidates = n_candidates or presence.shape[1]
        total = weights.sum(dtype=np.float64) * n_targets
        self._smoothing = smoothing / total
        # The distribution over (document, target) pairs, negated where the document lacks the target.
        self._signed = np.repeat(weights[:, None] / -total, n_targets, axis=1)
        self._signed[entry_rows(Y.indptr), Y.indices] *= -1
        self._votes: list[tuple[np.ndarray, np.ndarray]] = [(np.empty(0, int), np.empty((0, n_targets)))]
        self.bias = np.zeros(n_targets)
        self.n_rounds = 0
        self.loss = 1.0

    def run_stage(self, max_rounds: int, min_loss: float = 0.0) -> None:
        """Run at least one round, and stop early once the mean exponential loss is below `min_loss`."""
        postings, terms = self._postings, np.arange(self._postings.shape[0])
        if len(terms) > self._n_candidates:
            costs = _term_costs(postings.indptr, postings.indices, self._signed)
            terms = np.sort(np.argpartition(costs, self._n_candidates)[: self._n_candidates])
            postings = postings[terms]
        by_document = postings.tocsc()
        votes = np.zeros((len(terms), len(self.bias)))
        n_rounds, self.loss = _run_rounds(
            (postings.indptr, postings.indices),
            (by_document.indptr, by_document.indices),
            self._signed,
            votes,
            self.bias,
            self._smoothing,
            max_rounds,
            self.loss,
            min_loss,
        )
        self.n_rounds += n_rounds
        used = votes.any(axis=1)
        self._votes.append((terms[used], votes[used]))

    def votes(self) -> sparse.csr_array:
        """What each term's presence adds to each margin, of shape (terms, targets)."""
        groups, votes = map(np.concatenate, zip(*self._votes, strict=True))
        used, positions = np.unique(groups, return_inverse=True)
        merged = np.zeros((len(used), votes.shape[1]))
        np.add.at(merged, positions, votes)
        self._votes = [(used, merged)]
        shares = (merged / np.bincount(self._twin_group)[used, None]).astype(np.float32)
        voting = np.isin(self._twin_group, used)
        values = shares[np.searchsorted(used, self._twin_group[voting])]
        targets = np.tile(np.arange(values.shape[1]), len(values))
        indptr = np.append(0, np.cumsum(voting)) * values.shape[1]
        return as_csr(sparse.csr_array((values.ravel(), targets, indptr), (len(voting), values.shape[1])))


def _distinct_terms(presence: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """The documents of each group of twins (terms in exactly the same documents), and each term's group."""
    postings = as_csr(presence.T)
    # Random 64-bit keys, summed with wrap-around: two different sets of documents all but never collide.
    keys = np.random.default_rng(0).bit_generator.random_raw(presence.shape[0])
    running = np.append(np.uint64(0), np.cumsum(keys[postings.indices]))
    _, first, group = np.unique(np.diff(running[postings.indptr]), return_index=True, return_inverse=True)
    return postings[first], group


@kernel
def _stump_cost(positive: float, negative: float, all_positive: float, all_negative: float) -> float:
    """One target's part of half the normaliser Z, from the weights of the documents with the term."""
    absent = (all_positive - positive) * (all_negative - negative)
    return np.sqrt(abs(positive * negative)) + np.sqrt(abs(absent))


@kernel
def _sum_weights(signed: np.ndarray, documents: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums` (2 x targets) with the positive and the negative weight of these documents."""
    sums[:] = 0
    for document in documents:
        for target in range(signed.shape[1]):
            weight = signed[np.uint32(document), target]
            sums[0, target] += max(weight, 0.0)
            sums[1, target] += max(-weight, 0.0)


@kernel
def _term_costs(indptr: np.ndarray, documents: np.ndarray, signed: np.ndarray) -> np.ndarray:
    n_documents, n_targets = signed.shape
    totals, sums, costs = np.empty((2, n_targets)), np.empty((2, n_targets)), np.zeros(len(indptr) - 1)
    _sum_weights(signed, np.arange(n_documents, dtype=np.int32), totals)
    for term in range(len(costs)):
        _sum_weights(signed, documents[indptr[term] : indptr[term + 1]], sums)
        for target in range(n_targets):
            costs[term] += _stump_cost(sums[0, target], sums[1, target], totals[0, target], totals[1, target])
    return costs


@kernel
def _best_term(sums: np.ndarray, totals: np.ndarray, scales: np.ndarray) -> int:
    costs = np.zeros(sums.shape[2])
    for target in range(sums.shape[1]):
        scale = np.sqrt(scales[0, target] * scales[1, target])
        positive, negative = sums[0, target], sums[1, target]
        all_positive, all_negative = totals[0, target], totals[1, target]
        for term in range(len(costs)):
            costs[term] += scale * _stump_cost(positive[term], negative[term], all_positive, all_negative)
    return int(costs.argmin())


@kernel
def _run_rounds(
    by_term: tuple[np.ndarray, np.ndarray],
    by_document: tuple[np.ndarray, np.ndarray],
    signed: np.ndarray,
    votes: np.ndarray,
    bias: np.ndarray,
    smoothing: float,
    max_rounds: int,
    loss: float,
    min_loss: float,
) -> tuple[int, float]:
    """Add stumps to `votes` and `bias`, and update `signed`. Returns the rounds run and the new loss."""
    (term_starts, documents), (document_starts, terms) = by_term, by_document
    n_terms, n_targets = votes.shape
    # A pair's weight is its entry in `signed` times scales[side, target]; side 0 is positive, 1 negative.
    scales, factors, totals = np.ones((2, n_targets)), np.empty((2, n_targets)), np.empty((2, n_targets))
    sums, column = np.empty((2, n_targets, n_terms)), np.empty((2, n_targets))
    _sum_weights(signed, np.arange(len(signed), dtype=np.int32), totals)
    for term in range(n_terms):
        _sum_weights(signed, documents[term_starts[term] : term_starts[term + 1]], column)
        sums[:, :, term] = column

    n_rounds, is_done = 0, False
    while not is_done:
        best = _best_term(sums, totals, scales)
        for target in range(n_targets):
            with_term = _vote(sums[0, target, best], sums[1, target, best], scales[:, target], smoothing)
            positive = totals[0, target] - sums[0, target, best]
            negative = totals[1, target] - sums[1, target, best]
            without = _vote(positive, negative, scales[:, target], smoothing)
            bias[target] += np.log(without)
            votes[best, target] += np.log(with_term / without)
            scales[0, target] /= without
            scales[1, target] *= without
            factors[0, target], factors[1, target] = without / with_term, with_term / without

        for document in documents[term_starts[best] : term_starts[best + 1]]:
            start, end = np.uint32(document_starts[document]), np.uint32(document_starts[document + 1])
            for target in range(n_targets):
                weight = signed[document, target]
                side = int(weight < 0)
                signed[document, target] = weight * factors[side, target]
                change = abs(weight) * (factors[side, target] - 1)
                totals[side, target] += change
                for entry in range(start, end):
                    sums[side, target, np.uint32(terms[entry])] += change

        normaliser = (scales * totals).sum()
        scales /= normaliser
        loss *= normaliser
        n_rounds += 1
        has_strayed = scales.max() > MAX_SCALE or scales.min() < 1 / MAX_SCALE
        is_done = n_rounds == max_rounds or loss < min_loss or has_strayed

    for document in range(len(signed)):
        for target in range(n_targets):
            signed[document, target] *= scales[int(signed[document, target] < 0), target]
    return n_rounds, loss


@kernel
def _vote(positive: float, negative: float, scales: np.ndarray, smoothing: float) -> float:
    """The exponential of a branch's vote: the root of its smoothed odds."""
    return np.sqrt((abs(positive) * scales[0] + smoothing) / (abs(negative) * scales[1] + smoothing))
