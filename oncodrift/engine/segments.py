"""Each source's profiles, cut into segments at its changes of protocol, with their corrections."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import median

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oncodrift.arrays import Values, padded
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
from oncodrift.profiles.sources import MOST_CALLS, Correction, LabelledMean, match_source
from oncodrift.stats.running_moments import RunningMoments

RECENT = 48
REMEMBERED = 1000
MISMATCH_PROFILES = 24
LEAST_STRAYS, MOST_STRAYS = 4, 12
SETTLED = 20
"""The labels from which a segment's correction is relied on."""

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
    calls: list[float] = []
    """By class code, the sum of the probabilities that its source's profiles were given."""

    def add(self, position: int, scores: Values) -> None:
        self.seen += 1
        self.profiles.add(scores)
        self.recent.append((position, scores))
        del self.recent[:-RECENT]

    def note_call(self, chances: Iterable[float]) -> None:
        self.calls = [old + new for old, new in zip_longest(self.calls, chances, fillvalue=0.0)]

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

        Labels say that the tissue is right. So does co-expression like the model's, in part.
        """
        self.mismatch = 0.0
        if self.labels >= LEAST_OF_CLASS or not self.recent:
            return
        recent = np.array([scores for _, scores in self.recent])
        features, last = start.apply(recent, restorer.model.centre), slice(-MISMATCH_PROFILES, None)
        self.mismatch = median(
            restorer.mismatch(restorer.distance(own, measured)[1], measured)
            for own, measured in zip(features[last], ~np.isnan(recent[last]), strict=True)
        )
        if self.mismatch > MOST_MISMATCH and len(recent) >= LEAST_VOUCHING:
            self.mismatch *= 1 - restorer.coexpression(features, self.profiles.measured)

    def find_shift(self, model: FactorModel, rng: np.random.Generator) -> SourceShift | None:
        """A step in the recent profiles, once their subtypes are taken out."""
        measured = self.profiles.measured & model.known
        scale = measured.astype(np.float32) / model.spread
        deviate = Correction(
            self.correction.gain * scale, (self.correction.offset - model.centre) * scale
        )
        deviations = np.empty((len(self.recent), len(scale)), np.float32)
        none = np.zeros(len(scale), np.float32)
        for (_, scores), deviation in zip(self.recent, deviations, strict=True):
            deviate.apply(scores, none, deviation)
        remainders = model.unmixer_on(measured).split(deviations)[1]
        return find_source_shift(remainders, rng)


class Segments(Struct, kw_only=True, eq=False):
    """The segments of all sources. The ``anchor`` has the most labels, and the others match it."""

    all: list[Segment] = []
    opened: int = 0
    anchor: int | None = None
    inherited: tuple[KnownSource, ...] = ()
    """A pretrained model's other sources. Each stands until that source sends profiles."""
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

    def adopt(self, known: KnownSource, scores: Values, sources: Sequence[KnownSource]) -> Segment:
        """Open the anchor for synthetic ``scores``, on the platform of one of a model's sources."""
        # The classes may change, and an uncertainty along them would then not fit.
        self.inherited = tuple(
            replace(source, segment=-1, correction=replace(source.correction, uncertainty=None))
            for source in sources
            if source is not known
        )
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
            calls=[share * min(MOST_CALLS / sum(segment.calls), 1) for share in segment.calls],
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
            known = [other.as_source() for other in settled]
            known += [other for other in self.inherited if other.mismatch <= MOST_MISMATCH]
            start = _nearest(segment, known, restorer)
            if segment.seen < NEW_UNTIL and not (segment.shifted or segment.labels):
                segment.borrowed = start
            # A gene that only this source has would be matched to itself, again and again.
            shared = np.any([other.profiles.measured for other in settled], axis=0)
            matched = match_source(
                restorer.model, start, segment.profiles.on(shared), segment.labelled, segment.calls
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
        own = tuple(
            s.as_source()
            for s in self.all
            if not s.closed
            and (not labelled_only or s.labels >= SETTLED or s.number == self.anchor)
        )
        heard = {source.source for source in own}
        return own + tuple(source for source in self.inherited if source.source not in heard)

    def widen(self, added: int) -> None:
        self.strays = {}
        self.inherited = tuple(
            replace(source, correction=source.correction.widened(added))
            for source in self.inherited
        )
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


def _nearest(segment: Segment, others: Sequence[KnownSource], restorer: Restorer) -> Correction:
    """The correction that fits a segment best, among those of the others."""
    model, profiles = restorer.model, segment.profiles
    mean, usable = profiles.mean.astype(np.float32), profiles.measured & model.known
    if not usable.any():
        return Correction.identity(len(mean))
    level = float(mean[usable].mean())
    variance = float((profiles.squares[usable] / profiles.count[usable]).mean()) - level**2
    starts = (
        other.correction_for(segment.genes, restorer.on(usable), level, variance)
        for other in others
    )
    return min(starts, key=lambda c: restorer.distance(c.apply(mean, model.centre), usable)[0])
