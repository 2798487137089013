"""Whether a profile is a mixture of two subtypes.

Two tissues add up on the linear scale, so a mixture has the raised genes of both. On a continuum
pure tumours also drift towards another subtype, and that usual drift is taken off.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Ints, Values
from oncodrift.profiles.factor_model import FactorModel

RAISED_GENES = 50
"""So many by their gap in standard deviations, and as many by their gap in rank. A gene that one
subtype has switched off is noisy there, but a mixture has nearly all of its gap."""

LEAST_OF_CLASS = 2

PROGRESS = (-2, 1)
"""Each gene's progress towards the rival is clipped to this range, so that a few cannot decide."""

USUAL_DRIFT = 1.5
"""In standard deviations of the progress that pure samples make."""

SELECTION_BIAS = 0.3
"""The mean of few samples is low by chance on the genes that are picked for their gap, so pure
samples seem to make progress: this much, divided by the size of their class."""

LEAST_SCORE, FLAGGED, LEAST_SCORES = 0.25, 0.025, 50
"""The limit of the score flags this share of held-out samples, once there are so many."""


class Mixing(NamedTuple):
    """The codes of the two classes that a profile is likeliest to mix, and the evidence."""

    nearest: int
    rival: int
    score: float


class _Rivals(NamedTuple):
    """For each rival of one class, the genes where it lies most above that class."""

    codes: Ints
    genes: Ints
    gaps: Values
    drift: Values


class Mixtures:
    """The test under one factor model. Threads may share it."""

    def __init__(self, model: FactorModel) -> None:
        self.model = model
        self._places = np.flatnonzero(model.sizes >= LEAST_OF_CLASS)
        self._weighted = model.subtypes[self._places] * (model.between / (1 + model.between))
        self._lengths = (self._weighted * model.subtypes[self._places]).sum(axis=1)
        self._rivals: dict[int, _Rivals] = {}

    def mixing(self, features: Values, noisiness: float = 1.0) -> Mixing | None:
        """The best case for a mixture, for a profile with so many times the usual variance."""
        if len(self._places) < 2:
            return None
        model = self.model
        deviation = (features - model.centre) / model.spread
        place = int(self._places[(self._lengths - 2 * (self._weighted @ deviation)).argmin()])
        if (rivals := self._rivals.get(place)) is None:
            rivals = self._rivals[place] = self._rivals_of(place)
        progress = (deviation[rivals.genes] - model.subtypes[place][rivals.genes]) / rivals.gaps
        scores = progress.clip(*PROGRESS).mean(axis=1) - USUAL_DRIFT * noisiness**0.5 * rivals.drift
        best = scores.argmax()
        score = float(scores[best] - SELECTION_BIAS / model.sizes[place])
        return Mixing(int(model.codes[place]), int(rivals.codes[best]), score)

    def _rivals_of(self, place: int) -> _Rivals:
        model, others = self.model, self._places[self._places != place]
        above = model.subtypes[others] - model.subtypes[place]
        count = max(min(RAISED_GENES, above.shape[1] // 5), 1)
        ranked = (np.argpartition(gap, -count) for gap in (above, above * model.spread))
        genes = np.hstack([order[:, -count:] for order in ranked])
        gaps = np.maximum(np.take_along_axis(above, genes, 1), np.float32(1e-3))
        weights = 1 / (gaps * genes.shape[1])
        shared = np.square((model.factors[:, genes] * weights).sum(axis=2)).sum(axis=0)
        drift = np.sqrt(shared + (np.square(weights) * model.noise[genes]).sum(axis=1))
        return _Rivals(model.codes[others], genes, gaps, drift)


def mixture_limit(scores: Sequence[float]) -> float | None:
    """The score above which a profile is flagged, from those of held-out labelled samples."""
    if len(scores) < LEAST_SCORES:
        return None
    highest = sorted(scores)[-max(int(FLAGGED * (len(scores) + 1)), 1)]
    return max(round(highest, 2), LEAST_SCORE)
