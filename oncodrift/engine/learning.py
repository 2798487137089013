"""The part of the engine that learns: memory, sources, knowledge base, trees and calibration."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from oncodrift.arrays import Floats, Values
from oncodrift.detectors.mrmr import mrmr
from oncodrift.engine import evidence
from oncodrift.engine.alarms import DriftWatch, Scope
from oncodrift.engine.discovery import Discovery, Window
from oncodrift.engine.grouping import Grouping
from oncodrift.engine.knowledge import Split, TrainingSet, folds_of, forward_splits, held_out_calls
from oncodrift.engine.memory import Memory, Row, codes_of, features_of
from oncodrift.engine.model import Assessment, Model, Voter
from oncodrift.engine.pool import Pool
from oncodrift.engine.preprocessing import KnownSource, Preprocessed, Preprocessor
from oncodrift.engine.records import Event, EventKind
from oncodrift.engine.schedule import GROWTH, RELAXED, Schedule
from oncodrift.engine.seeding import synthetic_profiles
from oncodrift.engine.segments import RECENT, Segment, Segments
from oncodrift.engine.settings import Settings
from oncodrift.engine.trust import HeldOutCall, TrackRecord
from oncodrift.ensemble.calibration import WRONG_SHARES
from oncodrift.groups.watch import GroupWatch
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.quality import telling_patterns
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.survival.model import RiskModel

SHIFT_TEST_EVERY = 8
LEAST_IN_REFERENCE = 10
"""The labels between two refits inside a reference, where no call is issued."""

REVIEW_GROWTH, REVIEWED_FROM, REVIEWED_UNTIL = 1.5, 25, 600
"""The first labels came before the model could doubt them. So they are judged again, by
cross-validation, each time that they have grown by half."""


class Learning(Struct, kw_only=True, eq=False):
    """All that profiles and labels have taught. A class's code is its place in ``classes``.

    Its methods that return a bool say whether the model is now out of date.
    """

    settings: Settings
    genes: tuple[str, ...] = ()
    classes: list[str] = []
    position: int = 0
    reference: bool = False
    """A reference cohort is being learned. Its order means nothing, so it raises no alarm."""
    memory: Memory = field(default_factory=Memory)
    segments: Segments = field(default_factory=Segments)
    schedule: Schedule = field(default_factory=Schedule)
    preprocessor: Preprocessor = field(default_factory=Preprocessor)
    knowledge: Voter | None = None
    discovery: Discovery = field(default_factory=Discovery)
    pool: Pool = field(default_factory=Pool)
    record: TrackRecord = field(default_factory=TrackRecord)
    reviewed_at: int = 0
    drift: DriftWatch = field(default_factory=DriftWatch)
    groups: GroupWatch = field(default_factory=GroupWatch)
    alarm_until: int = 0
    events: list[Event] = []

    @classmethod
    def start(cls, settings: Settings) -> "Learning":
        normaliser = settings.parts.normaliser
        restores = normaliser.matches_sources and not settings.reads_raw_values
        preprocessor = Preprocessor(normaliser=normaliser, restores=restores)
        return cls(settings=settings, preprocessor=preprocessor)

    def adopt(self, model: Model) -> None:
        """Go on from a pretrained model. It answers as it is until the first refit."""
        fitted = model.preprocessor.model
        assert fitted is not None
        self.widen(model.genes)
        known = max(model.sources, key=lambda s: (s.correction.uncertainty is None, s.profiles))
        features, codes = synthetic_profiles(
            fitted, self.settings.capacity // 2, self.settings.seed
        )
        scores = known.correction.undo(features)
        segment = self.segments.adopt(known, scores, model.sources).number
        self.memory.rows = [
            Row(order=0, position=0, segment=segment, code=code, scores=own)
            for own, code in zip(scores, codes.tolist(), strict=True)
        ]
        self.classes, self.knowledge = list(model.classes), model.knowledge_base
        self.preprocessor = replace(model.preprocessor, sources=())
        self.record = TrackRecord.inherited(
            model.calibration, model.usual_misfit, model.mixture_limit
        )
        self.schedule.note_fitted(codes.tolist())

    @property
    def window(self) -> int:
        return self.settings.window_after(self.discovery.closed_at)

    @property
    def during_alarm(self) -> bool:
        return self.position < self.alarm_until

    @property
    def grouping(self) -> Grouping | None:
        """None where no group can be told: with no model, or one that corrects no source."""
        if self.preprocessor.model is None or not self.preprocessor.restores:
            return None
        parts = self.groups, self.segments, self.preprocessor, self.classes, self.genes
        return Grouping(*parts, self.memory.rows, self.position, self.reference, self.events)

    def model(self, version: int, risk: RiskModel) -> Model:
        """What has been learned so far. It shares nothing that later learning changes."""
        settings, segments = self.settings, self.segments
        sources = segments.sources(labelled_only=settings.reads_raw_values)
        return Model(
            version=version,
            genes=self.genes,
            classes=tuple(self.classes),
            units=next((s.units for s in segments.all if s.number == segments.anchor), None),
            preprocessor=self.preprocessor.with_sources(sources),
            voters=self.pool.voters(self.knowledge, len(self.classes), settings),
            calibration=self.record.calibration(self._counts()),
            usual_misfit=self.record.usual_misfit(len(self.classes)),
            mixture_limit=self.record.mixture_limit(),
            groups=self.groups.signatures(),
            level=settings.level,
            absent=dict(settings.absent),
            risk=risk,
        )

    def take_events(self) -> list[Event]:
        events, self.events = self.events, []
        return events

    def code_of(self, name: str) -> int:
        if name not in self.classes:
            self.classes.append(name)
            self._report("new_class", {"label": name})
        return self.classes.index(name)

    @property
    def discovered(self) -> dict[int, int]:
        """The genes that any window selected, in order, with the positions of their discovery."""
        return {gene: found.position for gene, found in self.discovery.findings.items()}

    def widen(self, genes: Sequence[str]) -> None:
        """Append genes that no earlier profile had."""
        self.genes += tuple(genes)
        self.memory.widen(len(genes))
        self.segments.widen(len(genes))
        self.discovery.widen(len(genes))
        self.groups.widen(len(self.genes))
        self.preprocessor = self.preprocessor.widened(len(genes))
        if self.settings.panel:
            panel = np.unique(GeneIndex(self.genes).locate(self.settings.panel))
            if len(panel := panel[panel >= 0]) > len(self.discovery.given):
                self.discovery.given = panel.tolist()
                if self.settings.kb == "panel":
                    self.pool.start_panel_tree(panel, self.settings.seed)

    def observe(self, profile: Profile, assessment: Assessment, *, adapt: bool) -> bool:
        """Take in a profile, labelled or not, for what it tells of its source."""
        preprocessed, segments = assessment.preprocessed, self.segments
        if preprocessed.fault is None:
            segments.strays.pop(profile.source, None)
        elif assessment.cause != "noise" or not segments.is_new_platform(
            profile.source, preprocessed.scores
        ):
            return False
        if preprocessed.objection is None and assessment.call.confidence is not None:
            self.record.note_call(assessment.call.confidence)
        segment = self._join(profile, preprocessed, self.position)
        if assessment.call.group is None:
            segment.note_call(assessment.call.probabilities.values())
        grouping = self.grouping
        regrouped = grouping is not None and grouping.observe(profile, assessment, segment)
        if self._follow_shift(segment, adapt=adapt):
            return True
        if not segment.stale:
            return regrouped
        segments.match(segment, self.preprocessor)
        return regrouped or segment.number != segments.anchor or not self._matches_sources

    def source_at(self, profile: Profile, position: int) -> KnownSource | None:
        """The source of an earlier profile, if it has shifted since. The model has the others."""
        segment = self.segments.at(profile, position)
        return segment.as_source() if segment and segment.closed else None

    def learn(
        self, profile: Profile, position: int, code: int, assessment: Assessment, model: Model
    ) -> bool:
        """Take in a labelled profile, with what the latest ``model`` makes of it."""
        settings, preprocessed = self.settings, assessment.preprocessed
        segment = self.segments.at(profile, position)
        if segment is None:  # Its genes were not yet the engine's when it was called.
            segment = self._join(profile, preprocessed, position)
            self.segments.match(segment, self.preprocessor)
        raw = settings.reads_raw_values
        row = Row(
            order=self.memory.labels + 1,
            position=position,
            segment=segment.number,
            code=code,
            scores=preprocessed.scores,
            raw=profile.values if raw else None,
            covariates=dict(profile.covariates) if raw else {},
        )
        ballot = assessment.ballot
        if ballot is not None and len(model.classes) > 1 and not preprocessed.objection:
            others = model.sizes[code] if code < len(model.classes) else 0
            call = HeldOutCall(row, ballot, assessment.misfit, assessment.mixing)
            self.record.note_label(call, model.calibration, others)
        self.memory.add(row, settings.capacity)
        self.pool.note_source(profile.source)
        hit = assessment.knowledge_top == code
        self.pool.learn(preprocessed.features, row, hit, settings, tested=self._tests_trees)
        relaxed = self.reference or not settings.refits_knowledge
        least = LEAST_IN_REFERENCE if self.reference else 0
        due = self.schedule.count(code, segment.number, relaxed=relaxed, least=least)
        if row.order - self.discovery.closed_at >= self.window:
            due |= self._close_window()
        if due:
            self._review_if_due()
            self.refit()
        if due or not settings.refits_knowledge:
            return True
        renewing = row.order % settings.parts.vote.renewed_every == 0
        return renewing and (len(model.voters) > 1 or self.pool.has_a_say(settings))

    def regroup(self, profile: Profile, position: int, label: str, assessment: Assessment) -> bool:
        """Tell the watch for groups of a label."""
        grouping, doubtful = self.grouping, bool(self.doubted(position))
        return bool(grouping and grouping.learn(profile, assessment, position, label, doubtful))

    def watch_accuracy(self, hit: bool, *, adapt: bool) -> bool:
        """Take in whether an issued call was right. Unless it may ``adapt``, it was not learned."""
        alarm = None if self.reference else self.drift.test_call(hit, self._scope(), learned=adapt)
        if alarm is None:
            return False
        self._report("accuracy_drop", alarm.evidence)
        self._note_change(alarm.labels or 0)
        if adapt:
            self.refit()
        return True

    def correct(self, position: int, code: int | None) -> None:
        """Give a sample another class, or none. The next refit goes by it."""
        self.pool.correct(position, code)
        if row := self.memory.find(position):
            if code is None:
                self.memory.rows.remove(row)
            else:
                row.code, row.doubt, row.confirmed = code, None, True

    def confirm(self, position: int) -> bool:
        row = self.memory.find(position)
        doubted = row is not None and row.doubt is not None
        if row:
            row.doubt, row.confirmed = None, True
        return doubted

    def doubted(self, position: int | None = None) -> list[Row]:
        """The remembered rows whose labels are doubtful, or the one at a position if it is."""
        rows = self.memory.rows if position is None else [self.memory.find(position)]
        return [row for row in rows if row and row.doubt]

    def relearn(self, standing: Sequence[str]) -> None:
        """Start again from the memory as it now is, with only the ``standing`` classes.

        The calls that calibrated the model, and that doubted labels, may have come from a model
        that was taught wrongly. Calls by models that were taught rightly replace them.
        """
        kept = [name for name in self.classes if name in standing]
        if kept != self.classes:
            codes = {self.classes.index(name): code for code, name in enumerate(kept)}
            for row in self.memory.rows:
                row.code = codes[row.code]
            for segment in self.segments.all:
                segment.calls = []
            self.pool.recode(codes)
            self.classes, self.schedule = kept, self.schedule.without_classes()
            self.preprocessor = replace(self.preprocessor, model=None)
        for row in self.memory.rows:
            row.doubt = None
        self.drift.accuracy.clear()
        growth = GROWTH * RELAXED if self.settings.reads_raw_values else GROWTH
        self.reviewed_at = 0
        self._validate(forward_splits(self.memory.rows, growth))
        self.refit()

    def _validate(self, splits: Iterable[Split]) -> None:
        """Calibrate and judge the labels on held-out calls. A refit must follow."""
        memory = self.memory
        self.pool.clear_leads()
        if memory.rows and not self._training_set().changed:
            memory.before_drift = 0
        self.record = self._held_out(splits, misfits=True)
        self._review_if_due()

    def end_reference(self) -> None:
        if len(self.segments.all) > 1:
            self.refit()
        self._validate(folds_of(self.memory.rows))
        self.reference, self.drift.steady_since = False, 0
        self.refit()
        for segment in self.segments.all:
            segment.recent = segment.recent[-RECENT // 2 :]
        if grouping := self.grouping:
            grouping.search_inside()

    def refit(self) -> None:
        """Match the sources to the last factor model, then fit a new one and a knowledge base."""
        self.schedule.refitted()
        if not self.memory.rows:
            self.segments.take_labels([], 0)
            self.preprocessor = replace(self.preprocessor, model=None, patterns=None)
            self.knowledge, self.groups.groups = None, []
            return
        training, last = self._training_set(), self.preprocessor.model
        patterns = telling_patterns([row.scores for row in self.memory.rows])
        self.preprocessor = replace(
            self.preprocessor, model=training.factor_model(), patterns=patterns
        )
        same_classes = last is not None and np.array_equal(last.codes, training.moments.codes)
        learned = {row.segment for row in self.memory.rows}
        for segment in self.segments.all:
            if not same_classes or not (segment.closed or segment.number in learned):
                self.segments.match(segment, self.preprocessor)
        self.knowledge = training.knowledge_base(self.settings, projected=not self.reference)
        if self.groups.groups and (grouping := self.grouping):
            grouping.review()

    @property
    def _tests_trees(self) -> bool:
        """Beside a knowledge base a reference earns trees no vote, so they can learn it later."""
        return not (self.reference and self.settings.refits_knowledge)

    @property
    def _matches_sources(self) -> bool:
        return self.preprocessor.normaliser.matches_sources

    def _training_set(self) -> TrainingSet:
        for segment in self.segments.take_labels(self.memory.rows, len(self.classes)):
            self.segments.match(segment, self.preprocessor)
        return TrainingSet.of(
            self.memory.rows, self.segments.corrections(), self.memory.before_drift
        )

    def _features(self, rows: Sequence[Row]) -> Values:
        fill = self.preprocessor.fill(len(self.genes))
        return features_of(rows, self.segments.corrections(), fill)

    def _counts(self) -> Floats:
        counts = np.bincount(codes_of(self.memory.rows), minlength=len(self.classes))
        return counts.astype(np.float64) + 1

    def _held_out(self, splits: Iterable[Split], *, misfits: bool) -> TrackRecord:
        """The record of held-out calls since the last drift, which also judge the rows' labels."""
        if len(self.classes) < 2:
            return TrackRecord()
        drift, corrections = self.memory.before_drift, self.segments.corrections()
        calls = held_out_calls(
            splits, corrections, drift, self.settings, len(self.classes), misfits=misfits
        )
        return TrackRecord.of(sorted(calls, key=lambda call: call.row.order), self._counts())

    def _review_if_due(self) -> None:
        labels = self.memory.labels
        if self.settings.kb != "ranball" or self.reference or labels > REVIEWED_UNTIL:
            return
        if labels >= max(REVIEW_GROWTH * self.reviewed_at, REVIEWED_FROM):
            self.reviewed_at = labels
            self._held_out(folds_of(self.memory.rows), misfits=False)

    def _join(self, profile: Profile, preprocessed: Preprocessed, position: int) -> Segment:
        segment = self.segments.open_for(profile, position)
        segment.add(position, preprocessed.scores)
        segment.shares = [*segment.shares[-RECENT:], preprocessed.shares]
        return segment

    def _follow_shift(self, segment: Segment, *, adapt: bool) -> bool:
        model = self.preprocessor.model
        due = segment.seen // SHIFT_TEST_EVERY > segment.tested_at // SHIFT_TEST_EVERY
        segment.tested_at = segment.seen
        if self.reference or not self._matches_sources or not due:
            return False
        if model is None or not (shift := segment.find_shift(model, self._rng())):
            return False
        if (grouping := self.grouping) and grouping.doubts_shift(segment, shift.start):
            return True
        before, segment = segment, self.segments.split(segment, shift.start, self.memory.rows)
        if grouping:
            grouping.follow_split(before, segment)
        facts = evidence.source_shift(shift, segment.source, segment.start, self.genes)
        self._report("source_shift", facts)
        moved = [row for row in self.memory.rows if row.segment == segment.number]
        for row in moved:
            row.doubt = None
        if adapt and moved:
            self.refit()
        self.segments.match(segment, self.preprocessor)
        return True

    def _close_window(self) -> bool:
        """Select genes, start a tree if any is new, and say whether the features drifted."""
        settings, rows = self.settings, self.memory.since(self.discovery.closed_at)
        features, codes, scope = self._features(rows), codes_of(rows), self._scope()
        self.discovery.closed_at = self.memory.labels
        if len(set(codes.tolist())) < 2:
            return False  # With one class, no gene is more informative than another.
        genes = mrmr(features, codes, settings.window_genes, settings.criterion)
        names = {segment.number: segment.source for segment in self.segments.all}
        found = Window(self.position, genes, ClassMoments.fit(features, codes).relevance)
        if new := self.discovery.record(found, [names[row.segment] for row in rows]):
            chosen = [self.genes[gene] for gene in genes]
            self._report("new_genes", {"genes": [self.genes[g] for g in new], "selected": chosen})
            self.pool.start_member(features, rows, genes, self.position, settings)
            self.pool.retire(self.position, settings, self.genes, tested=self._tests_trees)
        alarm = None if self.reference else self.drift.test_window(rows, scope, self._rng())
        if alarm is None:
            return False
        self._report("feature_drift", alarm.evidence)
        if alarm.labels is not None:
            self._note_change(alarm.labels)
        return True

    def _note_change(self, labels: int) -> None:
        """The relation of genes to subtypes changed this many learned labels ago."""
        self.schedule.restart(labels)
        self.record = TrackRecord()
        since = self.memory.since(self.memory.labels - labels)
        if sum(row.doubt is not None for row in since) > WRONG_SHARES[-1] * len(since):
            for row in since:  # So many are no slips: it was the model that was wrong.
                row.doubt = None
        if self.settings.forgetting:
            self.memory.before_drift = max(self.memory.labels - labels, 0)
            for segment in self.segments.all if self._matches_sources else ():
                segment.profiles.fade(max(labels, 2 * RECENT))

    def _report(self, kind: EventKind, facts: dict[str, Any]) -> None:
        self.events.append(Event(kind=kind, position=self.position, evidence=facts))
        if kind not in ("new_genes", "new_class"):
            self.alarm_until = self.position + self.window

    def _scope(self) -> Scope:
        return Scope(
            memory=self.memory,
            window=self.window,
            features=self._features,
            genes=self.genes,
            classes=self.classes,
        )

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.position])
