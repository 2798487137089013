"""The part of the engine that labels change: memory, sources, knowledge base, trees and alarms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Values
from oncodrift.detectors.accuracy_drop import AccuracyWatch
from oncodrift.detectors.feature_drift import find_feature_drift
from oncodrift.detectors.mrmr import mrmr
from oncodrift.detectors.source_shift import find_source_shift
from oncodrift.engine import evidence
from oncodrift.engine.discovery import Discovery, Window
from oncodrift.engine.knowledge import SELF_NORMALISING, refit
from oncodrift.engine.memory import Memory, Row, codes_of, features_of
from oncodrift.engine.model import Voter
from oncodrift.engine.pool import Pool
from oncodrift.engine.preprocessing import Preprocessor
from oncodrift.engine.records import Event, EventKind
from oncodrift.engine.schedule import Schedule
from oncodrift.engine.segments import RECENT, Segment, Segments
from oncodrift.engine.settings import Settings
from oncodrift.ensemble.calibration import Calibrator
from oncodrift.profiles.centroids import Centroids

SHIFT_TEST_EVERY = 8
COMPARED_WINDOWS = 3
"""A window is tested against up to this many before it."""


class Learning(Struct, kw_only=True, eq=False):
    settings: Settings
    genes: tuple[str, ...]
    classes: list[str] = []
    position: int = 0
    reference: bool = False
    """A reference cohort is being learned. Its order means nothing, so it raises no alarm."""
    memory: Memory = field(default_factory=Memory)
    segments: Segments = field(default_factory=Segments)
    schedule: Schedule = field(default_factory=Schedule)
    reader: Preprocessor = field(default_factory=Preprocessor)
    knowledge: Voter | None = None
    discovery: Discovery = field(default_factory=Discovery)
    pool: Pool = field(default_factory=Pool)
    calibrator: Calibrator = field(default_factory=Calibrator)
    accuracy: AccuracyWatch = field(default_factory=AccuracyWatch)
    steady_since: int = 0
    """The order of the last label before the windows that may be compared."""
    alarm_until: int = 0
    events: list[Event] = []

    @property
    def window(self) -> int:
        return self.settings.window_after(self.discovery.closed_at)

    @property
    def during_alarm(self) -> bool:
        return self.position < self.alarm_until

    def report(self, kind: EventKind, facts: dict[str, Any]) -> None:
        self.events.append(Event(kind=kind, position=self.position, evidence=facts))
        if kind not in ("new_genes", "new_class"):
            self.alarm_until = self.position + self.window

    def features(self, rows: Sequence[Row]) -> Values:
        return features_of(rows, self.segments.corrections(), self.reader.fill(len(self.genes)))

    def follow(self, segment: Segment, *, adapt: bool) -> bool:
        """Take in a source's latest profile. Say whether the model needs renewing."""
        frame, ranks = self.reader.frame, not self.settings.as_published
        if frame and ranks and not self.reference and segment.seen % SHIFT_TEST_EVERY == 0:
            recent = [segment.correction.apply(s, frame.centre) for _, s in segment.recent]
            remainders = frame.split((np.array(recent) - frame.centre) / frame.spread)[1]
            if shift := find_source_shift(remainders, self._rng()):
                segment = self.segments.split(segment, shift.start, self.memory.rows)
                facts = evidence.source_shift(shift, segment.source, segment.start, self.genes)
                self.report("source_shift", facts)
                if adapt and any(row.segment == segment.number for row in self.memory.rows):
                    self.refit()
                self.segments.match(segment, frame, ranks=True)
                return True
        if not segment.stale:
            return False
        self.segments.match(segment, frame, ranks=ranks)
        return not ranks or segment.number != self.segments.anchor

    def learn(self, row: Row, features: Values, knowledge_hit: bool) -> bool:
        """Take in a labelled profile. Say whether the knowledge base was refitted."""
        settings = self.settings
        self.memory.add(row, settings.capacity)
        self.pool.learn(features, row.code, knowledge_hit, ageing=not settings.as_published)
        relaxed = self.reference or settings.kb not in ("ranball", *SELF_NORMALISING)
        due = self.schedule.count(row.code, row.segment, relaxed=relaxed)
        if row.order - self.discovery.closed_at >= self.window:
            due |= self._close_window()
        if due:
            self.refit()
        return due

    def watch_accuracy(self, hit: bool, *, adapt: bool) -> bool:
        """Say whether accuracy has dropped. Unless it may ``adapt``, the calls were not learned."""
        if self.reference or not (drop := self.accuracy.update(hit)):
            return False
        facts: dict[str, Any] = {"before": drop.before, "after": drop.after}
        facts |= {"size": drop.before - drop.after, "samples": drop.samples}
        rows = self.memory.rows[-drop.samples - COMPARED_WINDOWS * self.window :]
        if len(rows) > drop.samples and adapt:
            sides = rows[: -drop.samples], rows[-drop.samples :]
            before, after = (Centroids.fit(self.features(side), codes_of(side)) for side in sides)
            facts |= evidence.relevance_change(before, after, self.genes, self.classes)
            facts["since"] = min(row.position for row in sides[1])
        self.report("accuracy_drop", facts)
        self._note_change(drop.samples if adapt else 0)
        if adapt:
            self.refit()
        return True

    def refit(self) -> None:
        self.schedule.refitted()
        if not self.memory.rows:
            self.reader, self.knowledge = Preprocessor(ranks=self.reader.ranks), None
            return
        self.reader, self.knowledge = refit(
            self.memory, self.segments, self.reader.frame, self.settings, len(self.classes)
        )

    def _close_window(self) -> bool:
        """Select genes, start a tree if any is new, and say whether the features drifted."""
        settings, rows = self.settings, self.memory.since(self.discovery.closed_at)
        earlier = self.memory.since(self.steady_since)[: -len(rows)]
        earlier = earlier[-COMPARED_WINDOWS * self.window :]
        features, codes = self.features(earlier + rows), codes_of(earlier + rows)
        window, labels = features[len(earlier) :], codes[len(earlier) :]
        self.discovery.closed_at = self.memory.labels
        if len(set(labels.tolist())) < 2:
            return False  # With one class, no gene is more informative than another.
        genes = mrmr(window, labels, settings.window_genes, settings.criterion)
        names = {segment.number: segment.source for segment in self.segments.all}
        found = Window(self.position, genes, Centroids.fit(window, labels).relevance)
        if new := self.discovery.record(found, [names[row.segment] for row in rows]):
            chosen = [self.genes[gene] for gene in genes]
            self.report("new_genes", {"genes": [self.genes[g] for g in new], "selected": chosen})
            self.pool.start_member(window, labels, genes, self.position, settings)
            if not settings.as_published:
                self.pool.retire(self.position, settings.top_k, self.genes)
        if self.reference:
            return False
        if drift := find_feature_drift(features, codes, len(earlier), self._rng()):
            self.report("feature_drift", evidence.feature_drift(drift, self.genes, self.classes))
            self.steady_since = self.memory.labels
            # A drift that costs no accuracy is no reason to forget.
            drop = self.accuracy.likeliest_drop(2 * len(rows))
            noted = self.memory.outdated >= max(rows[0].order - 2 * self.window, 1)
            if drop and drop.clear and not noted:
                self._note_change(drop.samples)
        return drift is not None

    def _note_change(self, labels: int) -> None:
        """The relation of genes to subtypes changed this many learned labels ago."""
        self.schedule.restart(labels)
        self.calibrator = Calibrator(surplus=self.calibrator.surplus)
        if self.settings.forgetting:
            self.memory.outdated = max(self.memory.labels - labels, 0)
            for segment in self.segments.all if not self.settings.as_published else ():
                segment.profiles.fade(max(labels, 2 * RECENT))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.position])
