"""What a profile would have been on the model's own platform, and how sure that is.

This is the posterior mean under the factor model, given the genes that were measured. Missing
genes are imputed, and each measured gene is shrunk by as much as an unknown offset blurs it. A
complete profile that lies as near its subtype as usual comes back unchanged.
"""

from functools import cached_property

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints, Mask, Values
from oncodrift.profiles.factor_model import FactorModel

USUAL_DISTANCE = 1.5
"""Tumours differ in how noisy they are. Only a distance beyond this is put down to an offset."""

LIKE_BIOLOGY = 0.1
"""How far an offset is expected to move co-expressed genes together, as tumours do."""

CONTRAST = 0.01
"""How far it is expected to stretch or flatten the mean profile."""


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
        self._within = np.square(model.spread) * model.known

    @cached_property
    def _basis(self) -> Values:
        """The subtypes, the factors, and last the mean profile's own shape."""
        model = self.model
        shape = (model.centre - model.centre[model.known].mean()) / model.spread * model.known
        return np.vstack([model.subtypes, model.factors, shape])

    @cached_property
    def _gram(self) -> Floats:
        return ((self._basis / self.model.noise) @ self._basis.T).astype(np.float64)

    @cached_property
    def _by_variance(self) -> Ints:
        return np.argsort(self.model.variance, kind="stable")

    @cached_property
    def _lengths(self) -> Values:
        return np.square(self.model.subtypes).sum(axis=1)  # type: ignore[no-any-return]

    @cached_property
    def _usual_error(self) -> Floats:
        return self._error(self._gram, self._posterior(self._gram, self._prior(0, 0, None)))

    def distance(self, features: Values, measured: Mask) -> tuple[float, Values]:
        """The squared distance from the nearest subtype, over the usual one; and the residual."""
        model, usable = self.model, measured & self.model.known
        deviation = model.deviation(features, measured)
        complete = np.array_equal(usable, model.known)
        lengths = self._lengths if complete else np.square(model.subtypes) @ usable
        nearest = int((lengths - 2 * (model.subtypes @ deviation)).argmin())
        residual = deviation - model.subtypes[nearest] * usable
        usual = float(self._within @ usable) * (1 + 1 / int(model.sizes[nearest]))
        return float(np.square(residual) @ self._within) / (usual or 1.0), residual

    def mismatch(self, residual: Values, measured: Mask, profiles: float = 1.0) -> float:
        """How much of the genes' variance a mean of so many profiles has that nothing explains.

        A platform moves all genes alike. Another tissue moves the variable genes most, since those
        are the ones that cell types switch on and off. So their excess counts twice.
        """
        model = self.model
        genes = self._by_variance[(measured & model.known)[self._by_variance]]
        if len(genes) < 5:
            return 0.0
        shape = model.centre[genes] - model.centre[genes].mean()
        moved = (residual * model.spread)[genes]
        variance = float(shape.var() + model.variance[genes].mean())
        moved -= shape * (moved @ shape) / (shape @ shape + 1e-12)
        excess = np.square(moved) - self._within[genes] / profiles
        steady = max(float(excess[: len(genes) // 2].mean()), 0)
        variable = float(excess[-len(genes) // 5 :].mean())
        return max(steady, 2 * variable - steady) / variance

    def restore(
        self, features: Values, measured: Mask, distance: float, uncertainty: Floats | None
    ) -> Restored:
        """``uncertainty`` is the covariance of the source's correction along the subtypes."""
        model, usable = self.model, measured & self.model.known
        size, complete = max(distance - USUAL_DISTANCE, 0), np.array_equal(usable, model.known)
        if not usable.any() or (complete and not size and uncertainty is None):
            return Restored(features=features)
        genes = slice(None) if complete else np.flatnonzero(usable)
        offset = size * float(self._within @ usable) / np.count_nonzero(usable)
        basis, noise = self._basis[:, genes], model.noise[genes]
        deviation = model.deviation(features, measured)[genes]
        precision = 1 / (noise + np.float32(offset) / np.square(model.spread[genes]))
        gram = self._gram
        if size or not complete:
            weighted = basis * np.sqrt(precision)
            gram = (weighted @ weighted.T).astype(np.float64)
        posterior = self._posterior(gram, self._prior(size, offset, uncertainty))

        # Given a class, the rest is linear. So weigh the classes, and then solve for the rest.
        classes, seen = len(model.codes), (basis @ (deviation * precision)).astype(np.float64)
        explained = gram[:classes] @ posterior
        fit = seen[:classes] - explained @ seen
        fit -= (gram[:classes, :classes] - explained @ gram[:, :classes]).diagonal() / 2
        shares = np.exp(fit - fit.max())
        shares /= shares.sum()
        loadings = posterior @ (seen - gram[:, :classes] @ shares)
        biology = np.concatenate([shares, loadings[classes:-1], [0]]).astype(np.float32)
        loadings[:classes] += shares
        restored = biology @ self._basis
        restored[genes] += noise * precision * (deviation - loadings.astype(np.float32) @ basis)
        return Restored(
            features=np.where(model.known, model.centre + restored * model.spread, features),
            blur=np.maximum(self._error(gram, posterior) - self._usual_error, 0),
        )

    def _prior(self, size: float, offset: float, uncertainty: Floats | None) -> Floats:
        """The covariance along the basis of all that is not the subtype's mean."""
        classes = len(self.model.codes)
        prior = np.eye(len(self._basis))
        prior[:classes, :classes] = LIKE_BIOLOGY * size * self.model.unmixer.scatter
        if uncertainty is not None:
            prior[:classes, :classes] += uncertainty
        prior[-1, -1] = CONTRAST * offset
        return prior

    @staticmethod
    def _posterior(gram: Floats, prior: Floats) -> Floats:
        """The inverse of ``gram + inverse(prior)``, where the prior may be singular."""
        return np.asarray(np.linalg.solve(np.eye(len(gram)) + prior @ gram, prior), np.float64)

    def _error(self, gram: Floats, posterior: Floats) -> Floats:
        """One over the squared Mahalanobis distance between each two classes."""
        classes = len(self.model.codes)
        products = gram[:classes, :classes] - gram[:classes] @ posterior @ gram[:, :classes]
        lengths = products.diagonal()
        return np.asarray(1 / np.maximum(lengths[:, None] + lengths - 2 * products, 1e-6))
