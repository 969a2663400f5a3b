import numpy as np
import pytest

from hierarchy import Taxonomy
from tests.ensemble.support import quick_model
from tests.support import generated_documents

FLAT = Taxonomy.flat("abcdefgh")


@pytest.mark.parametrize("max_labels", [1, 2])
def test_audit_finds_planted_label_noise(max_labels):
    texts, labels = generated_documents(FLAT, 600, max_labels=max_labels)
    rng, noisy = np.random.default_rng(0), list(labels)
    changed = rng.choice(np.arange(10, 600), 30, replace=False)
    for row in changed:
        noisy[row] = [str(rng.choice(sorted(set(FLAT.nodes) - set(labels[row])))), *labels[row][1:]]
    model = quick_model()
    # Weightless documents are left out, and must not shift the others' positions.
    found = model.audit(texts, noisy, np.arange(600) >= 10, ids=[f"d{row}" for row in range(600)])
    top = found[:30]
    assert np.isin(top.index, changed).mean() >= 0.8
    assert np.mean([sorted(labels[row]) == suggested for row, suggested in top.suggested.items()]) >= 0.7
    assert found.suspicion.is_monotonic_decreasing
    assert found.id.tolist() == [f"d{row}" for row in found.index]
    assert found.given.tolist() == [sorted(noisy[row]) for row in found.index]
    assert not [name for name in vars(model) if name.endswith("_")]
