"""The rounds of AdaBoost.MH, run in stages.

A stage ranks every term, keeps the best as candidates, and runs as many rounds among them. A round
touches only the documents that hold its term: what the stump does to all the others is one scale for each
target and sign. Each stage sums the weights afresh, so rounding errors cannot pile up.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hierarchy import LabelSets
from hierarchy.arrays import as_csr, entry_rows, kernel

# Running sums lose about as many digits as their scale gains, so a stage ends when one strays this far.
MAX_SCALE = 1e4


@dataclass(frozen=True, eq=False)
class Stumps:
    """The distinct ways in which terms split the documents. Terms in the same documents share a stump.

    `postings` (stumps x documents) marks the documents with the term. Stump 0 has none: it only votes
    for the bias, and belongs to the terms that never occur.
    """

    postings: sparse.csr_array
    of_term: np.ndarray

    @classmethod
    def of(cls, presence: sparse.csr_array) -> Stumps:
        by_term = presence.tocsc()
        starts = np.insert(by_term.indptr, 0, 0)
        postings = sparse.csr_array(
            (by_term.data, by_term.indices, starts), (len(starts) - 1, by_term.shape[0])
        )
        # Random 64-bit keys, summed with wrap-around: two sets of documents all but never collide.
        keys = np.random.default_rng(0).bit_generator.random_raw(presence.shape[0])
        running = np.append(np.uint64(0), np.cumsum(keys[postings.indices]))
        _, first, stumps = np.unique(np.diff(running[starts]), return_index=True, return_inverse=True)
        return cls(postings[first], stumps[1:])

    def share_out(self, votes: dict[int, np.ndarray], n_targets: int) -> sparse.csr_array:
        """Votes by stump as votes by term. Nothing tells a stump's terms apart, so they get equal parts."""
        voters = np.array(sorted(votes.keys() - {0}), int)
        totals = np.reshape([votes[stump] for stump in voters], (len(voters), n_targets))
        shares = (totals / np.bincount(self.of_term)[voters, None]).astype(np.float32)
        has_vote = np.isin(self.of_term, voters, kind="table")
        values = shares[np.searchsorted(voters, self.of_term[has_vote])]
        targets = np.tile(np.arange(n_targets, dtype=np.int32), len(values))
        indptr = (np.append(0, np.cumsum(has_vote)) * n_targets).astype(np.int32)
        return as_csr(sparse.csr_array((values.ravel(), targets, indptr), (len(has_vote), n_targets)))


class Booster:
    """A sum of stumps in the making. Documents of weight zero take no part."""

    def __init__(
        self, stumps: Stumps, Y: LabelSets, weights: np.ndarray, smoothing: float, n_candidates: int | None
    ) -> None:
        n_targets = Y.shape[1]
        self._stumps = stumps
        self._n_candidates = int(n_candidates or stumps.postings.shape[0])
        self._smoothing = float(smoothing) / (np.count_nonzero(weights) * n_targets)
        # The distribution over (document, target) pairs, negated where the document lacks the target.
        shares = weights.astype(np.float64) / (weights.sum(dtype=np.float64) * n_targets)
        self._signed = np.repeat(-shares[:, None], n_targets, axis=1)
        self._signed[entry_rows(Y.indptr), Y.indices] *= -1
        self._votes: dict[int, np.ndarray] = {}
        self._bias = np.zeros(n_targets)
        self.n_rounds = 0
        # The weighted mean of a document's exponential loss, summed over the targets.
        self.loss = float(n_targets)

    def run_until(self, n_rounds: int, min_loss: float = 0.0) -> None:
        """Boost until `n_rounds` have been run in all, or `loss` is below `min_loss`."""
        while self.n_rounds < n_rounds and self.loss >= min_loss:
            self._run_stage(int(min(self._n_candidates, n_rounds - self.n_rounds)), min_loss)

    def linear_form(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Weights (terms x targets) and a bias, whose margins are `presence @ weights + bias`."""
        return self._stumps.share_out(self._votes, len(self._bias)), self._bias.astype(np.float32)

    def _run_stage(self, max_rounds: int, min_loss: float) -> None:
        postings = self._stumps.postings
        candidates = np.arange(postings.shape[0])
        if len(candidates) > self._n_candidates:
            costs = _stump_costs(postings.indptr, postings.indices, self._signed)
            candidates = np.sort(np.argpartition(costs, self._n_candidates)[: self._n_candidates])
            postings = postings[candidates]
        by_document = postings.tocsc()
        votes = np.zeros((len(candidates), len(self._bias)))
        n_rounds, self.loss = _run_rounds(
            (postings.indptr, postings.indices),
            (by_document.indptr, by_document.indices),
            self._signed,
            votes,
            self._bias,
            self._smoothing,
            max_rounds,
            self.loss,
            min_loss,
        )
        self.n_rounds += n_rounds
        used = votes.any(axis=1)
        for stump, vote in zip(candidates[used].tolist(), votes[used], strict=True):
            self._votes[stump] = self._votes.get(stump, 0) + vote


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
def _stump_costs(indptr: np.ndarray, documents: np.ndarray, signed: np.ndarray) -> np.ndarray:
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
