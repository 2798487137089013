"""A factor model's figures for the genes that one platform measures."""

from functools import cached_property

import numpy as np

from oncodrift.arrays import Ints, Values
from oncodrift.profiles.factor_model import FactorModel


class MeasuredGenes:
    """The known genes that a profile measured, and the model's figures on just those.

    A platform sends the same genes every time, so each figure is worked out once. ``packed`` is the
    genes' mask as bits.
    """

    def __init__(self, model: FactorModel, packed: bytes) -> None:
        self._model = model
        self.mask = np.unpackbits(np.frombuffer(packed, np.uint8), count=len(model.known)) > 0
        self.places: Ints = np.flatnonzero(self.mask)
        known = int(np.count_nonzero(model.known))
        self.complete, self.coverage = len(self) == known, len(self) / max(known, 1)
        self.centre, self.spread = self.of(model.centre), self.of(model.spread)
        self.subtypes = self.of(model.subtypes)
        self.within = np.square(self.spread)

    def __len__(self) -> int:
        return len(self.places)

    def of(self, values: Values) -> Values:
        """These genes of values that have all the model's genes last."""
        return values if len(self) == len(self.mask) else values.take(self.places, axis=-1)

    def deviation(self, features: Values) -> Values:
        """From the centre, in units of the spread."""
        return np.asarray((self.of(features) - self.centre) / self.spread)

    @cached_property
    def usual_squares(self) -> float:
        """The squared distance of a usual profile from its subtype."""
        return float(self.within.sum(dtype=np.float64))

    @cached_property
    def lengths(self) -> Values:
        """Each subtype's squared length."""
        return np.asarray(np.einsum("cg,cg->c", self.subtypes, self.subtypes))

    @cached_property
    def noise(self) -> Values:
        return self.of(self._model.noise)

    @cached_property
    def variance(self) -> Values:
        return self.of(self._model.variance)

    @cached_property
    def basis(self) -> Values:
        return self.of(self._model.basis)

    @cached_property
    def shape(self) -> Values:
        """The mean profile, about its own mean."""
        return np.asarray(self.centre - self.centre.mean())

    @cached_property
    def profile_variance(self) -> float:
        """The variance of a usual profile over its genes."""
        return float(self.shape.var() + self.variance.mean())

    @cached_property
    def by_variance(self) -> tuple[Ints, Ints]:
        """The steadier half of the genes, and the most variable fifth."""
        order = np.argsort(self.variance, kind="stable")
        return order[: len(order) // 2], order[-len(order) // 5 :]
