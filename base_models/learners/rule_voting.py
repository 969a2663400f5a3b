"""Turns the rules of each document into scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from base_models.learners.rule_mining import Search, best_terms, count_bits, mine_rules
from hierarchy.arrays import kernel

SMOOTHING = 2.0
"""Misses added to every rule, so that one seen once is not taken for a certainty."""


class Ballot(NamedTuple):
    """How rules vote. The default rule has no terms, and spreads `default_vote` over the `priors`."""

    smoothed: bool
    target_scales: np.ndarray
    priors: np.ndarray
    default_vote: float


@kernel
def rule_votes(ballot: Ballot, rules: np.ndarray) -> np.ndarray:
    votes = np.empty(len(rules))
    for at, rule in enumerate(rules):
        if ballot.smoothed:
            vote = (count_bits(rule.term_bits) * rule.hits / (rule.matches + SMOOTHING)) ** 2
        else:
            vote = rule.hits**2 / rule.matches
        votes[at] = vote * ballot.target_scales[rule.target]
    return votes


@kernel
def score_documents(
    search: Search,
    ballot: Ballot,
    min_confidence: float,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill `scores` with each target's share of the votes."""
    blank = np.zeros(len(search.weights), np.int64)
    for row in range(len(scores)):
        entries = slice(indptr[row], indptr[row + 1])
        rules = mine_rules(search, best_terms(search, columns[entries], values[entries]), blank)
        votes, sums = rule_votes(ballot, rules), ballot.priors * ballot.default_vote
        total, cast, hits = ballot.default_vote, 0.0, 0.0
        for at, rule in enumerate(rules):
            hits += rule.hits
            if rule.hits / rule.matches >= min_confidence:
                sums[rule.target] += votes[at]
                cast += votes[at]
            if at + 1 == len(rules) or rules[at + 1].term_bits != rule.term_bits:
                # Targets that the same documents carry are not rivals, so their votes count once.
                total += cast / max(1.0, hits / rule.matches)
                cast, hits = 0.0, 0.0
        for target_sum in sums:
            total = max(total, target_sum)
        for target in range(scores.shape[1]):
            scores[row, target] = sums[target] / total


@kernel
def ranking_precisions(
    search: Search,
    ballot: Ballot,
    n_steps: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    truth_starts: np.ndarray,
    truth: np.ndarray,
) -> np.ndarray:
    """Each document's label ranking average precision at each minimum confidence `step / n_steps`.

    One mining pass serves all steps. Documents without a target get zero.
    """
    blank = np.zeros(len(search.weights), np.int64)
    precisions = np.zeros((len(indptr) - 1, n_steps))
    by_step = np.zeros((n_steps, len(ballot.priors)))
    for row in range(len(precisions)):
        entries = slice(indptr[row], indptr[row + 1])
        rules = mine_rules(search, best_terms(search, columns[entries], values[entries]), blank)
        votes, sums = rule_votes(ballot, rules), ballot.priors * ballot.default_vote
        for at, rule in enumerate(rules):
            by_step[min(int(rule.hits * n_steps / rule.matches), n_steps - 1), rule.target] += votes[at]
        true_targets = truth[truth_starts[row] : truth_starts[row + 1]]
        for step in range(n_steps - 1, -1, -1):
            sums += by_step[step]
            by_step[step] = 0
            # The last column stands for having no target, and is not ranked.
            precisions[row, step] = _average_precision(sums[:-1], true_targets)
    return precisions


@kernel
def _average_precision(sums: np.ndarray, true_targets: np.ndarray) -> float:
    precision = 0.0
    for target in true_targets:
        own, rank, true_rank = sums[target], 0, 0
        for other in range(len(sums)):
            rank += sums[other] >= own
        for other in true_targets:
            true_rank += sums[other] >= own
        precision += true_rank / rank / len(true_targets)
    return precision
