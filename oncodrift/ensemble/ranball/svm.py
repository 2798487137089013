"""A multi-class linear SVM (Weston and Watkins) with the squared hinge loss.

It minimises ``penalty / 2 * |W|^2 + sum_i cost_i / 2 * sum_c max(0, 1 - s_iy + s_ic)^2`` over the
wrong classes ``c``, by conjugate gradients. ``W`` is kept as a combination of the samples, so the
solution on all genes is a good start for each projection of them.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from oncodrift.arrays import Ints, Values

MAX_STEPS = 200
MOST_FOR_GRAM = 800
"""Up to so many samples, it is quicker to take all their products once than to read their features
twice at each step."""

Kernel = Callable[[Values], Values]
"""From combinations of the samples to the samples' scores, both members by classes by samples."""


def linear_kernel(features: Values) -> Kernel:
    """That of members who all read these samples by features."""
    few = len(features) <= min(features.shape[1], MOST_FOR_GRAM)
    factors = [features @ features.T] if few else [features, features.T]

    def scores_of(combinations: Values) -> Values:
        flat = combinations.reshape(-1, len(features))
        return reduce(np.matmul, factors, flat).reshape(combinations.shape)

    return scores_of


def by_class(linear: Kernel, combinations: Values) -> Values:
    """Apply a linear map. The classes' combinations add up to zero, so it is spared the last."""
    others = linear(combinations[:, :-1])
    return np.concatenate([others, -others.sum(axis=1, keepdims=True)], axis=1)


def fit_svm(features: Values, codes: Ints, costs: Values, penalty: float) -> Values:
    """Samples by classes: the weights are ``features.T @ result`` and the intercepts its sums."""
    solutions = fit_svms(linear_kernel(features), codes, costs[None], penalty)
    return np.asarray(solutions[0].T)


def fit_svms(
    kernel: Kernel,
    codes: Ints,
    costs: Values,
    penalty: float,
    start: Values | None = None,
    tolerance: float = 1e-3,
) -> Values:
    """One SVM for each row of ``costs``, as members by classes by samples.

    They are solved as one problem, so that a step reads the features once for all. The intercepts
    are penalised as the weights of a constant feature of one would be. The last step is from where
    the summed objective is provably within the share ``tolerance`` of its minimum.
    """
    own, costs = (slice(None), codes, np.arange(len(codes))), costs[:, None]

    def scores_of(combinations: Values) -> Values:
        return np.asarray(by_class(kernel, combinations) + combinations.sum(axis=2, keepdims=True))

    def rivalry(scores: Values) -> Values:
        return np.asarray(scores - scores[own][:, None])

    margins = np.ones((len(costs), codes.max() + 1, len(codes)), np.float32)
    margins[own] = 0
    solution, scores, direction, moved, last_gradient = (np.zeros_like(margins) for _ in range(5))
    if start is not None:
        solution += start * (costs > 0)
        scores = scores_of(solution)
    last_size = np.inf
    for _ in range(MAX_STEPS):
        slack = margins + rivalry(scores)
        violation = np.maximum(slack, 0)
        gradient = costs * violation
        objective = (np.vdot(gradient, violation) + penalty * np.vdot(solution, scores)) / 2
        gradient[own] = -gradient.sum(axis=1)
        gradient += penalty * solution
        effect = scores_of(gradient)
        if (size := float(np.vdot(gradient, effect))) <= 0:
            break
        keep = max(0.0, (size - float(np.vdot(last_gradient, effect))) / last_size)  # Polak-Ribiere
        direction *= keep
        direction -= gradient
        moved *= keep
        moved -= effect
        last_gradient, last_size = gradient, size
        slope, curvature = np.vdot(direction, scores), np.vdot(direction, moved)
        step = _best_step(slack, rivalry(moved), costs, penalty * slope, penalty * curvature)
        solution += step * direction
        scores += step * moved
        if size / (2 * penalty) <= tolerance * objective:
            break
    return solution


def _best_step(
    slack: Values, change: Values, costs: Values, slope: float, curvature: float
) -> float:
    """Newton's method along a line, on which the objective is piecewise quadratic."""
    weighted, step = costs * change, 0.0
    for _ in range(3):
        reached = slack + step * change
        active = weighted * (reached > 0)
        first = slope + step * curvature + np.vdot(active, reached)
        step -= float(first / (curvature + np.vdot(active, change) + 1e-30))
    return step
