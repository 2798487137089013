"""Each source's average profile, which its patients' genes are measured from.

A risk is a weighted sum of genes, so an offset between labs that is too small to change a subtype
still moves all of one lab's patients into one risk group. A Cox model stratified by source compares
patients within their source only, and centring gives its score that same meaning.
"""

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Ints, Values

MIN_PROFILES = 10
"""Profiles that a mean needs. Its error is then under a third of the spread between patients."""

RECENT_PROFILES = 100
"""The most that the past weighs in a mean, which so follows a lab that changes."""


class SourceMean(Struct, kw_only=True, eq=False):
    """The running mean of each gene over one source's recent profiles, labelled or not."""

    profiles: int = 0
    counts: Values = field(default_factory=lambda: np.zeros(0, np.float32))
    means: Values = field(default_factory=lambda: np.zeros(0, np.float32))

    def _widen(self, genes: int) -> None:
        if (more := genes - len(self.means)) > 0:
            self.counts, self.means = np.pad(self.counts, (0, more)), np.pad(self.means, (0, more))

    def add(self, profile: Values) -> None:
        """Take in a profile, in which NaN marks a gene not measured."""
        self._widen(len(profile))
        self.profiles += 1
        measured = ~np.isnan(profile)
        if self.profiles > RECENT_PROFILES:
            self.counts *= 1 - 1 / RECENT_PROFILES
        self.counts += measured
        steps = (profile - self.means) / np.maximum(self.counts, 1)
        np.add(self.means, steps, out=self.means, where=measured)

    def deviations(self, profile: Values) -> Values:
        """A profile less the mean, with NaN for a gene that either lacks."""
        self._widen(len(profile))
        return np.where(self.counts > 0, profile - self.means, np.float32("nan"))

    def centre(self, genes: Ints) -> Values:
        """The means of these genes, with NaN for one that too few profiles measured."""
        self._widen(int(genes.max(initial=-1)) + 1)
        return np.where(self.counts[genes] >= MIN_PROFILES, self.means[genes], np.float32("nan"))
