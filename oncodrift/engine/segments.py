"""Each source's profiles, cut into segments at its changes of protocol, with their corrections."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Values
from oncodrift.engine.memory import Row, codes_of
from oncodrift.engine.preprocessing import Source, latest_for
from oncodrift.profiles.frame import Frame
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.quality import STRUCTURED, Shares, main_patterns, structure, unit_profile
from oncodrift.profiles.sources import Correction, Labelled, match_source
from oncodrift.stats.running_moments import RunningMoments

RECENT = 48
REMEMBERED = 1000
LEAST_STRAYS, MOST_STRAYS = 4, 12
SETTLED, KNOWN_MIX = 20, 30
"""The labels from which a segment's correction, and its mix of subtypes, are relied on."""

KEPT_CLOSED = 50
"""Closed segments that no remembered profile needs are kept for late labels, up to this many."""


class Segment(Struct, kw_only=True, eq=False):
    """A source's profiles in one kind of units, from position ``start`` until it shifted."""

    number: int
    source: str
    units: str | None
    start: int
    profiles: RunningMoments
    correction: Correction
    seen: int = 0
    matched_at: int = 0
    closed: bool = False
    labelled: Labelled | None = None
    recent: list[tuple[int, Values]] = []
    shares: list[Shares] = []
    mix: Floats | None = None
    """The source's share of each class code, if its labels showed that before it shifted."""

    def add(self, position: int, scores: Values) -> None:
        self.seen += 1
        self.profiles.add(scores)
        self.recent.append((position, scores))
        del self.recent[:-RECENT]

    @property
    def stale(self) -> bool:
        """The correction is renewed when the profiles have grown by a fifth, or by 50."""
        return self.seen - self.matched_at >= min(max(self.matched_at // 5, 1), 50)


class Segments(Struct, kw_only=True, eq=False):
    """The ``anchor`` has the most labels. Its correction stays put, and others match it."""

    all: list[Segment] = []
    opened: int = 0
    anchor: int | None = None
    strays: dict[str, list[Values]] = {}
    """Each source's latest unbroken run of profiles that looked like noise."""

    def open_for(self, profile: Profile, position: int) -> Segment:
        segment = latest_for(profile, self.all)
        if segment is None:
            identity = Correction.identity(len(profile.values))
            segment = self._open(profile.source, profile.units, position, identity)
        segment.units = segment.units or profile.units
        return segment

    def at(self, profile: Profile, position: int) -> Segment | None:
        """The segment that an earlier profile belongs to."""
        return latest_for(profile, [segment for segment in self.all if segment.start <= position])

    def vouch_for(self, source: str, scores: Values) -> bool:
        """Whether apparent noise resembles the run before it, as a new platform's profiles do."""
        strays = self.strays.setdefault(source, [])
        alike = len(strays) >= LEAST_STRAYS and (
            structure(unit_profile(scores), main_patterns(strays)) > 2 * STRUCTURED
        )
        strays.append(scores)
        del strays[:-MOST_STRAYS]
        return alike

    def split(self, segment: Segment, start: int, rows: Sequence[Row]) -> Segment:
        """Move the recent profiles from ``start`` on, and their rows, to a segment of their own."""
        moved, segment.recent, segment.closed = segment.recent[start:], [], True
        fresh = self._open(segment.source, segment.units, moved[0][0], segment.correction)
        own = [row for row in rows if row.segment == segment.number]
        fresh.mix = np.bincount(codes_of(own)) / len(own) if len(own) >= KNOWN_MIX else segment.mix
        for position, scores in moved:
            segment.profiles.add(scores, remove=True)
            fresh.add(position, scores)
        for row in own:
            if row.position >= fresh.start:
                row.segment = fresh.number
        needed = {row.segment for row in rows} | {self.anchor}
        spare = [old for old in self.all if old.closed and old.number not in needed]
        self.all = [kept for kept in self.all if kept not in spare[:-KEPT_CLOSED]]
        return fresh

    def take_labels(self, rows: Sequence[Row], classes: int) -> None:
        groups = defaultdict(list)
        for row in rows:
            groups[row.segment].append(row)
        self.anchor = max(groups, key=lambda number: (len(groups[number]), number == self.anchor))
        for segment in self.all:
            segment.labelled = None
            if segment.number != self.anchor and (own := groups.get(segment.number)):
                mean = RunningMoments.of(len(own[0].scores), (row.scores for row in own)).mean
                segment.labelled = Labelled(mean, np.bincount(codes_of(own), minlength=classes))

    def match(self, segment: Segment, frame: Frame | None, *, ranks: bool) -> None:
        segment.matched_at = segment.seen
        if not ranks:
            segment.correction = Correction.z_scores(segment.profiles)
        elif segment.number == self.anchor:
            segment.correction = Correction(segment.correction.gain, segment.correction.offset)
        elif frame is not None:
            start = self._nearest(segment, frame)
            segment.correction = match_source(
                frame, start, segment.profiles, segment.labelled, segment.mix
            )
        if ranks:
            segment.profiles.fade(REMEMBERED)

    def corrections(self) -> dict[int, Correction]:
        return {segment.number: segment.correction for segment in self.all}

    def sources(self, *, labelled_only: bool) -> tuple[Source, ...]:
        return tuple(
            Source(s.source, s.units, s.correction, Shares.usual(s.shares))
            for s in self.all
            if not s.closed
            and (not labelled_only or _labels(s) >= SETTLED or s.number == self.anchor)
        )

    def _open(self, source: str, units: str | None, start: int, correction: Correction) -> Segment:
        self.opened += 1
        segment = Segment(
            number=self.opened, source=source, units=units, start=start,
            profiles=RunningMoments.of(len(correction.gain)), correction=correction,
        )  # fmt: skip
        self.all.append(segment)
        return segment

    def _nearest(self, segment: Segment, frame: Frame) -> Correction:
        """The best-fitting correction among those of the segments with more labels."""
        mean = segment.profiles.mean.astype(np.float32)
        settled = [
            other.correction
            for other in self.all
            if other.number == self.anchor or _labels(other) > max(_labels(segment), SETTLED)
        ]
        return min(
            settled, key=lambda c: frame.distance(c.apply(mean, frame.centre), ~np.isnan(mean))
        )


def _labels(segment: Segment) -> float:
    return segment.labelled.sizes.sum() if segment.labelled else 0
