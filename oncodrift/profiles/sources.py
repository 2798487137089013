"""Correcting a source: a gain and an offset for each gene that bring it into the frame.

Centring each source on its own mean would assume that every lab sees the same mix of subtypes.
Here the source's mean is split in two. What no blend of subtypes explains is offset. The rest is
shared between offset and mix, by labels where there are any and by their likely sizes where not.
"""

from typing import Self

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.profiles.frame import Frame
from oncodrift.stats.running_moments import RunningMoments

NEW_LAB, SAME_LAB = 2.0, 30.0
"""Concentrations of the Dirichlet prior on a source's mix of subtypes."""

LIKE_BIOLOGY = 0.1
"""How far an offset is expected to move co-expressed genes together, as tumours do."""

LABELS_OUTWEIGHED = 30
"""However alike two sources look, this many labels count as much as that likeness. The
further apart they are, the fewer it takes."""


class Correction(Struct, frozen=True, eq=False):
    """``doubt`` is the standard error of the offset, in shares of a subtype."""

    gain: Values
    offset: Values
    doubt: float = 0.0

    @classmethod
    def identity(cls, genes: int) -> Self:
        return cls(np.ones(genes, np.float32), np.zeros(genes, np.float32))

    @classmethod
    def z_scores(cls, moments: RunningMoments) -> Self:
        """A gene that has not varied yet scores zero."""
        mean, deviation = np.nan_to_num(moments.mean), np.nan_to_num(np.sqrt(moments.variance))
        gain = 1 / np.where(deviation > 1e-6 * np.abs(mean), deviation, np.inf)
        return cls(gain.astype(np.float32), (-mean * gain).astype(np.float32))

    def apply(self, scores: Values, fill: Values, out: Values | None = None) -> Values:
        """A gene that was not measured takes its value from ``fill``."""
        features = np.multiply(scores, self.gain, out=out)
        features += self.offset
        np.copyto(features, fill, where=np.isnan(scores))
        return features

    def undo(self, features: Values) -> Values:
        return (features - self.offset) / np.where(self.gain > 0, self.gain, np.float32(np.inf))  # type: ignore[no-any-return]


class Labelled(Struct, frozen=True, eq=False):
    """The mean of a source's labelled profiles, and how many it has of each class code."""

    mean: Floats
    sizes: Ints


def match_source(
    frame: Frame,
    start: Correction,
    profiles: RunningMoments,
    labelled: Labelled | None,
    former_mix: Floats | None = None,
) -> Correction:
    """Correct a source, departing from the correction ``start`` only as far as its data demand."""
    origin, expected, concentration = start.undo(frame.centre), frame.mix, NEW_LAB
    if former_mix is not None:
        expected = np.pad(former_mix, (0, frame.codes[-1] + 1))[frame.codes] + 0.1 * frame.mix
        expected, concentration = expected / expected.sum(), SAME_LAB
    mix, mixes = expected, np.diag(expected) - np.outer(expected, expected)
    for _ in range(2):  # The gain depends on the source's mix, and the mix on the gain.
        gain = _gain(frame, start.gain, profiles, mix)
        units = gain / frame.spread
        blend, remainder = frame.split(_deviation(frame, profiles.mean, origin, units))
        measured = (profiles.count > 0.5) & frame.known
        noise = 1 / np.maximum(profiles.count, 1) + 1 / frame.sizes.sum()
        size = max(float((remainder**2 - noise)[measured].sum()) / max(measured.sum(), 1), 0)

        # The offset's part along the subtypes, from a prior as wide as the remainder is large.
        shift = np.zeros(len(mix))
        # A lower gain makes the offset look smaller, and the starting point no more credible.
        width = size * max(float(np.median(start.gain / gain)), 1) ** 2
        doubt = width * (frame.unmixing @ frame.unmixing.T + LIKE_BIOLOGY * frame.scatter)
        sampling = (frame.scatter + mixes) / max(profiles.count.max(), 1)
        surprise = blend + frame.mix - expected
        leeway = mixes / (concentration + 1) + sampling
        # Student's t in place of the normal: a mix far from the expected one widens its own prior.
        oddness = surprise @ np.linalg.solve(doubt + leeway + 1e-7 * np.eye(len(mix)), surprise)
        leeway *= max(float(oddness) / max(len(mix) - 1, 1), 1)
        shift, doubt = _observe(shift, doubt, surprise, leeway)
        error = doubt.diagonal().max()
        if labelled is not None and (count := (sizes := labelled.sizes[frame.codes]).sum()):
            seen = frame.split(_deviation(frame, labelled.mean, origin, units))[0]
            misfit = seen + frame.mix - sizes / count
            doubt = doubt + frame.scatter * (1 + min(width, 10)) / LABELS_OUTWEIGHED
            shift, doubt = _observe(shift, doubt, misfit, frame.scatter / count)
            error = min(error, doubt.diagonal().max())
        mix = np.maximum(frame.mix + blend - shift, 1e-6)
        mix /= mix.sum()

    offset = (remainder * size / (size + noise) + shift @ frame.subtypes) * measured
    intercept = frame.centre - origin * gain - offset * frame.spread
    return Correction(gain, intercept.astype(np.float32), abs(float(error)) ** 0.5)


def _deviation(frame: Frame, mean: Floats, origin: Values, units: Values) -> Values:
    return (np.nan_to_num((mean - origin) * units) * frame.known).astype(np.float32)


def _observe(
    mean: Floats, covariance: Floats, seen: Floats | Values, noise: Floats
) -> tuple[Floats, Floats]:
    """Update a normal belief with a noisy sight of the same quantity."""
    trust = covariance @ np.linalg.inv(covariance + noise + 1e-7 * np.eye(len(mean)))
    return mean + trust @ (seen - mean), covariance - trust @ covariance


def _gain(frame: Frame, start: Values, profiles: RunningMoments, mix: Floats) -> Values:
    """Match each gene's variance to what this mix should show, shrunk by empirical Bayes."""
    expected = frame.spread**2 * (1 + mix @ frame.subtypes**2 - (mix @ frame.subtypes) ** 2)
    usable = (profiles.count > 2.5) & frame.known
    if not usable.any():
        return start
    degrees = profiles.count[usable] - 1
    seen = (profiles.variance * start**2)[usable]
    # The floor keeps a gene that is nearly constant here from being blown up into noise.
    ratios = np.log((seen + 0.1 * np.median(seen) + 1e-12) / (1.1 * expected[usable])) + 1 / degrees
    noise = 3 / degrees + 3 / frame.sizes.sum()
    real = max(float(ratios.var() - noise.mean()), 0)
    common = ratios.mean()
    shrunk = common * degrees / (degrees + 2) + (ratios - common) * real / (real + noise)
    gain = start.copy()
    gain[usable] *= np.exp(-np.clip(shrunk, -6, 6) / 2)
    return gain
