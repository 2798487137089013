"""The FDD-ES engine: call each profile, then learn from its label."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Values
from oncodrift.engine.knowledge import SELF_NORMALISING
from oncodrift.engine.learning import Learning
from oncodrift.engine.memory import Row
from oncodrift.engine.model import Assessment, Model
from oncodrift.engine.preprocessing import NOISE, Preprocessed, Preprocessor, latest_for
from oncodrift.engine.publishing import publish
from oncodrift.engine.records import Event, Record
from oncodrift.engine.segments import RECENT, Segment
from oncodrift.engine.settings import Settings
from oncodrift.ensemble.priors import Usage
from oncodrift.errors import InputError
from oncodrift.evaluation.progressive import Guesses, Validation
from oncodrift.phrases import some
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.labels import clean_label, label_key
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.sources import Correction
from oncodrift.survival.learner import Outcome, RiskLearner

MAX_CLASSES = 100
MAX_SOURCES = 100
REWEIGH_EVERY = 5


class Engine(Struct, kw_only=True, eq=False, dict=True):
    """The whole state of a stream. It is a function of the settings and of the calls made on it.

    One thread drives it. Any thread may read ``model`` and classify with what it gets.
    """

    learning: Learning
    latest: Model
    risk: RiskLearner
    validation: Validation = field(default_factory=Validation)
    pinned: Model | None = None
    frozen: bool = False
    sources: dict[str, int] = {}
    """The position at which each source first appeared."""
    label_counts: dict[str, int] = {}
    usage: dict[str, Usage] = {}
    last_label: str | None = None

    @classmethod
    def start(cls, genes: Sequence[str], settings: Settings) -> Self:
        reader = Preprocessor(ranks=not settings.as_published)
        learning = Learning(settings=settings, genes=tuple(genes), reader=reader)
        if settings.panel:
            panel = np.unique(GeneIndex(genes).locate(settings.panel))
            if not len(panel := panel[panel >= 0]):
                raise InputError(
                    f"no gene of the panel ({some(settings.panel)}) is among the profiles' genes "
                    f"({some(genes)})"
                )
            learning.discovery.given = panel.tolist()
            if settings.kb == "panel":
                learning.pool.start_panel_tree(panel, settings.seed)
        model = Model(genes=learning.genes, reader=reader, level=settings.level)
        return cls(learning=learning, latest=model, risk=RiskLearner(settings=settings.risk))

    @property
    def model(self) -> Model:
        """The model that makes the calls."""
        return self.pinned or self.latest

    @property
    def settings(self) -> Settings:
        return self.learning.settings

    @property
    def genes(self) -> tuple[str, ...]:
        return self.learning.genes

    @property
    def classes(self) -> list[str]:
        return list(self.learning.classes)

    @property
    def position(self) -> int:
        """How many samples have been called."""
        return self.learning.position

    @property
    def in_reference(self) -> bool:
        """Whether a reference cohort is being learned."""
        return self.learning.reference

    @cached_property
    def _just_called(self) -> tuple[Profile, Model, tuple[Preprocessed, Assessment]] | None:
        """Set by each call. As a field it would be stored."""
        return None

    def check_source(self, source: str) -> None:
        if source not in self.sources and len(self.sources) >= MAX_SOURCES:
            raise InputError(f"the source {source!r} is past the limit of {MAX_SOURCES} sources")

    def check_label(self, label: str | None) -> str | None:
        """The class that a label means, as first spelled, or None for unlabelled."""
        key, allowed, known = label_key(label), self.settings.classes, self.learning.classes
        for name in (*known, *allowed) if key else ():
            if label_key(name) == key:
                return name
        if key and allowed:
            raise InputError(f"the label {label!r} is not one of the classes: {', '.join(allowed)}")
        if key and len(known) >= MAX_CLASSES:
            raise InputError(f"the label {label!r} is past the limit of {MAX_CLASSES} classes")
        return clean_label(label)

    def call(self, profile: Profile) -> Record:
        """Call a profile from what came before it. Then let it tell about its source."""
        self.check_source(profile.source)
        learning, model = self.learning, self.model
        learning.position += 1
        self.sources.setdefault(profile.source, learning.position)
        reading = model.preprocess(profile)
        verdict = model.assess(profile, reading)
        alone = verdict.knowledge_top
        guesses = Guesses(
            majority_class=max(self.label_counts, key=self.label_counts.__getitem__, default=None),
            previous_label=self.last_label,
            knowledge_base=None if alone is None else model.classes[alone],
            during_alarm=learning.during_alarm,
        )
        if not learning.reference:
            self.validation.note_call(verdict.call.status, verdict.call.confidence)
            self.validation.trace(learning.position, learning.during_alarm)
        self._just_called = profile, model, (reading, verdict)
        usable = self._follow_source(profile, reading)
        return Record(
            position=learning.position, call=verdict.call, usable=usable, guesses=guesses,
            risk=verdict.risk, reference=learning.reference,
            distance=reading.distance if model.reader.frame and not reading.fault else None,
        )  # fmt: skip

    def learn(self, profile: Profile, record: Record, label: str) -> None:
        """Score the call in ``record`` against its first label, then learn from it."""
        if (name := self.check_label(label)) is None:
            return
        learning, code = self.learning, self._code(name)
        if profile.source not in self.usage:
            learning.pool.note_source(profile.source)
        if not record.reference:
            self.validation.add(record.scored(profile.source, name))
        self.label_counts[name] = self.label_counts.get(name, 0) + 1
        self.last_label = name
        segment = learning.segments.at(profile, record.position)
        if not record.usable or segment is None:
            return
        if not self.frozen:
            self._learn(profile, record, segment, code)
        if record.call.status == "called":
            learning.calibrator.note_called(record.call.top == name, self.settings.level)
        top = record.call.top
        if top is not None and learning.watch_accuracy(top == name, adapt=not self.frozen):
            self._publish()

    def relabel(self, profile: Profile, record: Record, old: str, new: str | None) -> None:
        """Correct or withdraw a label, in the metrics now and in the next refit."""
        was, name = self.check_label(old) or old, self.check_label(new)
        if not record.reference:
            right = record.scored(profile.source, name) if name else None
            self.validation.correct(record.scored(profile.source, was), right)
        self.label_counts[was] -= 1
        row = self.learning.memory.find(record.position)
        if name:
            code = self._code(name)
            self.label_counts[name] = self.label_counts.get(name, 0) + 1
            if row:
                usage = self.usage[profile.source].with_label(row.code, -1)
                self.usage[profile.source], row.code = usage.with_label(code), code
        elif row:
            self.learning.memory.rows.remove(row)

    def follow_up(self, profile: Profile, record: Record, time: float, event: bool) -> None:
        """Learn a sample's outcome, in months. A later one replaces it."""
        segment = self.learning.segments.at(profile, record.position)
        if not record.usable or segment is None:
            return
        outcome = Outcome(
            key=record.position, features=self._features(profile, segment), time=time,
            event=event, given=record.risk, patient_id=profile.patient_id, source=profile.source,
            covariates=dict(profile.covariates), subtype=record.call.top, date=profile.date,
        )  # fmt: skip
        before = self.risk.model
        self.risk.learn(outcome)
        if self.risk.model is not before:
            self._publish()

    def configure(self, settings: Settings) -> None:
        """Go on under other settings. The preset, knowledge base and panel must stay the same."""
        self.learning.settings = settings
        self._publish()

    def begin_reference(self) -> None:
        """What follows is a reference cohort: refit seldom, and raise no alarm."""
        self.learning.reference = True

    def end_reference(self) -> None:
        """Fit on all of it. Its calls served to calibrate, and stay out of the stream's score."""
        learning = self.learning
        for _ in range(1 if len(learning.segments.all) == 1 else 2):
            learning.refit()
        self.risk.refit()
        learning.reference, learning.steady_since = False, 0
        for segment in learning.segments.all:
            segment.recent = segment.recent[-RECENT // 2 :]
        for member in learning.pool.members:
            member.lead = 0.0  # It was won against a knowledge base that was seldom refitted.
        self._publish()

    def take_events(self) -> list[Event]:
        events, self.learning.events = self.learning.events, []
        return events

    def _code(self, name: str) -> int:
        if name not in self.learning.classes:
            self.learning.classes.append(name)
            self.learning.report("new_class", {"label": name})
        return self.learning.classes.index(name)

    def _follow_source(self, profile: Profile, reading: Preprocessed) -> bool:
        """Say whether the profile is fit to learn from."""
        segments = self.learning.segments
        if reading.fault is None:
            segments.strays.pop(profile.source, None)
        elif reading.fault != NOISE or not segments.vouch_for(profile.source, reading.scores):
            return False
        segment = segments.open_for(profile, self.learning.position)
        segment.add(self.learning.position, reading.scores)
        segment.shares = [*segment.shares[-RECENT:], reading.shares]
        if self.learning.follow(segment, adapt=not self.frozen):
            self._publish()
        return True

    def _correction(self, profile: Profile, segment: Segment) -> Correction:
        """The one that the latest model has for an earlier profile, or else its segment's."""
        served = None if segment.closed else latest_for(profile, self.latest.sources)
        return (served or segment).correction

    def _fresh(self, profile: Profile) -> tuple[Preprocessed, Assessment] | None:
        """What the latest model made of a profile, if it has only just called it."""
        last = self._just_called
        return last[2] if last and last[0] is profile and last[1] is self.latest else None

    def _features(self, profile: Profile, segment: Segment) -> Values:
        if fresh := self._fresh(profile):
            return fresh[0].features
        return self.latest.reader.features(profile, self._correction(profile, segment))

    def _judge_again(self, profile: Profile, segment: Segment) -> tuple[Preprocessed, Assessment]:
        reading = self.latest.reader.read(profile, self._correction(profile, segment))
        return reading, self.latest.assess(profile, reading)

    def _learn(self, profile: Profile, record: Record, segment: Segment, code: int) -> None:
        learning = self.learning
        reading, verdict = self._fresh(profile) or self._judge_again(profile, segment)
        if verdict.vote is not None and len(verdict.vote) > 1:
            confidence = verdict.call.confidence or 0.0
            learning.calibrator.learn(verdict.vote, verdict.fit, confidence, code)
        usage = self.usage.get(profile.source, Usage())
        self.usage[profile.source] = usage.with_label(code, vote=verdict.vote)
        raw = self.settings.kb in SELF_NORMALISING
        row = Row(
            order=learning.memory.labels + 1, position=record.position, segment=segment.number,
            code=code, scores=reading.scores, raw=profile.values if raw else None,
            covariates=dict(profile.covariates) if raw else {},
        )  # fmt: skip
        refitted = learning.learn(row, reading.features, verdict.knowledge_top == code)
        if learning.discovery.closed_at == row.order:
            self.risk.set_panel(learning.discovery.discovered)
        trees_lead = self.settings.as_published or self.settings.kb in ("panel", "none")
        if refitted or trees_lead or (row.order % REWEIGH_EVERY == 0 and self._trees_vote()):
            self._publish()

    def _trees_vote(self) -> bool:
        """Whether a tree has a say in the latest model, or would have in a new one."""
        return len(self.latest.voters) > 1 or self.learning.pool.has_a_say(self.settings)

    def _publish(self) -> None:
        if not self.frozen:
            version = self.latest.version + 1
            self.latest = publish(version, self.learning, self.usage, self.risk.model)
