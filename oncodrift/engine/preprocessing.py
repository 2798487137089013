"""Reading a raw profile: its corrected features, and whether it can be judged at all."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Ints, Mask, Values
from oncodrift.profiles.frame import Frame
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.quality import STRUCTURED, Shares, structure, unit_profile
from oncodrift.profiles.ranks import normal_scores
from oncodrift.profiles.sources import Correction

LEAST_COVERAGE = 0.5
LEAST_INFORMATIVE = 0.3
"""Of the weight that the frame gives to genes, the share that must have been measured."""

LEAST_DETECTED = 0.1
"""Of the measured genes. From a known source, a profile also needs half its usual share."""

MOST_DOUBT = 0.2

NOISE = "the profile follows no known pattern: it may be noise, or have its genes mixed up"
UNLIKE = "the profile is unlike those learned: it may be of a new subtype, platform or units"
UNSETTLED = "this source differs from those learned, and needs more labels"


class Origin(Protocol):
    @property
    def source(self) -> str: ...
    @property
    def units(self) -> str | None: ...


OriginT = TypeVar("OriginT", bound=Origin)


def latest_for(profile: Profile, origins: Sequence[OriginT]) -> OriginT | None:
    """Other units make another source. Units that cannot be told are no change."""
    for origin in reversed(origins):
        same_units = None in (origin.units, profile.units) or origin.units == profile.units
        if origin.source == profile.source and same_units:
            return origin
    return None


class Source(Struct, frozen=True, eq=False):
    source: str
    units: str | None
    correction: Correction
    usual: Shares | None


class Preprocessed(Struct, frozen=True, kw_only=True, eq=False):
    """A ``fault`` keeps a profile from being learned. That, or being ``foreign``, stops its call.

    ``distance`` is from the nearest blend of subtypes, as a multiple of the usual distance.
    """

    scores: Values
    measured: Mask
    features: Values
    coverage: float
    shares: Shares
    distance: float
    informed: float
    doubt: float
    fault: str | None
    foreign: str | None

    @property
    def unfit(self) -> str | None:
        return self.fault or self.foreign


class Preprocessor(Struct, frozen=True, kw_only=True, eq=False):
    """``places`` are the genes' usual ranks. ``furthest`` is a multiple of ``usual_distance``."""

    ranks: bool = True
    frame: Frame | None = None
    patterns: Values | None = None
    places: Ints | None = None
    usual_distance: float = 1.0
    furthest: float = 1.0
    sources: tuple[Source, ...] = ()

    def features(self, profile: Profile, correction: Correction) -> Values:
        """All that is needed of a profile that was judged before."""
        return correction.apply(self._scores(profile), self.fill(len(profile.values)))

    def fill(self, genes: int) -> Values:
        """The features that stand in for genes not measured."""
        return self.frame.centre if self.frame else np.zeros(genes, np.float32)

    def read(self, profile: Profile, correction: Correction | None = None) -> Preprocessed:
        """A source that the model has not met is read as the known source that fits best."""
        scores = self._scores(profile)
        measured, frame = ~np.isnan(scores), self.frame
        source, shares = latest_for(profile, self.sources), Shares.of(profile.values)
        sources = (source,) if source else self.sources
        choices = [correction] if correction else [known.correction for known in sources]
        fits = []
        for choice in choices or [Correction.identity(len(scores))]:
            features = choice.apply(scores, self.fill(len(scores)))
            fits.append((frame.distance(features, measured) if frame else 0.0, features, choice))
        distance, features, best = min(fits, key=lambda fit: fit[0])
        known = frame.known if frame else np.ones(len(scores), bool)
        coverage = float(np.count_nonzero(measured & known) / np.count_nonzero(known))
        informed = frame.informed_share(measured) if frame and coverage < 1 else 1.0

        fault = foreign = None
        usually_detected = source.usual.detected if source and source.usual else 0
        if not coverage or (frame and coverage < LEAST_COVERAGE):
            fault = f"only {coverage:.1%} of the model's genes were measured"
        elif shares.detected < max(LEAST_DETECTED, usually_detected / 2):
            fault = f"the library may have failed: {shares.detected:.0%} of genes were detected"
        elif not self._is_structured(scores, best):
            fault = NOISE
        elif informed < LEAST_INFORMATIVE:
            foreign = "most of the genes that tell the subtypes apart were not measured"
        elif distance > self.furthest * self.usual_distance or self._uncentred(shares, sources):
            foreign = UNLIKE
        elif best.doubt > MOST_DOUBT:
            foreign = UNSETTLED
        return Preprocessed(
            scores=scores, measured=measured, features=features, coverage=coverage, shares=shares,
            distance=distance / self.usual_distance, informed=informed, doubt=best.doubt,
            fault=fault, foreign=foreign,
        )  # fmt: skip

    def _scores(self, profile: Profile) -> Values:
        return normal_scores(profile.values, self.places) if self.ranks else profile.values

    def _uncentred(self, shares: Shares, sources: Sequence[Source]) -> bool:
        """Ranks cannot tell plain expression from z-scores of genes, but the values' signs can."""
        if self.frame is None or not sources:
            return False
        return all(
            source.usual is not None
            and abs(source.usual.positive - 0.5) < 0.15
            and abs(source.usual.positive - shares.positive) > 0.25
            and source.correction.undo(self.frame.centre).std() < 0.5
            for source in sources
        )

    def _is_structured(self, scores: Values, correction: Correction) -> bool:
        if self.frame is None or self.patterns is None:
            return True
        unit = unit_profile(scores)
        if structure(unit, self.patterns) > STRUCTURED:
            return True
        # A source that joined after the patterns were found has a mean profile of its own.
        return structure(unit, unit_profile(correction.undo(self.frame.centre))[None]) > STRUCTURED
