"""Accuracy over all samples, when only some have labels and those are the hard ones.

A labelled sample counts as right or wrong. An unlabelled one counts as its confidence, corrected by
how far confidence was off on the labelled samples of its stratum. This is the difference
estimator of survey sampling.
"""

import math

from msgspec import Struct, field

from oncodrift.stats.intervals import Z95, Estimate

PRIOR_LABELS = 20
"""The calibration is trusted as much as this many labels that bear it out."""


class Stratum(Struct):
    """The samples of one kind, and the labelled among them, with their summed confidences."""

    samples: int = 0
    confidence: float = 0.0
    labels: int = 0
    labelled_confidence: float = 0.0
    hits: int = 0

    def right(self) -> tuple[float, float]:
        """The expected number of right calls, and its variance."""
        unlabelled, evidence = self.samples - self.labels, self.labels + PRIOR_LABELS
        if unlabelled <= 0:
            return self.hits, 0.0
        bias = (self.hits - self.labelled_confidence) / evidence
        share = min(max((self.confidence - self.labelled_confidence) / unlabelled + bias, 0), 1)
        # One more hit and miss keep the interval open when the share is at either end.
        even = (share * evidence + 1) / (evidence + 2)
        variance = even * (1 - even) * unlabelled * (1 + unlabelled / evidence)
        return self.hits + share * unlabelled, variance


class Strata(Struct):
    """The called samples, the others, and the members of unnamed groups.

    A member's confidence compares only subtypes that it is taken not to be, so it counts as 0.
    """

    called: Stratum = field(default_factory=Stratum)
    uncalled: Stratum = field(default_factory=Stratum)
    grouped: Stratum = field(default_factory=Stratum)

    def note_call(self, called: bool, confidence: float | None, *, grouped: bool = False) -> None:
        stratum, promised = self._place(called, confidence, grouped)
        stratum.samples += 1
        stratum.confidence += promised

    def note_label(
        self,
        called: bool,
        confidence: float | None,
        hit: bool,
        sign: int = 1,
        *,
        grouped: bool = False,
    ) -> None:
        """A ``sign`` of -1 takes a label back."""
        stratum, promised = self._place(called, confidence, grouped)
        stratum.labels += sign
        stratum.labelled_confidence += sign * promised
        stratum.hits += sign * hit

    def accuracy(self) -> Estimate | None:
        """With its 95% interval, which has no width once every sample is labelled."""
        strata = self.called, self.uncalled, self.grouped
        if not (samples := sum(stratum.samples for stratum in strata)):
            return None
        right, variance = map(sum, zip(*(stratum.right() for stratum in strata), strict=True))
        share, margin = right / samples, Z95 * math.sqrt(variance) / samples
        return Estimate(share, max(share - margin, 0), min(share + margin, 1))

    def _place(
        self, called: bool, confidence: float | None, grouped: bool
    ) -> tuple[Stratum, float]:
        if grouped:
            return self.grouped, 0.0
        return self.called if called else self.uncalled, confidence or 0.0
