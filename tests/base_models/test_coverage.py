import numpy as np
import pytest
from scipy import sparse

from base_models import CoverageClassifier
from hierarchy.arrays import as_csr

# Terms: soy, oil, palm, price.
NAMES = as_csr(np.array([[0.8, 0.6, 0, 0], [0, 0.6, 0.8, 0]]))
TARGETS = sparse.csr_array(np.eye(2, dtype=bool))


def scores(of, rows, weights=(1, 1)):
    scorer = CoverageClassifier(of).learn(NAMES, TARGETS, np.float32(weights))
    return scorer.scores(as_csr(np.array(rows)))


def test_a_quoted_name_is_covered_however_long_the_text():
    """Both names have "oil", which therefore weighs 0.6 / 2 against 0.8 for the other word."""
    expected = np.array([[1, 0.3 / 1.1], [1, 0.3 / 1.1], [0, 0]])
    assert scores("target", [[0.8, 0.6, 0, 0], [0.01, 0.01, 0, 0.99], [0, 0, 0, 1]]) == pytest.approx(
        expected
    )


def test_a_document_is_covered_by_its_known_words():
    """A word seen once is 1 / 1.5 known, and one seen twice 2 / 2.5."""
    expected = np.array([[0.36 / 1.5, 0], [0.64 / 1.5, 0.8]])
    assert scores("document", [[0.6, 0, 0, 0.8], [0, 0.8, 0.6, 0]], (1, 2)) == pytest.approx(expected)
