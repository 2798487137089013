"""Genes that a sample did not measure, which are NaN."""

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.stats.blocks import blocks


def has_gaps(values: Values) -> bool:
    return bool(np.isnan(values.min(initial=0)))


def count_measured(values: Values) -> int:
    return int(np.count_nonzero(values == values))


def gene_sums(values: Values, rows: Ints | None = None) -> Floats:
    """Two rows: each gene's total over the samples that measured it, and their number."""
    sums = np.zeros((2, values.shape[1]))
    for block in blocks(len(values if rows is None else rows), values.shape[1]):
        part = values[block if rows is None else rows[block]]
        sums[1] += len(part)
        if has_gaps(part):
            gaps = np.isnan(part)
            sums[1] -= gaps.sum(axis=0, dtype=np.int32)
            part = np.where(gaps, np.float32(0), part)
        sums[0] += part.sum(axis=0, dtype=np.float64)
    return sums


def gene_means(values: Values) -> Values:
    """Each gene's mean over the samples that measured it, or zero if none did."""
    totals, counts = gene_sums(values)
    return np.asarray(totals / np.maximum(counts, 1), np.float32)


def without_gaps(values: Values, *, copy: bool = True) -> Values:
    """The values with each gap filled by its gene's mean, so that a gap favours no class."""
    if not has_gaps(values):
        return values
    means, filled = gene_means(values), values.copy() if copy else values
    for block in blocks(*values.shape):
        np.copyto(filled[block], means, where=np.isnan(filled[block]))
    return filled
