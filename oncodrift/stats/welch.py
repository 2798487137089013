"""Welch's t, and the normal score of a t. Plain numpy, since predictors use the score."""

import numpy as np

from oncodrift.arrays import Floats, Ints
from oncodrift.stats.class_moments import ratio


def welch(
    difference: Floats, errors: tuple[Floats, Floats], sizes: tuple[Ints, Ints]
) -> tuple[Floats, Floats]:
    """Welch's t and its degrees of freedom, from two means' squared standard errors."""
    total = errors[0] + errors[1]
    share = errors[0] / np.maximum(total, 1e-300)
    own, other = (np.maximum(size - 1, 1) for size in sizes)
    return ratio(difference, np.sqrt(total)), 1 / (share**2 / own + (1 - share) ** 2 / other)


def normal_score(t: Floats, df: Floats | float) -> Floats:
    """The normal quantile of the t distribution's CDF, by Wallace's (1959) formula.

    It is within 0.3% at 20 degrees of freedom, and holds where the CDF itself rounds to one.
    """
    return np.copysign((8 * df + 1) / (8 * df + 3) * np.sqrt(df * np.log1p(t**2 / df)), t)
