"""Median-of-ratios normalisation (Anders and Huber 2010) against a reference fixed at training."""

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.predictor import MIN_GENES_TO_NORMALISE
from oncodrift.profiles.units import linear_scale
from oncodrift.stats.gaps import gene_means
from oncodrift.stats.scale import on_linear_scale, row_quantiles

_SHARES = np.linspace(0, 1, 201)
_WIDTH_TOLERANCE = 1.3


class MedianRatio(Struct, frozen=True, kw_only=True, eq=False):
    """Turns raw profiles into normalised logs of ``genes``.

    ``reference`` is each gene's mean log, or NaN for a gene too often zero to show the depth.
    ``quantiles`` describes the typical training profile, in its own units.
    """

    genes: Ints
    linear: bool
    quantiles: Floats
    reference: Values

    def _width(self, quantiles: Floats) -> Floats:
        logs = np.log2(np.maximum(quantiles, 0) + 1) if self.linear else quantiles
        return np.subtract(logs[..., 1], logs[..., 0])

    def _foreign(self, chosen: Values) -> Ints:
        """The rows far wider or narrower than the profiles of training."""
        usual = self._width(np.interp([0.5, 0.95], _SHARES, self.quantiles))
        widths = self._width(row_quantiles(chosen, [0.5, 0.95]))
        return np.flatnonzero(
            (widths > usual * _WIDTH_TOLERANCE) | (widths < usual / _WIDTH_TOLERANCE)
        )

    def in_training_units(self, values: Values) -> Values:
        """The genes in the training units, so that a model of counts reads logs, and the reverse.

        A logarithm is undone where its base can be told. Any other foreign profile takes the
        training quantiles by rank.
        """
        chosen = values[:, self.genes]
        if len(self.genes) < MIN_GENES_TO_NORMALISE:
            return chosen
        for row in self._foreign(chosen):
            if self.linear and (undone := linear_scale(values[row])) is not None:
                chosen[row] = undone[self.genes]
            if len(self._foreign(chosen[[row]])):
                measured = ~np.isnan(chosen[row])
                _, tie, sizes = np.unique(
                    chosen[row, measured], return_inverse=True, return_counts=True
                )
                shares = (sizes.cumsum() - sizes / 2) / len(tie)
                chosen[row, measured] = np.interp(shares, _SHARES, self.quantiles)[tie]
        return chosen

    def logs(self, values: Values) -> Values:
        """log2(count / size factor + 1), or logs less their median distance from the reference."""
        chosen = self.in_training_units(values)
        shift = np.zeros((len(chosen), 1), np.float32)
        if len(self.genes) >= MIN_GENES_TO_NORMALISE:
            ratios = (_positive_logs(chosen) if self.linear else chosen) - self.reference
            shift[:] = np.nan_to_num(row_quantiles(ratios, [0.5]))
        if self.linear:
            return np.asarray(np.log2(np.maximum(chosen, 0) * np.exp2(-shift) + 1))
        return chosen - shift


def _positive_logs(values: Values) -> Values:
    return np.log2(np.where(values > 0, values, np.float32("nan")))


def _usable_genes(values: Values, linear: bool) -> Ints:
    usable = np.count_nonzero(values == values, axis=0) >= len(values) / 2
    if linear:
        # Allspice asks for 100 reads in 1% of samples, at a depth of about 3,000 reads a gene.
        # Shallower libraries and TPM are held to the same share.
        reads = min(100.0, float(gene_means(values).mean()) / 30)
        usable &= np.count_nonzero(values >= reads, axis=0) >= len(values) / 100
    return np.flatnonzero(usable) if usable.any() else np.arange(values.shape[1])


def fit_median_ratio(values: Values) -> MedianRatio:
    """The normalisation that these training profiles define."""
    few = values[:: len(values) // 100 + 1]
    linear = on_linear_scale(few)
    is_linear = bool(linear.mean() > 0.5)
    genes = _usable_genes(values, is_linear)
    typical = row_quantiles(few[linear == is_linear][:, genes], _SHARES)
    quantiles = np.nan_to_num(row_quantiles(typical.T.astype(np.float32), [0.5])[:, 0])
    reference = np.zeros(len(genes), np.float32)
    scale = MedianRatio(genes=genes, linear=is_linear, quantiles=quantiles, reference=reference)
    logs = scale.in_training_units(values)
    if is_linear:
        logs = _positive_logs(logs)
    reference[:] = np.where(np.isnan(logs).mean(axis=0) <= 0.1, gene_means(logs), np.nan)
    return scale
