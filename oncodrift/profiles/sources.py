"""Correcting a source: a gain and an offset for each gene that put it on the model's scale.

Centring each source on its own mean would assume that every lab sees the same mix of subtypes.
Here the source's mean is split in two. What no blend of subtypes explains is offset. The rest is
shared between offset and mix, by labels where there are any, and otherwise by their likely sizes
and the source's own calls.
"""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oncodrift.arrays import Floats, Ints, Values, padded
from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.measured_genes import MeasuredGenes
from oncodrift.stats.gaps import has_gaps
from oncodrift.stats.running_moments import RunningMoments
from oncodrift.stats.scale import mean_and_variance

LEARNED_MIX, MOST_CALLS = 2.0, 30.0
"""The Dirichlet prior on a source's mix of subtypes is the learned mix, worth so many samples, plus
the source's own calls. Those rest on the correction, so they are worth only up to so many."""

LIKE_BIOLOGY = 0.5
"""How far an offset is expected to move co-expressed genes together, as tumours do."""

PLATFORM_NOISE = 0.5
"""A platform that moves the genes also measures them otherwise in each sample. This is the variance
of that, as a share of the offset's."""

LABELS_OUTWEIGHED = 30
"""However alike two sources look, this many labels count as much as that likeness. The
further apart they are, the fewer it takes."""


class Correction(Struct, frozen=True, eq=False):
    """The map from a source's scores to the model's features: ``scores * gain + offset``.

    ``uncertainty`` is the covariance of the offset's error along the subtypes, in their shares.
    ``noise`` is the variance that the platform still adds to a gene, over that within a subtype.
    """

    gain: Values
    offset: Values
    uncertainty: Floats | None = None
    noise: float = 0.0

    @classmethod
    def identity(cls, genes: int) -> Self:
        return cls(np.ones(genes, np.float32), np.zeros(genes, np.float32))

    @classmethod
    def z_scores(cls, moments: RunningMoments) -> Self:
        """A gene that has not varied yet scores zero."""
        mean, deviation = np.nan_to_num(moments.mean), np.nan_to_num(np.sqrt(moments.variance))
        gain = 1 / np.where(deviation > 1e-6 * np.abs(mean), deviation, np.inf)
        return cls(gain.astype(np.float32), (-mean * gain).astype(np.float32))

    def apply(self, scores: Values, fill: Values | None, out: Values | None = None) -> Values:
        """A gene that was not measured takes its value from ``fill``, or else stays NaN."""
        features = np.multiply(scores, self.gain, out=out)
        features += self.offset
        if fill is not None and has_gaps(scores):
            np.putmask(features, np.isnan(scores), fill)  # It repeats for each row.
        return features

    def on(self, genes: Ints) -> Self:
        """For scores of these genes alone."""
        return replace(self, gain=self.gain.take(genes), offset=self.offset.take(genes))

    def undo(self, features: Values) -> Values:
        return (features - self.offset) / np.where(self.gain > 0, self.gain, np.float32(np.inf))  # type: ignore[no-any-return]

    def rescaled(self, genes: MeasuredGenes, mean: float, variance: float) -> Self:
        """For scores that were ranked among other genes, and have these moments on ``genes``.

        A panel of highly expressed genes would otherwise look as if half of them were faint.
        """
        own = self.on(genes.places)
        level, spread = mean_and_variance(own.undo(genes.centre))
        spread += float(genes.variance @ (1 / np.square(own.gain))) / len(genes)
        stretch = (spread / max(variance, 1e-6)) ** 0.5
        shift = level - stretch * mean
        return replace(self, gain=self.gain * stretch, offset=self.offset + self.gain * shift)

    def widened(self, added: int) -> Self:
        return replace(self, gain=padded(self.gain, added, 1), offset=padded(self.offset, added, 0))


class LabelledMean(Struct, frozen=True, eq=False):
    """The mean of a source's labelled profiles, and how many it has of each class code."""

    mean: Floats
    sizes: Ints


def match_source(
    model: FactorModel,
    start: Correction,
    profiles: RunningMoments,
    labelled: LabelledMean | None,
    calls: Sequence[float] = (),
) -> Correction:
    """Correct a source, departing from the correction ``start`` only as far as its data demand.

    ``calls`` is the sum of the probabilities that its profiles were given, by class code.
    """
    measured, count = profiles.measured & model.known, max(float(profiles.count.max()), 1)
    unmixer, origin = model.unmixer_on(measured), start.undo(model.centre)
    expected = np.pad(calls, (0, model.codes[-1] + 1))[model.codes] + LEARNED_MIX * model.mix
    concentration = min(float(expected.sum()), MOST_CALLS)
    mix = expected = expected / expected.sum()
    mixes = np.diag(expected) - np.outer(expected, expected)
    noise = 1 / np.maximum(profiles.count, 1) + 1 / model.sizes.sum()

    def deviation(mean: Floats) -> Values:
        """Before any gain."""
        return (np.nan_to_num((mean - origin) / model.spread) * measured).astype(np.float32)

    of_all = deviation(profiles.mean)
    of_labelled = deviation(labelled.mean) if labelled else of_all
    gain_for = _gain(model, start.gain, profiles)
    unit_prior = unmixer.weights @ unmixer.weights.T + LIKE_BIOLOGY * unmixer.scatter
    for _ in range(2):  # The gain depends on the source's mix, and the mix on the gain.
        gain = gain_for(mix)
        blend, remainder = unmixer.split(of_all * gain)
        size = max(float((remainder**2 - noise)[measured].sum() / max(measured.sum(), 1)), 0)

        # The offset's part along the subtypes, from a prior as wide as the remainder is large.
        # A lower gain makes the offset look smaller, and the starting point no more credible.
        width = size * max(float(np.median(start.gain / gain)), 1) ** 2
        belief = width * unit_prior
        surprise = blend + model.mix - expected
        leeway = mixes / (concentration + 1) + (unmixer.scatter + mixes) / count
        shift, belief = _observe(np.zeros(len(mix)), belief, surprise, leeway)
        uncertainty = belief
        if labelled is not None and (labels := (sizes := labelled.sizes[model.codes]).sum()):
            misfit = unmixer.split(of_labelled * gain)[0] + model.mix - sizes / labels
            belief = belief + unmixer.scatter * (1 + min(width, 10)) / LABELS_OUTWEIGHED
            shift, belief = _observe(shift, belief, misfit, unmixer.scatter / labels)
            uncertainty = min(uncertainty, belief, key=np.trace)
        mix = np.maximum(model.mix + blend - shift, 1e-6)
        mix /= mix.sum()

    offset = (remainder * size / (size + noise) + shift @ model.subtypes) * measured
    intercept = model.centre - origin * gain - offset * model.spread
    # Once the model has learned the source's own profiles, its noise is part of the usual one.
    learned = labelled is not None and labelled.sizes.sum() >= LABELS_OUTWEIGHED
    platform_noise = 0.0 if learned else PLATFORM_NOISE * size
    return Correction(gain, intercept.astype(np.float32), uncertainty, platform_noise)


def _observe(
    mean: Floats, covariance: Floats, seen: Floats | Values, noise: Floats
) -> tuple[Floats, Floats]:
    """Update a normal belief with a noisy sight of the same quantity."""
    trust = covariance @ np.linalg.inv(covariance + noise + 1e-7 * np.eye(len(mean)))
    return mean + trust @ (seen - mean), covariance - trust @ covariance


def _gain(
    model: FactorModel, start: Values, profiles: RunningMoments
) -> Callable[[Floats], Values]:
    """From a mix to the gain that gives each gene its variance in it, shrunk by empirical Bayes."""
    usable = (profiles.count > 2.5) & model.known
    if not usable.any():
        return lambda _: start
    degrees = profiles.count[usable] - 1
    seen = (profiles.variance * start**2)[usable]
    # The floor keeps a gene that is nearly constant here from being blown up into noise.
    floored = (seen + 0.1 * np.median(seen) + 1e-12) / (1.1 * model.spread[usable] ** 2)
    over_within = np.log(floored) + 1 / degrees
    noise, squares = 3 / degrees + 3 / model.sizes.sum(), model.subtypes**2

    def gain_for(mix: Floats) -> Values:
        shares = mix.astype(np.float32)
        between = np.maximum(shares @ squares - (shares @ model.subtypes) ** 2, 0)
        ratios = over_within - np.log1p(between[usable])
        real, common = max(float(ratios.var() - noise.mean()), 0), ratios.mean()
        shrunk = common * degrees / (degrees + 2) + (ratios - common) * real / (real + noise)
        gain = start.copy()
        gain[usable] *= np.exp(-np.clip(shrunk, -6, 6) / 2)
        return gain

    return gain_for
