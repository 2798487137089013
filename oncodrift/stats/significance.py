"""P-values and false-discovery rates without SciPy, which takes most of a second to import."""

import math

import numpy as np

from oncodrift.arrays import Floats


def two_sided_p(z: Floats) -> Floats:
    return np.fromiter(map(math.erfc, (np.abs(z) / math.sqrt(2)).tolist()), np.float64, len(z))


def false_discovery_rates(p: Floats, searched: int = 0) -> Floats:
    """Benjamini and Hochberg's adjustment over the genes that could be tested.

    If these were picked from ``searched`` genes, the rest count as failures.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    bounds = p[order] * max(len(order), searched) / np.arange(1, len(order) + 1)
    rates = p.copy()
    rates[order] = np.minimum(np.minimum.accumulate(bounds[::-1])[::-1], 1)
    return rates


def p_value(z: float | None) -> float | None:
    return None if z is None or math.isnan(z) else float(two_sided_p(np.array([z]))[0])
