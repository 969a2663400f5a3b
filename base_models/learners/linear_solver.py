"""Dual coordinate descent for many one-against-the-rest problems, each on documents of its own.

The method is liblinear's (Hsieh et al. 2008; Yu, Huang and Lin 2011). scikit-learn's wrapper cannot give
each target its own negatives, and its cost for each call dwarfs that of a small problem.
"""

import numpy as np

from hierarchy.arrays import kernel, sparse_dot

MAX_PASSES = 1000


@kernel
def solve_targets(
    X: tuple[np.ndarray, np.ndarray, np.ndarray],
    n_features: int,
    examples: tuple[np.ndarray, np.ndarray, np.ndarray],
    costs: np.ndarray,
    fixed_bias: np.ndarray,
    logistic: bool,
    tolerance: float,
    smallest_weight: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The weights as CSC parts (values, features, pointers), and the biases.

    `X` holds CSR parts. `examples` holds CSC parts of a documents x targets matrix of signs. A target
    whose `fixed_bias` is NaN learns its bias as the weight of a constant feature.
    """
    indptr, features, values = X
    starts, documents, signs = examples
    squares = np.array([np.sum(values[indptr[row] : indptr[row + 1]] ** 2) for row in range(len(indptr) - 1)])
    weights = np.zeros(n_features, np.float32)
    kept_values, kept_features = np.empty(1024, np.float32), np.empty(1024, np.int32)
    pointers, biases = np.zeros(len(starts), np.int64), np.empty(len(fixed_bias), np.float32)
    end = 0
    for target in range(len(fixed_bias)):
        own = slice(starts[target], starts[target + 1])
        biases[target], moved = _solve(
            X, squares, documents[own], signs[own], costs, fixed_bias[target], logistic, tolerance, weights
        )
        # Walking the documents that moved the weights spares a scan of the whole vocabulary.
        for row in documents[own][moved]:
            while end + indptr[row + 1] - indptr[row] > len(kept_values):
                kept_values = np.concatenate((kept_values, kept_values))
                kept_features = np.concatenate((kept_features, kept_features))
            for feature in features[indptr[row] : indptr[row + 1]]:
                kept_values[end], kept_features[end] = weights[feature], feature
                end += abs(weights[feature]) > smallest_weight
                weights[feature] = 0
        pointers[target + 1] = end
    return kept_values[:end], kept_features[:end], pointers, biases


@kernel
def _solve(
    X: tuple[np.ndarray, np.ndarray, np.ndarray],
    squares: np.ndarray,
    documents: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    fixed_bias: float,
    logistic: bool,
    tolerance: float,
    weights: np.ndarray,
) -> tuple[float, np.ndarray]:
    indptr, features, values = X
    constant = 1.0 if np.isnan(fixed_bias) else 0.0
    bias = 0.0 if constant else fixed_bias
    duals, moved = np.zeros(len(documents)), np.zeros(len(documents), np.bool_)
    order = np.arange(len(documents))
    n_active, shrink_above, state = len(order), np.inf, 1
    for _ in range(MAX_PASSES):
        for at in range(n_active - 1, 0, -1):
            # A generator of our own keeps results apart from threads and from NumPy's global state.
            state = state * 48271 % 2147483647
            other = (state * (at + 1)) >> 31
            order[at], order[other] = order[other], order[at]
        worst, at = 0.0, 0
        while at < n_active:
            example = order[at]
            row, sign, dual = documents[example], signs[example], duals[example]
            margin = sign * (bias + sparse_dot(weights, features, values, indptr[row], indptr[row + 1]))
            curvature, cost = squares[row] + constant, costs[row]
            if logistic:
                updated = _logistic_step(dual, margin, curvature, cost)
                worst = max(worst, abs(updated - dual) * curvature)
            else:
                gradient = margin - 1 + dual / (2 * cost)
                if dual == 0 and gradient > shrink_above:
                    n_active -= 1
                    order[at], order[n_active] = order[n_active], example
                    continue
                worst = max(worst, abs(gradient) if dual > 0 else -gradient)
                updated = max(dual - gradient / (curvature + 1 / (2 * cost)), 0.0)
            if updated != dual:
                step = np.float32(sign * (updated - dual))
                for entry in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
                    weights[np.uint32(features[entry])] += step * values[entry]
                bias += step * constant
                duals[example], moved[example] = updated, True
            at += 1
        if worst > tolerance:
            shrink_above = worst / 4
        elif n_active == len(order):
            break
        else:
            n_active, shrink_above = len(order), np.inf
    return bias, moved


@kernel
def _logistic_step(dual: float, margin: float, curvature: float, cost: float) -> float:
    """Solve logit(a / cost) + margin + curvature * (a - dual) = 0 for a, by Newton steps on the logit."""
    rest, stiffness = margin - curvature * dual, curvature * cost
    # The function is convex left of zero and concave right of it: from between zero and the root,
    # the steps approach it from one side.
    odds = min(-rest, 0.0) if rest + stiffness / 2 > 0 else max(-rest - stiffness, 0.0)
    for _ in range(50):
        share = 1 / (1 + np.exp(-odds))
        step = (odds + rest + stiffness * share) / (1 + stiffness * share * (1 - share))
        odds -= step
        if abs(step) < 0.01:
            break
    return float(cost / (1 + np.exp(-odds)))
