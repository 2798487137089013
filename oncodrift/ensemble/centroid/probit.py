"""Probit regression of class membership on the distance to that class's centroid."""

import numpy as np
from scipy import special

from oncodrift.arrays import Floats, Ints

_CURVE_PRECISION = 0.2
_COVARIATE_PRECISION = 4.0


def _fit(terms: Floats, start: Floats, signs: Floats, weights: Floats, precision: float) -> Floats:
    """What to add to the scores ``start``, by Newton's method.

    A normal prior keeps the answer finite when the classes do not overlap.
    """
    fitted = np.zeros(terms.shape[1])
    for _ in range(50):
        margins = signs * (start + terms @ fitted)
        mills = np.sqrt(2 / np.pi) / special.erfcx(-margins / np.sqrt(2))
        gradient = (weights * signs * mills) @ terms - precision * fitted
        curvature = terms.T * (weights * mills * (mills + margins)) @ terms
        step = np.linalg.solve(curvature + precision * np.eye(len(fitted)), gradient)
        fitted += step
        if np.abs(step).max(initial=0) < 1e-8:
            break
    return fitted


def fit_probits(away: Floats, covariates: Floats, codes: Ints) -> tuple[float, float, Floats]:
    """An intercept, a slope on the distance, and the covariates' weights by class.

    Each class counts as much as the rest together. The classes share one curve, so the nearest
    centroid scores best unless a covariate says otherwise.
    """
    samples, classes = away.shape
    own = np.eye(classes, dtype=bool)[codes]
    sizes = own.sum(axis=0)
    signs = np.where(own, 1.0, -1.0)
    weights = np.where(own, samples - sizes, sizes) / samples
    centre, unit = away.mean(), max(away.std(), 1e-3)
    scaled = (away.ravel() - centre) / unit
    line = np.column_stack([np.ones_like(scaled), scaled])
    level, steeper = _fit(line, -scaled, signs.ravel(), weights.ravel(), _CURVE_PRECISION)
    # Further from a centroid must never mean more like its class.
    slope = min(steeper - 1, -0.05) / unit
    intercept = level - slope * centre
    by_class = zip((intercept + slope * away).T, signs.T, weights.T, strict=True)
    effects = [_fit(covariates, *columns, _COVARIATE_PRECISION) for columns in by_class]
    return float(intercept), float(slope), np.transpose(effects)
