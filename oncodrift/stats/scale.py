"""The scale of expression values: whether they need a logarithm, and their standard scores."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oncodrift.arrays import Floats, Ints, Mask, Values

Matrix = NDArray[np.floating[Any] | np.int16]
"""Samples by genes, at any precision."""

HIGHEST_LOG = 30
"""No logarithm of expression is higher, in any base that is used."""


def could_be_logs(highest: float) -> bool:
    """Whether values that reach no higher than this may be logarithms."""
    return highest <= HIGHEST_LOG


def row_quantiles(values: Values, shares: ArrayLike) -> Floats:
    """Each row's quantiles, leaving out NaN: several times faster than ``numpy.nanquantile``."""
    ordered = np.array(values, order="C")  # Rows that are not contiguous sort more slowly.
    ordered.sort(axis=1)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    places = np.outer(last, np.asarray(shares, float))
    low, high = (np.take_along_axis(ordered, f(places).astype(int), 1) for f in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (places % 1))


def on_linear_scale(values: Values) -> Mask:
    """For each sample, whether its upper tail is too long for logs, ranks or z-scores."""
    low, middle, high = row_quantiles(values, [0.02, 0.5, 0.98]).T
    return np.asarray((high > HIGHEST_LOG) & (high - middle > 3 * (middle - low)))


def linear_sources(
    values: Values, sources: Sequence[str], rows: Ints | None = None
) -> Iterator[Ints]:
    """The samples of each source whose first ones are mostly on a linear scale.

    The samples are the given ``rows`` of the values, or else all.
    """
    names = np.array(sources)
    for source in np.unique(names):
        samples = np.flatnonzero(names == source)
        first = samples[:50] if rows is None else rows[samples[:50]]
        if on_linear_scale(values[first]).mean() > 0.5:
            yield samples


def standardise(values: Matrix) -> tuple[Floats, Floats, Floats]:
    """Z-scores, means and deviations. A constant column gets zeros and a deviation of zero."""
    mean = values.mean(axis=0, dtype=np.float64)
    scores = values - mean
    spread = np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(scores))
    spread[spread <= 1e-12 * np.abs(mean)] = 0
    scores *= reciprocal(spread)
    return scores, mean, spread


def mean_and_variance(values: Values) -> tuple[float, float]:
    """Of one row, in a third of the time that numpy's own two take."""
    mean = values.sum() / len(values)
    deviations = values - mean
    return float(mean), float(deviations @ deviations) / len(values)


def reciprocal(values: Floats) -> Floats:
    """One over each positive value, and zero for the rest."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values > 0)
