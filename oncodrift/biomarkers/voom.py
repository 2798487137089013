"""voom (Law et al. 2014): log counts per million, each with a precision from its expected count."""

import numpy as np

from oncodrift.arrays import Floats, Values
from oncodrift.stats.blocks import blocks
from oncodrift.stats.class_moments import class_moments
from oncodrift.stats.linear import CellDesign, fit_cells

_SPAN = 0.5
_ROBUST_PASSES = 3


def log_cpm(counts: Values, libraries: Floats) -> Values:
    logs = np.add(counts, 0.5, dtype=np.float32)
    logs *= (1e6 / (libraries + 1)).astype(np.float32)[:, None]
    return np.log2(logs, out=logs)


def _anchors(x: Floats) -> Floats:
    """Where to fit: each point is the last within a hundredth of the range of the one before."""
    anchors, delta = [x[0]], (x[-1] - x[0]) / 100
    while anchors[-1] < x[-1]:
        following, furthest = x.searchsorted([anchors[-1], anchors[-1] + delta], "right")
        anchors.append(x[max(following, furthest - 1)])
    return np.array(anchors)


def lowess(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Cleveland's robust local lines for sorted ``x``, as knots to interpolate between."""
    anchors = _anchors(x)
    offsets = x - anchors[:, None]
    neighbours = min(max(2, int(_SPAN * len(x))), len(x))
    reach = np.partition(np.abs(offsets), neighbours - 1)[:, [neighbours - 1]]
    nearness = (1 - np.minimum(np.abs(offsets) / np.maximum(reach, 1e-12), 1) ** 3) ** 3
    trust = np.ones(len(x))
    for _ in range(_ROBUST_PASSES + 1):
        weights = nearness * np.maximum(trust, 1e-100)
        weights /= weights.sum(axis=1, keepdims=True)
        centre = np.einsum("ag,ag->a", weights, offsets)
        centred = offsets - centre[:, None]
        spread = np.einsum("ag,ag,ag->a", weights, centred, centred)
        sloped = np.sqrt(spread) > 0.001 * (x[-1] - x[0])
        fitted = weights @ y - centre * ((weights * centred) @ y) / np.where(sloped, spread, np.inf)
        residuals = np.abs(y - np.interp(x, anchors, fitted))
        trust = (1 - np.minimum(residuals / max(6 * np.median(residuals), 1e-12), 1) ** 2) ** 2
    return anchors, fitted


def voom_precisions(logs: Values, libraries: Floats, design: CellDesign) -> Values:
    """A precision for each value of :func:`log_cpm`, from the trend of deviation on log count."""
    cells = class_moments(logs, design.cells)
    fit = fit_cells(cells, design.matrix)
    to_counts = np.log2((libraries + 1) / 1e6)
    order = np.argsort(cells.grand_mean)
    root_deviations = (fit.squares / design.residual_df) ** 0.25
    trend = lowess(cells.grand_mean[order] + to_counts.mean(), root_deviations[order])

    # Genes in order of abundance let the interpolation find each value's interval at first guess.
    expected = (design.matrix @ fit.coefficients)[:, order]
    restore = np.argsort(order)
    precisions = np.empty_like(logs)
    for block in blocks(*logs.shape):
        roots = np.interp(expected[design.cells[block]] + to_counts[block, None], *trend)
        variances = np.square(np.square(np.maximum(roots.astype(np.float32), 1e-3)))
        np.take(1 / variances, restore, axis=1, out=precisions[block], mode="clip")
    return precisions
