"""The fitted form of M-LAC: the training set, indexed so that each document can mine its own rules."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from base_models.learners.rule_mining import Search, best_terms, mine_rules
from base_models.learners.rule_voting import (
    SMOOTHING,
    Ballot,
    ranking_precisions,
    rule_votes,
    score_documents,
)
from hierarchy import InputError, LabelSets
from hierarchy.arrays import Matrix, as_csr, entry_rows
from hierarchy.settings import check_integer
from hierarchy.storable import storable

VOTINGS = ("smoothed_confidence", "support_confidence")


@dataclass(frozen=True)
class Rule:
    """Documents that hold all `terms` (columns) have `target`.

    `support` is P(terms, target) and `confidence` is P(target | terms), both over the training set.
    """

    terms: tuple[int, ...]
    target: int
    support: float
    confidence: float
    vote: float


@storable("rule_scorer")
@dataclass(frozen=True, eq=False)
class RuleScorer:
    """`postings` is boolean, terms x training documents; `MLACClassifier` describes the settings."""

    postings: sparse.csr_array
    labels: LabelSets
    weights: np.ndarray
    max_rule_length: int
    min_support: float
    min_confidence: float
    voting: str
    max_terms: int
    max_postings: int

    def scores(self, X: Matrix) -> np.ndarray:
        scores = np.empty((X.shape[0], self.labels.shape[1]), np.float32)
        score_documents(self._search, self._ballot, self.min_confidence, *self._rows(X), scores)
        return scores

    def rules(
        self, row: Matrix, target: int | np.ndarray | None = None, limit: int | None = 10
    ) -> list[Rule]:
        """The rules that vote on one document, largest vote first: for one target, several, or any."""
        n_targets = self.labels.shape[1]
        if row.shape[0] != 1:
            raise InputError(f"rules are listed for one document at a time, not {row.shape[0]}")
        targets = np.arange(n_targets) if target is None else np.atleast_1d(target)
        for column in targets.tolist():
            check_integer("target", column, 0, n_targets - 1)
        if limit is not None:
            check_integer("limit", limit, 1)
        terms = best_terms(self._search, *self._rows(row)[1:])
        found = mine_rules(self._search, terms, np.zeros(len(self.weights), np.int64))
        votes, confidences = rule_votes(self._ballot, found), found["hits"] / found["matches"]
        supports = found["hits"] / self._search.weights.sum()
        listed = np.flatnonzero(np.isin(found["target"], targets) & (confidences >= self.min_confidence))
        return [
            Rule(
                tuple(sorted(terms[found["term_bits"][at] >> np.arange(len(terms)) & 1 == 1].tolist())),
                int(found["target"][at]),
                float(supports[at]),
                float(confidences[at]),
                float(votes[at]),
            )
            for at in listed[np.argsort(-votes[listed], kind="stable")[:limit]]
        ]

    def precisions(self, X: Matrix, Y: LabelSets, n_steps: int) -> np.ndarray:
        """Average precision of the targets' ranking, (documents, steps), at confidence `step / n_steps`."""
        truth = as_csr(Y)
        rows = self._rows(X)
        return ranking_precisions(self._search, self._ballot, n_steps, *rows, truth.indptr, truth.indices)

    def _rows(self, X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # Kernels do not check their indices.
        if X.shape[1] != self.postings.shape[0]:
            raise InputError(f"X has {X.shape[1]} terms, but M-LAC was fitted on {self.postings.shape[0]}")
        rows = as_csr(X)
        return rows.indptr, rows.indices, rows.data

    @cached_property
    def _outcomes(self) -> sparse.csr_array:
        """Each document's weight under its targets, or in an extra last column if it has none.

        Rules for that column are the evidence against all targets.
        """
        n_documents, n_targets = self.labels.shape
        counts = np.diff(self.labels.indptr)
        columns = np.insert(self.labels.indices, self.labels.indptr[:-1][counts == 0], n_targets)
        starts = np.append(0, np.maximum(counts, 1).cumsum())
        weights = self.weights[entry_rows(starts)].astype(np.float64)
        structure = (weights, columns.astype(np.int32), starts.astype(np.int32))
        return sparse.csr_array(structure, shape=(n_documents, n_targets + 1))

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self._outcomes.indices, self._outcomes.data, self._outcomes.shape[1])

    @cached_property
    def _search(self) -> Search:
        weights = self.weights.astype(np.float64)
        hits, matches = self.postings @ self._outcomes, self.postings @ weights
        most_hits = np.zeros(len(matches))
        np.maximum.at(most_hits, entry_rows(hits.indptr), hits.data)
        return Search(
            posting_starts=self.postings.indptr,
            postings=self.postings.indices,
            label_starts=self._outcomes.indptr,
            labels=self._outcomes.indices,
            weights=weights,
            term_starts=hits.indptr,
            term_targets=hits.indices,
            term_hits=hits.data,
            term_matches=matches,
            term_confidences=most_hits / (matches + SMOOTHING),
            # The slack lets a rule that is exactly at the minimum pass, however the product rounds.
            min_hits=self.min_support * self._sizes * (1 - 1e-9),
            max_rule_length=self.max_rule_length,
            max_terms=self.max_terms,
            max_postings=self.max_postings,
        )

    @cached_property
    def _ballot(self) -> Ballot:
        # The default rule votes like a term seen once, in a target's only document.
        total = self._search.weights.sum()
        priors = self._sizes / total
        if self.voting == "support_confidence":
            return Ballot(False, np.full(len(priors), 1 / total), priors, 1 / total)
        # Large targets collect many rules by chance, and would drown the small ones.
        return Ballot(True, 1 / np.cbrt(np.maximum(self._sizes, 1)), priors, 1 / (1 + SMOOTHING) ** 2)
