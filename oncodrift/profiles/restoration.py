"""What a profile would have been on the model's own platform, and how sure that is.

This is the posterior mean under the factor model, given the genes that were measured. Missing
genes are imputed, and each measured gene is shrunk by as much as an unknown offset blurs it. A
complete profile that lies as near its subtype as usual comes back unchanged.
"""

from functools import cached_property, lru_cache, partial

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Mask, Values
from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.measured_genes import MeasuredGenes
from oncodrift.stats.scale import mean_and_variance

USUAL_DISTANCE = 1.5
"""Tumours differ in how noisy they are. Only a distance beyond this is put down to an offset."""

KEPT_PLATFORMS = 8
"""The figures of so many of the latest sets of measured genes are kept."""

SHARE_VARIANCE = 4.0
"""A wide prior on each subtype's share, so that a blurred profile is not drawn to the centre."""

CONTRAST = 0.01
"""How far an offset is expected to stretch or flatten the mean profile."""


class Restored(Struct, frozen=True, kw_only=True, eq=False):
    """A profile on the model's platform.

    ``blur`` is classes by classes: the variance that missing genes and the offset add to the
    profile's place between two subtypes, which lie one unit apart. It is None if they add none.
    """

    features: Values
    blur: Floats | None = None


class Restorer:
    """Inference under one factor model. It changes nothing, so threads may share it."""

    def __init__(self, model: FactorModel) -> None:
        self.model = model
        self._platforms = lru_cache(KEPT_PLATFORMS)(partial(MeasuredGenes, model))

    def on(self, measured: Mask) -> MeasuredGenes:
        """The model's figures on those of these genes that it knows."""
        return self._platforms(np.packbits(measured & self.model.known).tobytes())

    @cached_property
    def _usual_error(self) -> Floats:
        model = self.model
        gram = ((model.basis / model.noise) @ model.basis.T).astype(np.float64)
        return self._error(gram, 0, float(model.known.sum()))

    def distance(self, features: Values, measured: Mask) -> tuple[float, Values]:
        """The squared distance from the nearest subtype, over the usual one; and the residual.

        The residual has only the genes that are measured and known.
        """
        genes = self.on(measured)
        residual = genes.deviation(features)
        nearest = int((genes.lengths - 2 * (genes.subtypes @ residual)).argmin())
        residual -= genes.subtypes[nearest]
        residual *= genes.spread
        usual = genes.usual_squares * (1 + 1 / int(self.model.sizes[nearest]))
        return float(residual @ residual) / (usual or 1.0), residual

    def mismatch(self, residual: Values, measured: Mask, errors: float = 0.0) -> float:
        """The share of a profile's variance that its subtype and the usual noise leave unexplained.

        A platform moves all genes alike. Another tissue moves the variable genes most, since those
        are the ones that cell types switch on and off. So their excess counts twice.
        The figure is lowered by so many standard ``errors``, which are large on a small panel.
        """
        if len(genes := self.on(measured)) < 5:
            return 0.0
        moved = residual - genes.shape * (
            residual @ genes.shape / (genes.shape @ genes.shape + 1e-12)
        )
        excess = np.square(moved) - genes.within
        steadiest, top = (excess.take(part) for part in genes.by_variance)
        steady, (mean, variance) = (
            max(float(steadiest.sum()) / len(steadiest), 0),
            mean_and_variance(top),
        )
        variable = mean - errors * (variance / len(top)) ** 0.5
        return max(steady, 2 * variable - steady) / genes.profile_variance

    def coexpression(self, features: Values, measured: Mask) -> float:
        """The share of a source's correlations between genes that the model's own explain.

        An offset does not change it, and another tissue has other correlations.
        """
        model, genes = self.model, measured & self.model.known
        scores = features[:, genes] - features[:, genes].mean(axis=0)
        scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-3)
        subtypes = model.subtypes * np.sqrt(model.mix, dtype=np.float32)[:, None]
        learned = (np.vstack([subtypes, model.factors]) / np.sqrt(1 + model.between))[:, genes]
        # Few profiles show correlations by chance, and so much is taken off, up to a limit.
        seen = _shared_correlation(scores, scores)
        real = max(seen - scores.shape[1] ** 2 / (len(scores) - 1), seen / 3)
        shared = max(_shared_correlation(scores, learned), 0)
        return min(shared**2 / max(real * _shared_correlation(learned, learned), 1e-6), 1)

    def restore(
        self,
        features: Values,
        measured: Mask,
        distance: float,
        *,
        uncertainty: Floats | None = None,
        platform_noise: float = 0.0,
    ) -> Restored:
        """``uncertainty`` and ``platform_noise`` are what the source's correction leaves."""
        model, genes, size = self.model, self.on(measured), max(distance - USUAL_DISTANCE, 0)
        if not len(genes) or (genes.complete and not size + platform_noise):
            blur = None if uncertainty is None else _between_each_two(uncertainty)
            return Restored(features=features, blur=blur)
        offset = size * genes.usual_squares / len(genes)
        basis, noise, deviation = genes.basis, genes.noise, genes.deviation(features)
        precision = 1 / (noise + np.float32(size + platform_noise))
        weighted = basis * np.sqrt(precision)
        gram = (weighted @ weighted.T).astype(np.float64)

        # Generalised least squares for the subtypes' shares, the factors and the contrast.
        posterior = _posterior(gram, self._prior(SHARE_VARIANCE, offset))
        loadings = (posterior @ (basis @ (deviation * precision))).astype(np.float32)
        restored = loadings[:-1] @ model.basis[:-1]
        restored[genes.places] += noise * precision * (deviation - loadings @ basis)

        error = self._error(gram, offset, float(noise @ precision))
        # An offset may move co-expressed genes together, as far as tumours do.
        along = size * model.unmixer.scatter
        blur = _between_each_two(along if uncertainty is None else along + uncertainty)
        return Restored(
            features=np.where(model.known, model.centre + restored * model.spread, features),
            blur=blur + np.maximum(error - self._usual_error, 0),
        )

    def _prior(self, shares: float, offset: float) -> Floats:
        """The variance along each row of the basis."""
        classes, factors = len(self.model.codes), len(self.model.factors)
        return np.array([shares] * classes + [1.0] * factors + [CONTRAST * offset])

    def _error(self, gram: Floats, offset: float, chance: float) -> Floats:
        """One over the squared Mahalanobis distance between each two classes.

        Means of few samples differ by chance, and that part tells new samples nothing. ``chance``
        is the squared length of one sample's noise.
        """
        classes, posterior = len(self.model.codes), _posterior(gram, self._prior(0, offset))
        products = gram[:classes, :classes] - gram[:classes] @ posterior @ gram[:, :classes]
        apparent, noise = 4 * _between_each_two(products), chance / self.model.sizes
        real = np.maximum(apparent - noise[:, None] - noise, 1e-3)
        return np.asarray(apparent / real**2)


def _shared_correlation(one: Values, other: Values) -> float:
    """The inner product of two correlation matrices, off their diagonals, from their roots."""
    diagonal = np.square(one).sum(axis=0) @ np.square(other).sum(axis=0)
    return float(np.square(one @ other.T).sum() - diagonal)


def _posterior(gram: Floats, prior: Floats) -> Floats:
    """The inverse of ``gram + diag(1 / prior)``, where the prior may have zeros."""
    system = np.eye(len(gram)) + prior[:, None] * gram
    return np.asarray(np.linalg.solve(system, np.diag(prior)), np.float64)


def _between_each_two(covariance: Floats) -> Floats:
    """From the covariance of the classes' shares, the variance of half of each difference."""
    own = covariance.diagonal()
    return np.asarray(np.maximum(own[:, None] + own - 2 * covariance, 0) / 4)
