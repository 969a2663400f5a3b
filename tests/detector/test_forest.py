import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from detector.forest import Forest


@pytest.mark.parametrize("class_weight", [None, "balanced_subsample"])
def test_scores_equal_scikit_learns(class_weight):
    rng = np.random.default_rng(0)
    # Training on even numbers puts thresholds on the odd ones, where the side of a tie shows.
    X, unseen = 2 * rng.integers(0, 5, (200, 4)), rng.integers(0, 9, (200, 4))
    y = X[:, 0] + X[:, 1] + rng.normal(0, 3, 200) > 11
    forest = RandomForestClassifier(15, max_depth=6, class_weight=class_weight, random_state=0).fit(X, y)
    np.testing.assert_allclose(
        Forest.of(forest).scores(unseen), forest.predict_proba(unseen)[:, 1:], atol=1e-6
    )
