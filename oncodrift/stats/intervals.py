"""A value with its 95% interval, and the interval for a share of a count."""

import math

from msgspec import Struct

Z95 = 1.959963984540054


class Estimate(Struct, frozen=True):
    """A figure with its confidence interval."""

    value: float
    low: float
    high: float


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """Wilson's score interval, which keeps a width when all or none succeed.

    Unlike SciPy's, it takes the fractional counts that repeats and shared patients give.
    """
    centre = successes + Z95**2 / 2
    half = Z95 * math.sqrt(max(successes * (trials - successes) / trials, 0) + Z95**2 / 4)
    total = trials + Z95**2
    return max((centre - half) / total, 0.0), min((centre + half) / total, 1.0)
