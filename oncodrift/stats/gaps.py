"""Genes that a sample did not measure, which are NaN."""

import numpy as np

from oncodrift.arrays import Values


def gene_means(values: Values, otherwise: Values | float = 0.0) -> Values:
    """Each gene's mean over the samples that measured it, or ``otherwise`` if none did."""
    measured = values == values
    counts = measured.sum(axis=0)
    totals = np.sum(values, axis=0, where=measured, dtype=np.float64)
    return np.where(counts, totals / np.maximum(counts, 1), otherwise).astype(np.float32)


def without_gaps(values: Values) -> Values:
    """The values with each gap filled by its gene's mean, so that a gap favours no class."""
    gaps = np.isnan(values)
    return np.where(gaps, gene_means(values), values) if gaps.any() else values
