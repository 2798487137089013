"""P-values, false-discovery rates and Welch's t, without the second that SciPy takes to load."""

import math

import numpy as np

from oncodrift.arrays import Floats, Ints
from oncodrift.stats.class_moments import ratio


def normal_cdf(z: Floats) -> Floats:
    """The standard normal distribution function, accurate far into the lower tail."""
    tails = map(math.erfc, np.ravel(-z / math.sqrt(2)).tolist())
    return np.fromiter(tails, np.float64, z.size).reshape(z.shape) / 2


def two_sided_p(z: Floats) -> Floats:
    """The chance of a standard normal value at least as far from zero as each of ``z``."""
    return 2 * normal_cdf(-np.abs(z))


def p_value(z: float | None) -> float | None:
    """The two-sided p-value of one z, or None if there is no z."""
    return None if z is None or math.isnan(z) else float(two_sided_p(np.array(z)))


def false_discovery_rates(p: Floats, searched: int = 0) -> Floats:
    """Benjamini and Hochberg's adjustment over the p-values that are not NaN.

    If these were picked from ``searched`` tests, the rest count as failures.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    bounds = p[order] * (max(len(order), searched) / np.arange(1, len(order) + 1))
    rates = p.copy()
    rates[order] = np.minimum(np.minimum.accumulate(bounds[::-1])[::-1], 1)
    return rates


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
