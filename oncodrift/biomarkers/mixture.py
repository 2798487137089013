"""The adaptive gene filter of Marczyk et al. (2013): thresholds from Gaussian mixtures."""

from dataclasses import dataclass

import numpy as np

from oncodrift.arrays import Floats, Mask, Values
from oncodrift.stats.class_moments import gene_variances

_MOST_COMPONENTS = 6
_SIGNAL_COMPONENTS = 3
_BINS = 200


@dataclass(frozen=True, slots=True)
class Mixture:
    """A histogram of genes, and each component's expected count in each bin, lowest mean first."""

    centres: Floats
    counts: Floats
    components: Floats

    def boundary(self, below: int) -> float:
        """Where the lowest ``below`` components give way to the others."""
        if not 0 < below < len(self.components):
            return -np.inf if below <= 0 else np.inf
        # The cut that puts the fewest genes on the wrong side. It is single even where a wide
        # component outweighs a narrow one on both flanks.
        excess = self.components[:below].sum(axis=0) - self.components[below:].sum(axis=0)
        return float(self.centres[np.cumsum(excess).argmax()] + np.diff(self.centres)[0] / 2)


def _fit(centres: Floats, counts: Floats, size: int) -> tuple[float, Floats]:
    """Expectation-maximisation on the histogram. Returns the BIC and the expected counts."""
    total, width = counts.sum(), centres[1] - centres[0]
    # Each component starts with an equal share of the genes.
    start = np.minimum((np.cumsum(counts) - counts / 2) / total * size, size - 1).astype(int)
    members, likelihood = np.eye(size)[start].T * counts, -np.inf
    for _ in range(1000):
        weights = members.sum(axis=1, keepdims=True) + 1e-9
        means = members @ centres[:, None] / weights
        gaps = (centres - means) ** 2
        variances = np.sum(members * gaps, axis=1, keepdims=True) / weights + width**2
        logs = np.log(weights * width / np.sqrt(2 * np.pi * variances)) - gaps / variances / 2
        mixed = np.logaddexp.reduce(logs)
        members = np.exp(logs - mixed) * counts
        previous, likelihood = likelihood, counts @ mixed
        if likelihood - previous < 0.01:
            break
    return (3 * size - 1) * np.log(total) - 2 * likelihood, np.exp(logs[np.argsort(means[:, 0])])


def fit_mixture(measure: Floats) -> Mixture:
    """A Gaussian mixture of one measure of the genes, with the components of least BIC."""
    counts, edges = np.histogram(measure, _BINS, (measure.min() - 1e-3, measure.max() + 1e-3))
    centres, heights = (edges[:-1] + edges[1:]) / 2, counts.astype(np.float64)
    fits = [_fit(centres, heights, size) for size in range(1, _MOST_COMPONENTS + 1)]
    return Mixture(centres, heights, min(fits, key=lambda fit: fit[0])[1])


@dataclass(frozen=True, slots=True)
class GeneFilter:
    """Mixtures of the mean log signal and of the log2 variance, with the cut in each."""

    kept: Mask
    signal: Mixture
    least_signal: float
    variance: Mixture
    least_variance: float


def filter_genes(logs: Values) -> GeneFilter | None:
    """Drop genes near the background, then the flattest. Labels play no part.

    Returns None for values already centred gene by gene, which have lost what the filter reads.
    """
    means = logs.mean(axis=0, dtype=np.float64)
    variances = np.log2(gene_variances(logs) + 1e-12)
    if means.var() < 0.05 * np.exp2(np.median(variances)):
        return None
    signal = fit_mixture(means)
    least_signal = signal.boundary(len(signal.components) - _SIGNAL_COMPONENTS)
    bright = means > least_signal
    variance = fit_mixture(variances[bright])
    # A component that holds most genes is the usual gene, and no sign of a dead probe.
    minority = variance.components[0].sum() < variance.counts.sum() / 2
    least_variance = variance.boundary(int(minority))
    # A gene silent in all but one small class has a low mean. Its variance gives it away.
    lively = variances > np.median(variances[bright])
    kept = (bright & (variances > least_variance)) | lively
    return GeneFilter(kept, signal, least_signal, variance, least_variance)
