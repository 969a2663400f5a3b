"""One model for all (document, candidate node) pairs, so that small nodes borrow what large ones teach."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import lightgbm
import numpy as np
from sklearn.base import BaseEstimator

from ensemble.pair_features import Pairs
from ensemble.panel import Panel
from hierarchy import LabelSets, NodeScores
from hierarchy.arrays import sigmoid
from hierarchy.logistic import Logistic
from hierarchy.settings import check_integer, check_number
from hierarchy.storable import storable

# Pairs that the first stage puts below these log odds, about 1 in 90, keep its estimate. It knows small
# nodes less well, so theirs must be further down.
HOPELESS = -4.5
SMALL_NODE_GRACE = 1.5
TREE_SMALL_NODE_BONUS = 10
LINEAR_PENALTY = 20.0
MIN_TREE_DOCUMENTS = 200


@storable("pair_combiner")
@dataclass(frozen=True, eq=False)
class PairCombiner:
    """`trees` is in LightGBM's text format, and empty where the data was too small for any."""

    linear: Logistic
    trees: str
    small_node_grace: float = 0.0

    def probabilities(self, panel: Panel) -> NodeScores:
        pairs = Pairs(panel)
        margins = self.linear.margins(pairs.linear_features())
        kept = _hopeful(pairs, margins, self.small_node_grace)
        if self.trees and len(kept):
            margins[kept] += self._booster.predict(
                pairs.tree_features(margins, kept), raw_score=True, num_threads=1
            )
        return pairs.with_values(sigmoid(margins))

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.trees)


@storable("pair_stacker")
class PairStacker(BaseEstimator):
    """A logistic regression on the models' probabilities, corrected by LightGBM trees.

    The regression starts from the models' mean, so little data leaves a simple model. It also rules out
    most pairs, which spares the trees most of their work.
    """

    def __init__(self, n_trees: int = 120, learning_rate: float = 0.1, n_leaves: int = 24) -> None:
        self.n_trees = n_trees
        self.learning_rate = learning_rate
        self.n_leaves = n_leaves

    def check_settings(self) -> None:
        check_integer("n_trees", self.n_trees, 0)
        check_number("learning_rate", self.learning_rate, 0, exclusive=True)
        check_integer("n_leaves", self.n_leaves, 2, 131072)

    def learn(self, panel: Panel, labels: LabelSets, weights: np.ndarray, seed: int) -> PairCombiner:
        pairs = Pairs(panel)
        right, inputs = pairs.among(labels), pairs.linear_features()
        prior = pairs.mean_coefficients(inputs.shape[1])
        if not pairs.can_teach(right):
            return PairCombiner(Logistic(prior.astype(np.float32), 0.0), "")
        sample, sample_weights = pairs.linear_sample(right, weights, seed)
        linear = Logistic.learn(inputs[sample], right[sample], sample_weights, prior, LINEAR_PENALTY)
        margins = linear.margins(inputs)
        kept = _hopeful(pairs, margins, SMALL_NODE_GRACE)
        if not self.n_trees or len(panel) < MIN_TREE_DOCUMENTS or not len(kept):
            return PairCombiner(linear, "")
        settings = {
            "objective": "binary",
            "learning_rate": self.learning_rate,
            "num_leaves": self.n_leaves,
            "min_sum_hessian_in_leaf": 2,
            "lambda_l2": 20,
            # Random cut points overfit less where a few pairs of small nodes weigh much.
            "extra_trees": True,
            "feature_fraction": 0.4,
            "max_bin": 63,
            "seed": seed,
            "num_threads": 1,
            "force_col_wise": True,
            "deterministic": True,
            "verbosity": -1,
        }
        tree_weights = pairs.weights(kept, weights, TREE_SMALL_NODE_BONUS)
        data = lightgbm.Dataset(
            pairs.tree_features(margins, kept),
            right[kept],
            weight=tree_weights / tree_weights.mean(),
            init_score=margins[kept],
        )
        trees = lightgbm.train(settings, data, self.n_trees).model_to_string()
        return PairCombiner(linear, trees, SMALL_NODE_GRACE)


def _hopeful(pairs: Pairs, margins: np.ndarray, small_node_grace: float) -> np.ndarray:
    return np.flatnonzero(margins > HOPELESS - small_node_grace * pairs.smallness)
