"""The factor model of a profile, from class-level figures alone.

    profile = its subtype's mean + shared factors + gene noise + its source's offset

The offset is what a platform adds to each gene. It is unknown for a first profile from a new
source, but that profile's own residual tells its variance.
"""

from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct

from oncodrift.arrays import ComputedValues, Floats, Ints, Mask, Values, padded
from oncodrift.stats.class_moments import ClassMoments

FACTORS = 15
FACTOR_SAMPLES = 256
"""The factors are the principal components of the residuals of at most this many profiles."""

LONGEST = 1.25
"""No residual counts as longer than this multiple of the typical one."""

LEAST_NOISE = 0.1
"""Of a gene's variance within a subtype, the factors leave at least this share."""

ENOUGH_TO_KNOW = 20
"""A gene is modelled once this many of the learned profiles, or half of them, measured it."""


class Unmixer(Struct, frozen=True, eq=False):
    """Splits a deviation from the centre into a blend of subtypes and a remainder.

    A blend is in shares of the classes, less the overall mix. ``scatter`` is its covariance within
    a class, and ``weights`` is classes by genes.
    """

    subtypes: Values
    weights: Values
    scatter: Floats

    def split(self, deviation: Values) -> tuple[Values, Values]:
        """The blend and the remainder, of one deviation or of a row of each."""
        blend = deviation @ self.weights.T
        explained = blend @ self.subtypes
        return blend, np.subtract(deviation, explained, out=explained)


class FactorModel(Struct, frozen=True, kw_only=True, eq=False, dict=True):
    """The classes' means and the covariance within them, once every source is corrected.

    ``subtypes`` (classes by genes) and ``factors`` are deviations from ``centre`` in units of
    ``spread``, each gene's standard deviation within a class. They are zero for a gene that is not
    ``known``.
    """

    codes: Ints
    sizes: Ints
    known: Mask
    centre: Values
    spread: Values
    subtypes: Values
    factors: Values

    @classmethod
    def fit(
        cls,
        values: Values | ComputedValues,
        labels: Ints,
        moments: ClassMoments,
        measured: Mask | None,
    ) -> Self:
        """From samples by genes, in which what was not ``measured`` is the gene's mean.

        None means that all was measured. A label of -1 leaves its sample out.
        """
        kept = np.flatnonzero(labels >= 0)
        places, samples = np.searchsorted(moments.codes, labels[kept]), len(kept)
        counts = np.full(values.shape[1], samples)
        if measured is not None:
            counts = np.add.reduce(measured[kept], axis=0, dtype=np.int32)
        known = counts >= min(samples / 2, ENOUGH_TO_KNOW)
        if measured is not None and len(gaps := np.flatnonzero(known & (counts < samples))):
            with_gaps = values.take(gaps, axis=1)[kept], measured.take(gaps, axis=1)[kept]
            moments = _over_measured(moments, gaps, *with_gaps, places)
        spread = np.sqrt(moments.moderated_variance)
        spaced = slice(None, None, -(-samples // FACTOR_SAMPLES))
        residuals = values[kept[spaced]]
        weights = (known / spread * (samples / np.maximum(counts, 1))).astype(np.float32)
        for residual, place in zip(residuals, places[spaced], strict=True):
            residual -= moments.means[place]
            residual *= weights
        if measured is not None:
            residuals *= measured[kept[spaced]]
        return cls(
            codes=moments.codes,
            sizes=moments.sizes,
            known=known,
            centre=moments.grand_mean,
            spread=spread,
            subtypes=(moments.means - moments.grand_mean) * (known / spread),
            factors=_factors(residuals, len(residuals) * moments.residual_df // samples),
        )

    @property
    def mix(self) -> Floats:
        """Each class's share of the learned profiles."""
        return self.sizes / int(self.sizes.sum())

    @cached_property
    def noise(self) -> Values:
        """The share of each gene's variance within a class that is the gene's own."""
        return np.maximum(1 - np.square(self.factors).sum(axis=0), np.float32(LEAST_NOISE))  # type: ignore[no-any-return]

    @cached_property
    def between(self) -> Values:
        """The variance of each gene's class means, in units of its variance within a class."""
        return self.mix.astype(np.float32) @ np.square(self.subtypes)

    @cached_property
    def variance(self) -> Values:
        """Each gene's variance over all profiles."""
        return np.square(self.spread) * (1 + self.between)

    @cached_property
    def basis(self) -> Values:
        """The subtypes, the factors, and last the mean profile's own shape."""
        shape = (self.centre - self.centre[self.known].mean()) / self.spread * self.known
        return np.vstack([self.subtypes, self.factors, shape])

    @cached_property
    def _scoring(self) -> Values:
        """From a residual to the posterior mean of each factor's score."""
        weighted = self.factors / self.noise
        precision = (weighted @ self.factors.T).astype(np.float64) + np.eye(len(weighted))
        return np.linalg.inv(precision).astype(np.float32) @ weighted

    def own_noise(self, features: Values, place: int) -> Values:
        """What the subtype in this place and the factors leave, in standard deviations."""
        residual = self.deviation(features, self.known) - self.subtypes[place]
        residual -= (self._scoring @ residual) @ self.factors
        return np.asarray(residual / np.sqrt(self.noise))

    @cached_property
    def unmixer(self) -> Unmixer:
        """For profiles that have every known gene."""
        return self._unmixer(self.known)

    def unmixer_on(self, measured: Mask) -> Unmixer:
        usable = measured & self.known
        return self.unmixer if np.array_equal(usable, self.known) else self._unmixer(usable)

    def _unmixer(self, genes: Mask) -> Unmixer:
        """Least squares, trusting the relevant genes most. The shares of a blend add up to one."""
        subtypes = self.subtypes * genes
        weighted = subtypes * (self.between / (1 + self.between))
        inverse = np.linalg.pinv((weighted @ subtypes.T).astype(np.float64), 1e-5, hermitian=True)
        inverse -= np.outer(self.mix, inverse.sum(axis=0))
        weights = inverse.astype(np.float32) @ weighted
        shared = weights @ self.factors.T
        scatter = shared @ shared.T + weights @ weights.T
        return Unmixer(subtypes, weights, scatter.astype(np.float64))

    def deviation(self, features: Values, measured: Mask) -> Values:
        """From the centre, in units of the spread. It is zero where nothing is known."""
        deviation = features - self.centre
        deviation /= self.spread
        if not (usable := measured & self.known).all():
            deviation *= usable
        return deviation

    def widened(self, added: int) -> "FactorModel":
        """With so many more genes, of which nothing is known."""
        return FactorModel(
            codes=self.codes,
            sizes=self.sizes,
            known=padded(self.known, added, False),
            centre=padded(self.centre, added, 0),
            spread=padded(self.spread, added, 1),
            subtypes=padded(self.subtypes, added, 0),
            factors=padded(self.factors, added, 0),
        )


def _over_measured(
    moments: ClassMoments, genes: Ints, values: Values, measured: Mask, places: Ints
) -> ClassMoments:
    """The moments with those of some ``genes`` taken again, over the profiles that have them."""
    members = np.eye(len(moments.codes), dtype=np.float32)[:, places]
    counts, centre = members @ measured, moments.grand_mean[genes]
    means, squares = moments.means.copy(), moments.squares.copy()
    means[:, genes] = centre + members @ (values - centre) / np.maximum(counts, 1)
    residuals = (values - means[:, genes][places]) * measured
    degrees = np.maximum(counts - 1, 0).sum(axis=0)
    squares[:, genes] = members @ residuals**2 * (moments.residual_df / np.maximum(degrees, 1))
    return ClassMoments(moments.codes, moments.sizes, means, squares)


def _factors(residuals: Values, degrees: int) -> Values:
    """The loadings of probabilistic PCA (Tipping and Bishop, 1999): less what noise gives."""
    count = min(FACTORS, degrees // 4, residuals.shape[1] // 4)
    if not count:
        return np.zeros((0, residuals.shape[1]), np.float32)
    # One outlying patient would otherwise become a factor, which would then be their profile.
    products = (residuals @ residuals.T).astype(np.float64)
    lengths = np.sqrt(products.diagonal())[:, None]
    shrunk = 1 / np.maximum(lengths / (LONGEST * np.median(lengths) + 1e-12), 1)
    energies, scores = np.linalg.eigh(shrunk * products * shrunk.T)
    noise = energies[:-count].sum() / (min(degrees, residuals.shape[1]) - count)
    real = np.clip(1 - noise / np.maximum(energies[-count:], 1e-12), 0, 1)
    mixtures = shrunk * scores[:, -count:] * np.sqrt(real / degrees)
    return np.asarray(mixtures.T.astype(np.float32) @ residuals)
