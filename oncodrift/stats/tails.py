"""Tail probabilities of the largest of several t statistics, for millions of tests at once.

Each needs a double integral, which takes SciPy milliseconds. Here the integral is taken once on a
grid and interpolated. With T(w) the tail when the variance is known, and S^2 ~ chi2(v) / v,

    p(t, v) = E[T(t S)] = exp(-x^2 / 2) E[h(r S)],

where x^2 = v log(1 + t^2 / v), r^2 = t^2 / (1 + t^2 / v) and h(w) = T(w) exp(w^2 / 2). The last
expectation varies slowly, so a small table of it holds the relative error under 1e-4 down to
p = 1e-50, and under 1% beyond.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy import ndimage, special
from scipy.interpolate import CubicSpline

from oncodrift.arrays import Floats, Ints

Tail = Callable[[Floats, Floats], Floats]
"""From |t| and its degrees of freedom, at least 1, to a p-value."""

_X_LIMIT = 37.0  # p is near 1e-299 here, and underflows soon after
_W = np.expm1(np.linspace(0, np.log1p(_X_LIMIT + 0.4), 160))
_STEP = 0.05
_Z = np.arange(-10, 45, _STEP)
_X_NODES, _DF_NODES, _MARGIN = 160, 32, 6


def _density(z: Floats) -> Floats:
    return np.divide(np.exp(-(z**2) / 2), np.sqrt(2 * np.pi))


def _any_of(log_none: Floats) -> Floats:
    return -np.expm1(log_none)


def _log_complement(chance: Floats) -> Floats:
    return np.log1p(-np.minimum(chance, 1 - 1e-16))


def _studentise(known_variance: Floats) -> Tail:
    """The tail for an estimated variance, from T at the points ``_W``."""
    scaled = CubicSpline(np.log1p(_W), np.log(known_variance) + _W**2 / 2 + np.log1p(_W))
    x_step = np.log1p(_X_LIMIT) / _X_NODES
    x = np.expm1(np.arange(_X_NODES + _MARGIN) * x_step)[:, None]
    # Nodes are even in 1 / sqrt(v), and run on past v = 1 to keep the table's edge away from use.
    roots = np.maximum(np.arange(_DF_NODES + _MARGIN) / _DF_NODES, 1e-5)
    table = np.empty((len(x), len(roots)))
    for column, root in enumerate(roots):
        df = root**-2
        log_s = root * np.arange(-6 - 16 * root, 6, 0.15)
        weights = special.softmax(df * (log_s - np.expm1(2 * log_s) / 2))
        log_w = np.log1p(np.sqrt(-df * np.expm1(-(x**2) / df)) * np.exp(log_s))
        h = np.exp(scaled(np.minimum(log_w, np.log1p(_W[-1]))) - log_w)
        table[:, column] = np.log(h @ weights)
    # An odd extension keeps the slope at x = 0, which a mirror would flatten.
    table = np.pad(table, ((_MARGIN, 0), (0, 0)), mode="reflect", reflect_type="odd")
    spline = ndimage.spline_filter(table, mode="mirror")

    def tail(t: Floats, df: Floats) -> Floats:
        x = np.minimum(np.sqrt(df * np.log1p(t**2 / df)), _X_LIMIT)
        at = np.broadcast_arrays(np.log1p(x) / x_step + _MARGIN, _DF_NODES / np.sqrt(df))
        slow: Floats = ndimage.map_coordinates(spline, at, mode="mirror", prefilter=False)
        return np.asarray(np.minimum(np.exp(slow - x**2 / 2), 1.0))

    return tail


@functools.cache
def all_pairs_tail(classes: int) -> Tail:
    """The largest |t| over all pairs of classes: the studentised range at q = |t| sqrt(2)."""
    below = special.ndtr(_Z)
    # Given that the largest mean is z, the chance that another lies more than the range below it.
    far = special.ndtr(_Z - np.sqrt(2) * _W[:, None]) / below
    largest = classes * _density(_Z) * below ** (classes - 1) * _STEP
    return _studentise(_any_of((classes - 1) * _log_complement(far)) @ largest)


def against_control_tail(sizes: Ints, control_size: int) -> Tail:
    """Dunnett's largest |t|. The comparisons are independent given the control's mean, z."""
    # A small control makes the integrand step sharply, so the grid is finer.
    step = _STEP * min(1.0, 10 * np.sqrt(control_size / sizes.max()))
    z = np.arange(0, _Z[-1], step) + step / 2
    log_none = np.zeros((len(_W), len(z)))
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        shared, own = np.sqrt(np.array([size, control_size]) / (size + control_size))
        high, low = (special.ndtr((side * shared * z - _W[:, None]) / own) for side in (1, -1))
        log_none += count * _log_complement(high + low)
    return _studentise(_any_of(log_none) @ _density(z) * 2 * step)
