"""A multi-class linear SVM (Weston and Watkins) with the squared hinge loss.

It minimises ``penalty / 2 * |W|^2 + sum_i cost_i / 2 * sum_c max(0, 1 - s_iy + s_ic)^2`` over the
wrong classes ``c``, by conjugate gradients. ``W`` is kept as a combination of the samples, so the
solution for one projection of them is a good start for the next.
"""

import numpy as np

from oncodrift.arrays import Ints, Values

MAX_STEPS = 200


def fit_svm(
    features: Values,
    codes: Ints,
    costs: Values,
    penalty: float,
    start: Values | None = None,
    tolerance: float = 1e-3,
) -> Values:
    """Samples by classes: the weights are ``features.T @ result`` and the intercepts its sums.

    The intercepts are penalised as the weights of a constant feature of one would be. It stops
    once the objective is provably within the share ``tolerance`` of its minimum.
    """
    rows = np.arange(len(codes))

    def scores_of(combination: Values) -> Values:
        return features @ (features.T @ combination) + combination.sum(axis=0)  # type: ignore[no-any-return]

    def rivalry(scores: Values) -> Values:
        return scores - scores[rows, codes][:, None]

    margins = np.ones((len(codes), codes.max() + 1), np.float32)
    margins[rows, codes] = 0
    solution = np.zeros_like(margins) if start is None else start.copy()
    scores = scores_of(solution)
    direction, moved, last_gradient = (np.zeros_like(margins) for _ in range(3))
    last_size = np.inf
    for _ in range(MAX_STEPS):
        slack = margins + rivalry(scores)
        violation = np.maximum(slack, 0)
        gradient = costs[:, None] * violation
        objective = (np.vdot(gradient, violation) + penalty * np.vdot(solution, scores)) / 2
        gradient[rows, codes] = -gradient.sum(axis=1)
        gradient += penalty * solution
        effect = scores_of(gradient)
        size = float(np.vdot(gradient, effect))
        if size / (2 * penalty) <= tolerance * objective:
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
    return solution


def _best_step(
    slack: Values, change: Values, costs: Values, slope: float, curvature: float
) -> float:
    """Newton's method along a line, on which the objective is piecewise quadratic."""
    weighted, step = costs[:, None] * change, 0.0
    for _ in range(3):
        reached = slack + step * change
        active = weighted * (reached > 0)
        first = slope + step * curvature + np.vdot(active, reached)
        step -= float(first / (curvature + np.vdot(active, change) + 1e-30))
    return step
