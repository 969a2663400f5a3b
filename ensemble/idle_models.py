"""Finding the base models that add nothing on the data at hand, so that predictions can skip them."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ensemble.pair_features import Pairs
from ensemble.panel import Panel
from hierarchy import LabelSets
from hierarchy.logistic import Logistic

# All idle models together may raise the log loss by this share, and by what noise can seem to gain. That
# is capped at a share too, since on nearly separable data it would excuse dropping every model but one.
SPARED_SHARE = 0.001
CHANCE_GAIN, MAX_CHANCE_SHARE = 6.0, 0.005
# Fewer documents cannot tell a small gain from none, and more would not change the choice.
MIN_DOCUMENTS = 500
MAX_DOCUMENTS = 8000
PENALTY = 1.0


def idle_models(
    panel: Panel, labels: LabelSets, weights: np.ndarray, voters: Collection[str], seed: int
) -> set[str]:
    """Backward elimination in one logistic regression on all the panel's models.

    The cost of dropping a model is read off the regression's curvature (Wald's statistic), so nothing is
    fitted twice. A model must also add nothing among the `voters` alone, which are all that the standard
    stacker has; one of those always stays.
    """
    pairs = Pairs(panel)
    right = pairs.among(labels)
    if len(panel) < MIN_DOCUMENTS or not pairs.can_teach(right):
        return set()
    sample, pair_weights = pairs.linear_sample(right, weights, seed)
    odds, gaps = pairs.calibrated_odds(sample), pairs.bounded_gaps(sample)
    # A model may matter for small nodes alone, as the nodes' names do.
    smallness = pairs.smallness[sample, None]
    X = np.hstack([odds, gaps, odds * smallness, smallness, np.log1p(pairs.sizes[sample, None])])
    prior = pairs.mean_coefficients(X.shape[1])
    fit = Logistic.learn(X, right[sample], pair_weights, prior, PENALTY)
    covariance = fit.covariance(X, pair_weights, PENALTY)

    def cost(models: set[str]) -> float:
        columns = np.flatnonzero(np.tile([name in models for name in panel.models], 3))
        dropped = fit.coefficients[columns]
        return float(dropped @ np.linalg.solve(covariance[np.ix_(columns, columns)], dropped)) / 2

    deferred = set(panel.models).difference(voters)
    loss = fit.log_loss(X, right[sample], pair_weights)
    allowed = SPARED_SHARE * loss + min(CHANCE_GAIN, MAX_CHANCE_SHARE * loss)
    idle: set[str] = set()
    while True:
        options = [idle | {name} for name in panel.models if name not in idle]
        options = [option for option in options if not option.issuperset(voters)]
        costs = [max(cost(option), cost(option | deferred) - cost(deferred)) for option in options]
        if not options or min(costs) > allowed:
            return idle
        idle = options[int(np.argmin(costs))]
