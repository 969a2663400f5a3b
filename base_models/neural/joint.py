"""Terms and an embedding side by side, so that one linear model can weigh each against the other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hierarchy.arrays import as_csr, unit_rows
from hierarchy.storable import storable

# A linear model pays for each dense column as for a term, and the weakest directions add little.
N_DIRECTIONS = 160
TERM_SHARE, EMBEDDING_SHARE = 0.85, 0.55


@storable("joint_features")
@dataclass(frozen=True, eq=False)
class JointFeatures:
    """`projection` leads onto the embeddings' principal directions, half evened out. Labels play no part."""

    centre: np.ndarray
    projection: np.ndarray

    @classmethod
    def learn(cls, embeddings: np.ndarray) -> JointFeatures:
        centre = embeddings.mean(axis=0)
        centred = embeddings - centre
        variances, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
        # With few texts, most directions hold nothing but rounding.
        spreads = np.maximum(variances, 1e-3 * variances[-1] + 1e-12) ** 0.25
        return cls(centre, (directions / spreads)[:, -N_DIRECTIONS:].astype(np.float32))

    def transform(self, terms: sparse.csr_array, embeddings: np.ndarray) -> sparse.csr_array:
        """Rows of about unit length."""
        reduced = as_csr(unit_rows((embeddings - self.centre) @ self.projection))
        return as_csr(sparse.hstack([terms * TERM_SHARE, reduced * EMBEDDING_SHARE], format="csr"))
