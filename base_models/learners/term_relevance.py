"""Supervised term weights, in the spirit of Wang and Manning's NB-SVM (2012)."""

import numpy as np
from scipy import sparse

from hierarchy import LabelSets
from hierarchy.arrays import kernel

# As if each term had this many more documents, spread as the targets are: a term seen once says little.
PRIOR_DOCUMENTS = 5.0


def term_relevance(X: sparse.csr_array, Y: LabelSets) -> np.ndarray:
    """For each term, the most that its presence moves the log odds of a target that it occurs with.

    The weights are scaled so that the weighted rows keep their mean squared length.
    """
    postings = X.tocsc()
    shares = np.clip(np.bincount(Y.indices, minlength=Y.shape[1]) / Y.shape[0], 1e-6, 1 - 1e-6)
    relevance = _largest_shifts(postings.indptr, postings.indices, Y.indptr, Y.indices, shares)
    weighted = np.sum(np.square(X.data * relevance[X.indices]), dtype=np.float64)
    if weighted < 1e-9:
        return np.ones_like(relevance)
    return relevance * np.float32(np.sqrt(np.sum(np.square(X.data), dtype=np.float64) / weighted))


@kernel
def _largest_shifts(
    starts: np.ndarray,
    documents: np.ndarray,
    label_starts: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    shifts, hits = np.zeros(len(starts) - 1, np.float32), np.zeros(len(shares))
    for term in range(len(shifts)):
        holders = documents[starts[term] : starts[term + 1]]
        for document in holders:
            for at in range(label_starts[document], label_starts[document + 1]):
                hits[targets[at]] += 1
        largest = 1.0
        for document in holders:
            for at in range(label_starts[document], label_starts[document + 1]):
                target, share = targets[at], shares[targets[at]]
                if hits[target]:
                    chance = (hits[target] + PRIOR_DOCUMENTS * share) / (len(holders) + PRIOR_DOCUMENTS)
                    ratio = chance * (1 - share) / ((1 - chance) * share)
                    largest, hits[target] = max(largest, ratio, 1 / ratio), 0
        shifts[term] = np.log(largest)
    return shifts
