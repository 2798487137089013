"""Each source's average profile, which its patients' genes are measured from.

A risk is a weighted sum of genes, so an offset between labs that is too small to change a subtype
still moves all of one lab's patients into one risk group. A Cox model stratified by source compares
patients within their source only, and centring gives its score that same meaning.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Ints, Values

MIN_PROFILES = 10
"""Profiles that a mean needs. Its error is then under a third of the spread between patients."""

RECENT_PROFILES = 50
"""The most that the past weighs in a mean, which so follows a lab that changes."""


class RiskProfile(NamedTuple):
    """A profile as the risk model reads it: normalised ``scores``, with NaN for a gap.

    ``segment`` numbers a stretch of the source's profiles that were measured alike, and is None
    for a platform that the engine has not met. ``gain`` brings the spread of the segment's genes
    to that of the other sources. The engine's offsets are not used: they move whenever a source
    is matched again, and the mean of its scores does not.
    """

    scores: Values
    source: str = ""
    segment: int | None = 0
    gain: Values | None = None

    def less(self, centre: Values, genes: Ints | slice) -> Values:
        """The deviations of these genes from their ``centre``."""
        deviations = self.scores[genes] - centre
        return deviations if self.gain is None else deviations * self.gain[genes]


class SourceMean(Struct, kw_only=True, eq=False):
    """The running mean of each gene over a segment's recent profiles, labelled or not."""

    profiles: int = 0
    published: int = 0
    """How many profiles it had when the risk model last took it."""
    counts: Values = field(default_factory=lambda: np.zeros(0, np.float32))
    means: Values = field(default_factory=lambda: np.zeros(0, np.float32))

    def _widen(self, genes: int) -> None:
        if (more := genes - len(self.means)) > 0:
            self.counts, self.means = np.pad(self.counts, (0, more)), np.pad(self.means, (0, more))

    def add(self, scores: Values) -> None:
        """Take in a profile, in which NaN marks a gene not measured."""
        self._widen(len(scores))
        self.profiles += 1
        if self.profiles > RECENT_PROFILES:
            self.counts *= 1 - 1 / RECENT_PROFILES
        measured = ~np.isnan(scores)
        counts, means = self.counts[: len(scores)], self.means[: len(scores)]
        counts += measured
        steps = (scores - means) / np.maximum(counts, 1)
        means += steps if measured.all() else np.where(measured, steps, np.float32(0))

    def deviations(self, profile: RiskProfile) -> Values:
        """A profile's deviations from the mean, with NaN for a gene that either lacks."""
        self._widen(len(profile.scores))
        genes = slice(len(profile.scores))
        known = self.counts > 0
        means = self.means if known.all() else np.where(known, self.means, np.float32("nan"))
        return profile.less(means[genes], genes)

    def centre(self, genes: Ints) -> Values:
        """The means of these genes, with NaN for one that too few profiles measured."""
        self._widen(int(genes.max(initial=-1)) + 1)
        return np.where(self.counts[genes] >= MIN_PROFILES, self.means[genes], np.float32("nan"))
