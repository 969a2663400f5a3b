"""Nearest neighbours: of dense rows exactly, and of sparse rows with bounded work for each query."""

import numpy as np

from hierarchy.arrays import best_columns, kernel, vector_kernel

CANDIDATES_PER_NEIGHBOUR = 2


def search_dense(queries: np.ndarray, documents: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `documents` with the largest products with each query, and those products."""
    # BLAS rounds by the shape of the batch, so it only proposes, and the products are taken again.
    candidates = np.sort(best_columns(queries @ documents.T, count + 4), axis=1)
    exact = np.einsum("qcf,qf->qc", documents[candidates], queries)
    best = best_columns(exact, count)
    return np.take_along_axis(candidates, best, axis=1), np.take_along_axis(exact, best, axis=1)


@kernel
def search_postings(
    queries: tuple[np.ndarray, np.ndarray, np.ndarray],
    documents: tuple[np.ndarray, np.ndarray, np.ndarray],
    postings: tuple[np.ndarray, np.ndarray, np.ndarray],
    count: int,
    budget: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `documents` with the largest products with each query, and those products.

    All three are CSR parts, and `postings` is the transpose of `documents`. Rare, heavy features carry most
    of a cosine and cost least to follow, so they go first until the budget of postings is spent.
    """
    indptr, features, values = queries
    document_indptr, document_features, document_values = documents
    starts, holders, held_values = postings
    n_queries, n_documents = len(indptr) - 1, len(document_indptr) - 1
    found, products = np.zeros((n_queries, count), np.int32), np.zeros((n_queries, count), np.float32)
    partial, touched = np.zeros(n_documents, np.float32), np.empty(budget + n_documents, np.int32)
    query = np.zeros(len(starts) - 1, np.float32)
    for row in range(n_queries):
        own, own_values = features[indptr[row] : indptr[row + 1]], values[indptr[row] : indptr[row + 1]]
        spent, n_touched = 0, 0
        for at in np.argsort((starts[own + 1] - starts[own]) / (own_values**2 + 1e-12), kind="mergesort"):
            if spent >= budget:
                break
            start, end = starts[own[at]], starts[own[at] + 1]
            spent += end - start
            for posting in range(np.uint32(start), np.uint32(end)):
                holder = np.uint32(holders[posting])
                touched[n_touched] = holder
                n_touched += partial[holder] == 0
                partial[holder] += own_values[at] * held_values[posting]
        rough = np.empty((1, n_touched), np.float32)
        for at in range(n_touched):
            rough[0, at], partial[touched[at]] = partial[touched[at]], 0
        candidates = np.unique(touched[best_columns(rough, CANDIDATES_PER_NEIGHBOUR * count)[0]])
        query[own] = own_values
        exact = np.empty((1, len(candidates)), np.float32)
        for at, candidate in enumerate(candidates):
            start, end = document_indptr[candidate], document_indptr[candidate + 1]
            exact[0, at] = _dot(query, document_features, document_values, start, end)
        query[own] = 0
        for place, at in enumerate(best_columns(exact, count)[0]):
            found[row, place], products[row, place] = candidates[at], exact[0, at]
    return found, products


@vector_kernel
def _dot(dense: np.ndarray, columns: np.ndarray, values: np.ndarray, start: int, end: int) -> float:
    """The product of a dense vector with the sparse entries `start:end`."""
    total = np.float32(0)
    # Unsigned indices spare the check for negative ones.
    for entry in range(np.uint32(start), np.uint32(end)):
        total += dense[np.uint32(columns[entry])] * values[entry]
    return float(total)
