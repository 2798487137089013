"""Whether one profile fits its subtype too badly to be of it.

The vote only compares the known subtypes, so a subtype that was never learned wins a confident
call for the nearest one. Two measures of misfit are absolute, and catch different cases: how far
that subtype's own markers fall short, and how much larger the residual is on the relevant genes
than on all. That ratio is the same for a noisy library as for a clean one.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints, Mask, Values
from oncodrift.profiles.factor_model import FactorModel
from oncodrift.stats.ordering import largest

MARKERS, RELEVANT_GENES = 30, 500
"""A subtype's most raised genes; and those that differ most between subtypes, up to a quarter."""

MOST_MISFIT = 1.8
"""In standard deviations above the misfit of samples that were called rightly."""

LEAST_EXAMPLES = 20
BORROWED = 3
"""A class's usual misfit starts from this many samples' worth of the overall one."""

Misfit = tuple[float, float]
Example = tuple[int, float, float]
"""The class and the misfit of a held-out sample whose confident call was right."""


class Misfits:
    """The two measures of misfit under one factor model. Threads may share it."""

    def __init__(self, model: FactorModel) -> None:
        self._model = model
        self._relevant = largest(model.between, min(RELEVANT_GENES, model.known.sum() // 4 + 1))
        self._markers: dict[int, Ints] = {}

    def of(self, features: Values, measured: Mask, code: int) -> Misfit:
        """Against one class. A gene that was not measured counts as fitting."""
        model, place = self._model, self._place_of(code)
        usable = measured & model.known
        noise = model.own_noise(features, place) * usable
        typical = float(noise @ noise) / max(int(np.count_nonzero(usable)), 1) + 1e-6
        squares = np.where(usable[self._relevant], np.square(noise[self._relevant]), typical)
        if (markers := self._markers.get(place)) is None:
            markers = self._markers[place] = largest(model.subtypes[place], MARKERS)
        return -float(noise[markers].mean()), float(np.log(squares.mean() / typical + 1e-6))

    def distance(self, features: Values, code: int) -> float:
        """The root mean square that a class and the factors leave on the relevant genes."""
        noise = self._model.own_noise(features, self._place_of(code))[self._relevant]
        return float(np.sqrt(np.square(noise).mean()))

    def _place_of(self, code: int) -> int:
        return min(int(np.searchsorted(self._model.codes, code)), len(self._model.codes) - 1)


class UsualMisfit(Struct, frozen=True, eq=False):
    """Each class's mean misfit, and the weights that make one z-score of a departure from it."""

    means: Floats
    weights: Floats

    @classmethod
    def of(cls, examples: Sequence[Example], classes: int) -> Self | None:
        """None until there are enough examples."""
        if len(examples) < LEAST_EXAMPLES:
            return None
        table = np.array(examples)
        codes, misfits = table[:, 0].astype(np.int64), table[:, 1:]
        members = np.eye(classes)[:, codes]
        totals = members @ misfits + BORROWED * misfits.mean(axis=0)
        means = totals / (members.sum(axis=1, keepdims=True) + BORROWED)
        departures = misfits - means[codes]
        weights = 1 / np.maximum(departures.std(axis=0), 1e-6)
        return cls(means, weights / max(float((departures @ weights).std()), 1e-6))

    def excess(self, top: int, misfit: Misfit, platform_noise: float = 0.0) -> float:
        """In standard deviations, which a platform widens: it moves each subtype in its own way."""
        return float((misfit - self.means[top]) @ self.weights) / (1 + platform_noise)
