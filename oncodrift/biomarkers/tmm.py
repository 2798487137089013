"""Library sizes for read counts, by the trimmed mean of M-values (Robinson and Oshlack 2010)."""

import numpy as np

from oncodrift.arrays import Floats, Mask, Values
from oncodrift.stats.blocks import by_genes, by_samples

_FEWEST_READS = 10
_RATIO_TRIM = 0.3
_ABUNDANCE_TRIM = 0.05


def expressed(counts: Values, smallest_class: int) -> Mask:
    """Genes above the CPM of 10 reads in a median library, in a class's worth of samples."""
    libraries = counts.sum(axis=1, dtype=np.float64)
    needed = _FEWEST_READS * libraries / np.median(libraries)
    samples = by_genes(lambda part: np.count_nonzero(part >= needed[:, None], axis=0), counts)
    return np.asarray(samples >= smallest_class)


def _untrimmed(values: Floats, trim: float) -> Mask:
    """Those whose rank is clear of both ends. Ties share their mean rank, so they go together.

    Only the two ends are ranked, in a tenth of the time that ranking every value takes.
    """
    ordered = np.sort(values)
    cut = int(len(values) * trim)
    ends = ordered[[cut, -cut - 1]]
    ranks = (ordered.searchsorted(ends) + ordered.searchsorted(ends, "right") + 1) / 2
    above = values >= ends[0] if ranks[0] >= cut + 1 else values > ends[0]
    below = values <= ends[1] if ranks[1] <= len(values) - cut else values < ends[1]
    return np.asarray(above & below)


def _log_factor(shares: Floats, library: float, reference: Floats, reference_size: float) -> float:
    both = np.flatnonzero((shares > 0) & (reference > 0))
    if not len(both):
        return 0.0
    shares, reference = shares[both], reference[both]
    ratios = np.log2(shares / reference)
    abundances = np.log2(shares) + np.log2(reference)
    kept = np.flatnonzero(_untrimmed(ratios, _RATIO_TRIM) & _untrimmed(abundances, _ABUNDANCE_TRIM))
    # The binomial variance of a log ratio, by the delta method.
    variances = (1 / shares[kept] - 1) / library + (1 / reference[kept] - 1) / reference_size
    weights = 1 / np.maximum(variances, 1e-300)
    return float(ratios[kept] @ weights / weights.sum()) if len(kept) else 0.0


def tmm_factors(counts: Values) -> Floats:
    """What to multiply each library size by. The factors' product is one."""
    libraries = counts.sum(axis=1, dtype=np.float64)
    counted = counts.any(axis=0)
    quartiles = np.array([np.quantile(np.sort(row[counted]), 0.75) for row in counts]) / libraries
    if np.median(quartiles) > 0:
        typical = np.abs(quartiles - quartiles.mean()).argmin()
    else:
        typical = by_samples(lambda part: np.sqrt(part).sum(axis=1), counts).argmax()
    reference = counts[typical] / libraries[typical]
    logs = np.array(
        [
            _log_factor(row / library, library, reference, libraries[typical])
            for row, library in zip(counts, libraries, strict=True)
        ]
    )
    return np.asarray(np.exp2(logs - logs.mean()))
