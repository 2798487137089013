"""Each source's profiles, cut into segments at its changes of protocol, with their corrections."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oncodrift.arrays import Floats, Values, padded
from oncodrift.detectors.source_shift import SourceShift, find_source_shift
from oncodrift.engine.memory import Row, codes_of
from oncodrift.engine.preprocessing import (
    LEAST_VOUCHING,
    MOST_MISMATCH,
    KnownSource,
    Preprocessor,
    platform_of,
)
from oncodrift.engine.status import LEAST_OF_CLASS
from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.quality import STRUCTURED, Shares, main_patterns, structure
from oncodrift.profiles.restoration import Restorer
from oncodrift.profiles.sources import Correction, LabelledMean, match_source
from oncodrift.stats.running_moments import RunningMoments

RECENT = 48
REMEMBERED = 1000
MISMATCH_PROFILES, CLOSE_MISMATCH = 24, 0.8
LEAST_STRAYS, MOST_STRAYS = 4, 12
SETTLED, KNOWN_MIX = 20, 30
"""The labels from which a segment's correction, and its mix of subtypes, are relied on."""

NEW_UNTIL = 24
"""Up to so many profiles, what a source's samples share may be a subtype and not an offset."""

KEPT_CLOSED = 50
"""Closed segments that no remembered profile needs are kept for late labels, up to this many."""


class Segment(Struct, kw_only=True, eq=False):
    """One platform's profiles from one source, from position ``start`` until they shifted."""

    number: int
    source: str
    units: str | None
    genes: int
    start: int
    profiles: RunningMoments
    correction: Correction
    seen: int = 0
    matched_at: int = 0
    tested_at: int = 0
    closed: bool = False
    mismatch: float = 0.0
    shifted: bool = False
    """It began with a shift of an earlier segment."""
    borrowed: Correction | None = None
    """Another segment's correction that it started from, while it is new and has no labels."""
    labelled: LabelledMean | None = None
    recent: list[tuple[int, Values]] = []
    shares: list[Shares] = []
    mix: Floats | None = None
    """The source's share of each class code, if its labels showed that before it shifted."""

    def add(self, position: int, scores: Values) -> None:
        self.seen += 1
        self.profiles.add(scores)
        self.recent.append((position, scores))
        del self.recent[:-RECENT]

    def withdraw(self, position: int, scores: Values) -> None:
        """Leave a profile out of the correction, and of the tests for a shift."""
        self.seen -= 1
        self.profiles.add(scores, remove=True)
        self.recent = [entry for entry in self.recent if entry[0] != position]

    @property
    def stale(self) -> bool:
        """The correction is renewed when the profiles have grown by a fifth, or by 50."""
        return self.seen - self.matched_at >= min(max(self.matched_at // 5, 1), 50)

    @property
    def labels(self) -> int:
        return int(self.labelled.sizes.sum()) if self.labelled else 0

    def as_source(self) -> KnownSource:
        return KnownSource(
            source=self.source,
            segment=self.number,
            units=self.units,
            genes=self.genes,
            profiles=self.seen,
            correction=self.correction,
            mismatch=self.mismatch,
            usual=Shares.usual(self.shares),
        )

    def note_mismatch(self, restorer: Restorer, start: Correction) -> None:
        """That of its typical profile before any offset, since an offset would hide another tissue.

        Labels say that the tissue is right. So, in a close case, does variation like the subtypes'.
        """
        self.mismatch = 0.0
        if self.labels >= LEAST_OF_CLASS or not self.recent:
            return
        recent = [scores for _, scores in self.recent[-MISMATCH_PROFILES:]]
        features = np.array([start.apply(scores, restorer.model.centre) for scores in recent])
        self.mismatch = median(
            restorer.mismatch(restorer.distance(own, measured)[1], measured)
            for own, measured in zip(features, ~np.isnan(recent), strict=True)
        )
        close = MOST_MISMATCH < self.mismatch < CLOSE_MISMATCH and len(recent) >= LEAST_VOUCHING
        if close and restorer.variation(features, self.profiles.measured) > 0.5:
            self.mismatch = MOST_MISMATCH

    def find_shift(self, model: FactorModel, rng: np.random.Generator) -> SourceShift | None:
        """A step in the recent profiles, once their subtypes are taken out."""
        measured = self.profiles.measured & model.known
        recent = np.array([self.correction.apply(s, model.centre) for _, s in self.recent])
        remainders = model.unmixer_on(measured).split(model.deviation(recent, measured))[1]
        return find_source_shift(remainders, rng)


class Segments(Struct, kw_only=True, eq=False):
    """The segments of all sources. The ``anchor`` has the most labels, and the others match it."""

    all: list[Segment] = []
    opened: int = 0
    anchor: int | None = None
    strays: dict[str, list[Values]] = {}
    """Each source's latest unbroken run of profiles that looked like noise."""

    def open_for(self, profile: Profile, position: int) -> Segment:
        segment = platform_of(profile, self.all)
        if segment is None:
            self.opened += 1
            segment = Segment(
                number=self.opened,
                source=profile.source,
                units=profile.units,
                genes=profile.measured_genes,
                start=position,
                profiles=RunningMoments.of(len(profile.values)),
                correction=Correction.identity(len(profile.values)),
            )
            self.all.append(segment)
        segment.units = segment.units or profile.units
        return segment

    def adopt(self, known: KnownSource, scores: Values) -> Segment:
        """Open the anchor for synthetic ``scores``, on the platform of a model's source."""
        self.opened = self.anchor = self.opened + 1
        segment = Segment(
            number=self.opened,
            source=known.source,
            units=known.units,
            genes=known.genes,
            start=0,
            profiles=RunningMoments.of(scores.shape[1], scores),
            correction=Correction(known.correction.gain, known.correction.offset),
            seen=len(scores),
            matched_at=len(scores),
            shares=[known.usual] * LEAST_OF_CLASS if known.usual else [],
        )
        self.all.append(segment)
        return segment

    def at(self, profile: Profile, position: int) -> Segment | None:
        """The segment that an earlier profile belongs to."""
        begun = [s for s in self.all if s.start <= position or not s.shifted]
        return platform_of(profile, begun)

    def is_new_platform(self, source: str, scores: Values) -> bool:
        """Whether apparent noise resembles the run before it, as a new platform's profiles do."""
        strays = self.strays.setdefault(source, [])
        enough = len(strays) >= LEAST_STRAYS
        alike = enough and structure(scores, main_patterns(strays)) > 2 * STRUCTURED
        strays.append(scores)
        del strays[:-MOST_STRAYS]
        return alike

    def split(self, segment: Segment, start: int, rows: Sequence[Row]) -> Segment:
        """Move the recent profiles from ``start`` on, and their rows, to a segment of their own."""
        moved, segment.recent, segment.closed = segment.recent[start:], [], True
        own = [row for row in rows if row.segment == segment.number]
        self.opened += 1
        fresh = Segment(
            number=self.opened,
            source=segment.source,
            units=segment.units,
            genes=segment.genes,
            start=moved[0][0],
            profiles=RunningMoments.of(len(segment.correction.gain)),
            correction=segment.correction,
            shifted=True,
            mix=np.bincount(codes_of(own)) / len(own) if len(own) >= KNOWN_MIX else segment.mix,
        )
        for position, scores in moved:
            segment.profiles.add(scores, remove=True)
            fresh.add(position, scores)
        for row in own:
            if row.position >= fresh.start:
                row.segment = fresh.number
        needed = {row.segment for row in rows} | {self.anchor}
        spare = [old for old in self.all if old.closed and old.number not in needed]
        self.all = [*(kept for kept in self.all if kept not in spare[:-KEPT_CLOSED]), fresh]
        return fresh

    def take_labels(self, rows: Sequence[Row], classes: int) -> list[Segment]:
        """Choose the anchor, and give the segments that have rows."""
        groups = defaultdict(list)
        for row in rows:
            groups[row.segment].append(row)
        self.anchor = max(
            groups, key=lambda number: (len(groups[number]), number == self.anchor), default=None
        )
        for segment in self.all:
            segment.labelled = None
            own = [row for row in groups.get(segment.number, ()) if row.doubt is None]
            if segment.number != self.anchor and own:
                mean = RunningMoments.of(len(own[0].scores), (row.scores for row in own)).mean
                segment.labelled = LabelledMean(mean, np.bincount(codes_of(own), minlength=classes))
        return [segment for segment in self.all if segment.number in groups]

    def match(self, segment: Segment, preprocessor: Preprocessor) -> None:
        """Renew a segment's correction. The anchor's stays put."""
        segment.matched_at = segment.seen
        if not segment.seen:  # A group has all its profiles.
            segment.correction = segment.borrowed or segment.correction
            return
        segment.borrowed = None
        if not preprocessor.normaliser.matches_sources:
            segment.correction = Correction.z_scores(segment.profiles)
            return
        if segment.number == self.anchor:
            segment.correction = Correction(segment.correction.gain, segment.correction.offset)
            segment.mismatch = 0.0
        elif preprocessor.model is not None:
            restorer = preprocessor.restorer
            settled = self._settled_before(segment)
            start = _nearest(segment, settled, restorer)
            if segment.seen < NEW_UNTIL and not (segment.shifted or segment.labels):
                segment.borrowed = start
            # A gene that only this source has would be matched to itself, again and again.
            shared = np.any([other.profiles.measured for other in settled], axis=0)
            matched = match_source(
                restorer.model, start, segment.profiles.on(shared), segment.labelled, segment.mix
            )
            segment.correction = replace(
                matched,
                gain=np.where(shared, matched.gain, segment.correction.gain),
                offset=np.where(shared, matched.offset, segment.correction.offset),
            )
            segment.note_mismatch(restorer, start)
        segment.profiles.fade(REMEMBERED)

    def corrections(self) -> dict[int, Correction]:
        return {segment.number: segment.correction for segment in self.all}

    def sources(self, *, labelled_only: bool) -> tuple[KnownSource, ...]:
        return tuple(
            s.as_source()
            for s in self.all
            if not s.closed
            and (not labelled_only or s.labels >= SETTLED or s.number == self.anchor)
        )

    def widen(self, added: int) -> None:
        self.strays = {}
        for segment in self.all:
            segment.profiles.widen(added)
            segment.correction = segment.correction.widened(added)
            segment.borrowed = segment.borrowed and segment.borrowed.widened(added)
            segment.recent = [(at, padded(scores, added, np.nan)) for at, scores in segment.recent]
            if labelled := segment.labelled:
                segment.labelled = replace(labelled, mean=padded(labelled.mean, added, np.nan))

    def _settled_before(self, segment: Segment) -> list[Segment]:
        """The segments that one is matched to: the anchor, and those with more labels."""
        least = max(segment.labels, SETTLED)
        return [other for other in self.all if other.number == self.anchor or other.labels > least]


def _nearest(segment: Segment, others: Sequence[Segment], restorer: Restorer) -> Correction:
    """The correction that fits a segment best, among those of the others."""
    model, profiles = restorer.model, segment.profiles
    mean, usable = profiles.mean.astype(np.float32), profiles.measured & model.known
    if not usable.any():
        return Correction.identity(len(mean))
    level = float(mean[usable].mean())
    variance = float((profiles.squares[usable] / profiles.count[usable]).mean()) - level**2
    starts = (
        other.as_source().correction_for(model, segment.genes, usable, level, variance)
        for other in others
    )
    return min(starts, key=lambda c: restorer.distance(c.apply(mean, model.centre), usable)[0])
