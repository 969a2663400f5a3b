"""Document weights as callers give them."""

from typing import Any

import numpy as np

from hierarchy.errors import InputError


def sample_weights(sample_weight: Any, n_documents: int) -> np.ndarray:
    """One float32 weight for each document."""
    weights = (
        np.ones(n_documents, np.float32) if sample_weight is None else np.array(sample_weight, np.float32)
    )
    if weights.shape != (n_documents,):
        raise InputError(f"sample_weight has shape {weights.shape}, for {n_documents} documents")
    if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise InputError("sample weights must be finite, not negative, and not all zero")
    return weights
