"""Expected-utility decoding (Bade, Hüllermeier and Nürnberger, 2006)."""

import numpy as np
from scipy import sparse

from hierarchy.arrays import LabelSets
from hierarchy.errors import InputError
from hierarchy.scores import NodeScores
from hierarchy.taxonomy import Taxonomy

ROUNDING_TOLERANCE = 1e-3


def expected_utility_labels(probabilities: NodeScores, taxonomy: Taxonomy) -> LabelSets:
    """One node for each document, an inner one where its descendants are too close to call.

    `probabilities` are exclusive: the chance that a node itself is the document's one label, without its
    descendants'. An answer is worth exp(-distance / 2) if it is the true node or an ancestor that many
    steps up (by the shortest path), and otherwise nothing. Earlier nodes win ties, and a document with no
    probability above zero gets no label.
    """
    if probabilities.n_nodes != len(taxonomy):
        raise InputError(
            f"the probabilities have {probabilities.n_nodes} columns for the taxonomy's {len(taxonomy)} nodes"
        )
    if not (probabilities.values >= 0).all():
        raise InputError("probabilities must be numbers from 0 to 1")
    totals = probabilities.totals()
    if len(excessive := np.flatnonzero(totals > 1 + ROUNDING_TOLERANCE)):
        raise InputError(
            f"the probabilities of document {excessive[0] + 1} sum to {totals[excessive[0]]:.3f}; "
            "give those of exclusive labels, in which a parent's does not include its children's"
        )
    expected = NodeScores.from_sparse(probabilities.to_sparse() @ _utilities(taxonomy))
    return expected.top(1).labels()


def _utilities(taxonomy: Taxonomy) -> sparse.csr_array:
    """Row n holds the worth of each answer when n is true."""
    reached = sparse.eye_array(len(taxonomy), dtype=bool, format="csr")
    utilities = reached.astype(np.float64)
    for distance in range(1, taxonomy.depth):
        reached = reached @ taxonomy.parent_matrix
        utilities = utilities.maximum(reached * np.exp(-distance / 2))
    return utilities
