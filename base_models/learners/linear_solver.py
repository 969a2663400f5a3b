"""Dual coordinate descent for many one-against-the-rest problems at once.

The method is liblinear's (Hsieh et al. 2008; Yu, Huang and Lin 2011), which solves one target after
another. Here a block of targets shares each pass over a document: their weights for a feature lie side by
side, so one vector instruction serves eight of them.
"""

import numpy as np

from hierarchy.arrays import kernel, vector_kernel

MAX_PASSES = 1000


@vector_kernel
def solve_block(
    X: tuple[np.ndarray, np.ndarray, np.ndarray],
    squares: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    logistic: bool,
    constant: float,
    tolerance: float,
    weights: np.ndarray,
    bias: np.ndarray,
) -> None:
    """Learn `weights` (features, width) and `bias` (width) in place, from zeros.

    `X` holds CSR parts and `squares` its rows' squared lengths. `signs` has shape (documents, targets),
    with at most `width` targets. The bias comes from one more feature, whose value is `constant`.
    """
    indptr, features, values = X
    n_documents, n_targets = signs.shape
    duals = np.zeros(signs.shape, np.float32)
    margins, steps = np.empty_like(bias), np.zeros_like(bias)
    order = np.arange(n_documents)
    n_active, shrink_above, state = n_documents, np.inf, 1
    for _ in range(MAX_PASSES):
        state = _shuffle(order[:n_active], state)
        violations, n_moves, at = 0.0, 0, 0
        while at < n_active:
            row = order[at]
            start, end = indptr[row], indptr[row + 1]
            _margins(features, values, start, end, weights, bias, margins)
            curvature, cost = squares[row] + constant**2, costs[row]
            n_steps, last, slack = 0, 0, np.inf
            for target in range(n_targets):
                dual, margin = duals[row, target], signs[row, target] * margins[target]
                slack = min(slack, margin - 1 if dual == 0 and not logistic else -1.0)
                steps[target] = 0
                if logistic:
                    updated = _logistic_step(dual, margin, curvature, cost)
                elif dual == 0 and margin >= 1:
                    continue
                else:
                    updated = max(dual - (margin - 1 + dual / (2 * cost)) / (curvature + 1 / (2 * cost)), 0.0)
                duals[row, target], steps[target] = updated, signs[row, target] * (updated - dual)
                bias[target] += steps[target] * constant**2
                violations += ((updated - dual) * curvature) ** 2
                n_steps, last = n_steps + 1, target
            n_moves += n_steps
            if n_steps == 1:
                for entry in range(np.uint32(start), np.uint32(end)):
                    weights[np.uint32(features[entry]), np.uint32(last)] += steps[last] * values[entry]
            elif n_steps:
                _add_steps(features, values, start, end, weights, steps)
            if slack > shrink_above:
                # Safely right for every target: set the document aside until the final check.
                n_active -= 1
                order[at], order[n_active] = order[n_active], row
            else:
                at += 1
        violation = np.sqrt(violations / max(n_moves, 1))
        if violation > tolerance:
            shrink_above = violation
        elif n_active == n_documents or shrink_above == np.inf:
            break
        else:
            n_active, shrink_above = n_documents, np.inf


@vector_kernel
def _margins(
    features: np.ndarray,
    values: np.ndarray,
    start: int,
    end: int,
    weights: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
) -> None:
    for target in range(len(out)):
        out[target] = bias[target]
    # Four features at a time, so that `out` is read and written a quarter as often.
    split = end - (end - start) % 4
    for at in range(start, split, 4):
        a, b, c, d = features[at], features[at + 1], features[at + 2], features[at + 3]
        va, vb, vc, vd = values[at], values[at + 1], values[at + 2], values[at + 3]
        for target in range(len(out)):
            out[target] += (va * weights[a, target] + vb * weights[b, target]) + (
                vc * weights[c, target] + vd * weights[d, target]
            )
    for at in range(split, end):
        feature, value = features[at], values[at]
        for target in range(len(out)):
            out[target] += value * weights[feature, target]


@vector_kernel
def _add_steps(
    features: np.ndarray, values: np.ndarray, start: int, end: int, weights: np.ndarray, steps: np.ndarray
) -> None:
    for at in range(start, end):
        feature, value = features[at], values[at]
        for target in range(len(steps)):
            weights[feature, target] += value * steps[target]


@kernel
def take_weights(weights: np.ndarray, smallest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights larger than `smallest` as CSR parts (values, targets, pointers), leaving zeros."""
    values, targets = np.empty(weights.size + 1, np.float32), np.empty(weights.size + 1, np.int32)
    pointers, end = np.zeros(len(weights) + 1, np.int32), 0
    for feature in range(len(weights)):
        for target in range(weights.shape[1]):
            values[end], targets[end] = weights[feature, target], target
            end += abs(weights[feature, target]) > smallest
        pointers[feature + 1] = end
    weights[:] = 0
    return values[:end].copy(), targets[:end].copy(), pointers


@kernel
def _shuffle(order: np.ndarray, state: int) -> int:
    # A generator of our own keeps results apart from threads and from NumPy's global state.
    for at in range(len(order) - 1, 0, -1):
        state = state * 48271 % 2147483647
        other = (state * (at + 1)) >> 31
        order[at], order[other] = order[other], order[at]
    return state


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
        if abs(step) < 0.05:
            break
        odds -= step
    return float(cost * share * (1 - (1 - share) * step))
