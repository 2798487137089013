"""Standardising genes, some of which may be constant."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oncodrift.arrays import Floats

Matrix = NDArray[np.floating[Any] | np.int16]
"""Patients by genes, at any precision."""


def standardise(values: Matrix) -> tuple[Floats, Floats, Floats]:
    """Z-scores, means and deviations. A constant column gets zeros and a deviation of zero."""
    mean = values.mean(axis=0, dtype=np.float64)
    scores = values - mean
    spread = np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(scores))
    spread[spread <= 1e-12 * np.abs(mean)] = 0
    scores *= reciprocal(spread)
    return scores, mean, spread


def reciprocal(values: Floats) -> Floats:
    """Zero where there is none."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values > 0)
