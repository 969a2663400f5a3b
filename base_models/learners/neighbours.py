"""k nearest neighbours by cosine similarity."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from base_models.learners.learner import Learner, row_blocks
from base_models.learners.neighbour_search import search_dense, search_postings
from hierarchy import LabelSets
from hierarchy.arrays import Matrix, as_csr, as_dense, is_sparse, kernel, row_lengths, unit_rows
from hierarchy.settings import check_integer, check_number
from hierarchy.storable import storable

ABSTAINING_COSINE = 0.2


@storable("neighbour_scorer")
@dataclass(frozen=True, eq=False)
class NeighbourScorer:
    """Holds every training document's features, as rows of unit length."""

    documents: Matrix
    labels: LabelSets
    weights: np.ndarray
    n_neighbors: int
    sharpness: float
    budget: int

    def neighbours(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Training rows and their cosines, nearest first, each of shape (documents, n_neighbors).

        Where fewer rows share a feature with the document, the rest have a cosine of 0.
        """
        if is_sparse(self.documents):
            parts = (_parts(as_csr(X)), _parts(self.documents), _parts(self._postings))
            rows, products = search_postings(*parts, self.n_neighbors, self.budget)
        else:
            blocks = row_blocks(as_dense(X), len(self.documents) // 8)
            found = [search_dense(block, self.documents, self.n_neighbors) for block in blocks]
            rows, products = (np.concatenate(part) for part in zip(*found, strict=True))
        return rows, np.maximum(products, 0) / row_lengths(X)[:, None]

    def scores(self, X: Matrix) -> np.ndarray:
        rows, cosines = self.neighbours(X)
        votes = cosines.astype(np.float64) ** self.sharpness * self.weights[rows]
        # One vote for nothing, as from a neighbour at a low cosine, tells near neighbours from far ones.
        shares = votes / (votes.sum(axis=1, keepdims=True) + ABSTAINING_COSINE**self.sharpness)
        return _add_votes(rows, shares, self.labels.indptr, self.labels.indices, self.labels.shape[1])

    @cached_property
    def _postings(self) -> sparse.csr_array:
        return as_csr(self.documents).T.tocsr()


@storable("neighbours")
class NeighboursClassifier(Learner):
    """Each of the `n_neighbors` nearest documents votes with its cosine to the power `sharpness`.

    On sparse input the search reads a query's rarest features first, up to `budget` postings, and
    then measures the best candidates exactly. On dense input it is exact.
    """

    def __init__(self, n_neighbors: int = 30, sharpness: float = 3.0, budget: int = 5000) -> None:
        self.n_neighbors = n_neighbors
        self.sharpness = sharpness
        self.budget = budget

    def check_settings(self) -> None:
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_number("sharpness", self.sharpness, 0, 100, exclusive=True)
        check_integer("budget", self.budget, 1)

    def learn(self, X: Matrix, Y: LabelSets, weights: np.ndarray) -> NeighbourScorer:
        return NeighbourScorer(
            unit_rows(X), Y, weights, int(self.n_neighbors), float(self.sharpness), int(self.budget)
        )


def _parts(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr, matrix.indices, matrix.data


@kernel
def _add_votes(
    rows: np.ndarray, shares: np.ndarray, indptr: np.ndarray, targets: np.ndarray, n_targets: int
) -> np.ndarray:
    scores = np.zeros((len(rows), n_targets), np.float32)
    for document in range(len(rows)):
        for place, row in enumerate(rows[document]):
            for target in targets[indptr[row] : indptr[row + 1]]:
                scores[document, target] = min(scores[document, target] + shares[document, place], 1)
    return scores
