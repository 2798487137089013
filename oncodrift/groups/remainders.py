"""What the known subtypes leave unexplained of a profile, and how a group is told by it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Mask, Values
from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.restoration import SHARE_VARIANCE


class SubtypesAmong(NamedTuple):
    """What some profiles show of the known subtypes. An offset changes neither figure much.

    ``variety`` is how much they differ along the subtypes, from 0 for one subtype to 1 for the
    learned profiles.
    ``lead`` is that of the largest share over the next, in their mean blend of subtypes.
    """

    variety: float
    lead: float


class Remainders:
    """Remainders under one factor model. It changes nothing, so threads may share it.

    Those of two samples of known subtypes are nearly uncorrelated, because the factors hold what
    such samples share. Those of a subtype never learned, or of one batch, point the same way.
    """

    def __init__(self, model: FactorModel) -> None:
        self.model = model

    @cached_property
    def _basis(self) -> Values:
        rows = np.vstack([self.model.subtypes, self.model.factors])
        return np.asarray(rows / np.sqrt(self.model.noise), np.float32)

    @cached_property
    def _posterior(self) -> Floats:
        return self._posterior_on(self._basis)

    def _posterior_on(self, basis: Values) -> Floats:
        prior = [1 / SHARE_VARIANCE] * len(self.model.codes) + [1.0] * len(self.model.factors)
        return np.asarray(np.linalg.inv(basis @ basis.T + np.diag(prior)), np.float64)

    def direction(self, features: Values, measured: Mask) -> Values:
        """The remainder, at unit length, after generalised least squares on the measured genes."""
        model, basis, usable = self.model, self._basis, measured & self.model.known
        complete = np.array_equal(usable, model.known)
        posterior = self._posterior if complete else self._posterior_on(basis[:, usable])
        deviation = model.deviation(features, measured) / np.sqrt(model.noise)
        loadings = (posterior @ (basis @ deviation)).astype(np.float32)
        return unit((deviation - loadings @ basis) * usable)

    def subtypes_among(self, features: Values, measured: Mask) -> SubtypesAmong:
        model, genes = self.model, measured.all(axis=0) & self.model.known
        if not genes.any() or len(model.codes) < 2:
            return SubtypesAmong(1.0, 1.0)
        unmixer = model.unmixer_on(genes)
        blends, remainders = unmixer.split(model.deviation(features, genes))
        within = unmixer.scatter.diagonal()
        weights = 1 / (within + 0.05)  # Shares of look-alike subtypes are mostly noise.
        between = (model.mix * (1 - model.mix)) @ weights
        # Under a large offset, ranks have less room for the differences between samples.
        room = min(float(remainders[:, genes].var(axis=0, ddof=1).mean()), 1)
        variety = (blends.var(axis=0, ddof=1) / max(room, 1e-9) - within) @ weights / between
        second, first = np.sort(model.mix + blends.mean(axis=0))[-2:]
        return SubtypesAmong(float(variety), float(first - second))


class Signature(Struct, frozen=True, kw_only=True, eq=False):
    """A group as a model knows it: its members' cosine with ``axis`` is at least ``least``.

    For a group ``inside`` a catch-all class, that is of their departure from ``origin``, the mean
    of the class's other samples. For any other it is of their remainders.
    """

    group: int
    axis: Values
    least: float
    inside: str | None = None
    origin: Values | None = None
    may_be_batch: bool = False


def best_match(
    signatures: Sequence[Signature],
    remainders: Remainders,
    features: Values,
    measured: Mask,
    top: str | None,
) -> Signature | None:
    """The group that a profile belongs to, if any. ``top`` is its likeliest class."""
    best, most, remainder = None, 1.0, None
    for signature in signatures:
        if signature.origin is None:
            if remainder is None:
                remainder = remainders.direction(features, measured)
            direction = remainder
        elif signature.inside == top:
            direction = departure(remainders.model, features, measured, signature.origin)
        else:
            continue
        if (fit := float(direction @ unit(signature.axis * measured)) / signature.least) >= most:
            best, most = signature, fit
    return best


def departure(model: FactorModel, features: Values, measured: Mask, origin: Values) -> Values:
    """The direction from ``origin`` to one profile, or to each of several."""
    return unit((features - origin) / model.spread * (measured & model.known))


def unit(vectors: Values) -> Values:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))
