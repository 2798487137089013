"""The FDD-ES engine: call each profile, then learn from its label."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from oncodrift.engine.learning import Learning
from oncodrift.engine.model import Assessment, Model
from oncodrift.engine.preprocessing import Preprocessed
from oncodrift.engine.records import DoubtfulLabel, Event, Record
from oncodrift.engine.settings import Settings
from oncodrift.errors import InputError
from oncodrift.evaluation.progressive import Guesses, Validation
from oncodrift.groups.members import GroupSummary
from oncodrift.monitoring.monitor import Monitor
from oncodrift.monitoring.verdict import Verdict, verdict_of
from oncodrift.phrases import some
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.labels import class_key, label_key
from oncodrift.profiles.profile import Profile
from oncodrift.survival.learner import Outcome, RiskLearner

MAX_CLASSES = 100
MAX_SOURCES = 100


class Engine(Struct, kw_only=True, eq=False, dict=True):
    """The whole state of a stream. It is a function of the settings and of the calls made on it.

    One thread drives it. Any thread may read ``model`` and classify with what it gets.

    Examples
    --------
    >>> from oncodrift.engine.settings import make_settings
    >>> from oncodrift.profiles.synthetic import simulate
    >>> cohort = simulate(samples=40, genes=200, classes=2).cohort
    >>> engine = Engine.start(cohort.genes, make_settings({}))
    >>> for values, sample in zip(cohort.values, cohort.samples):
    ...     record = engine.call(profile := Profile(values))
    ...     engine.learn(profile, record, sample.label)
    >>> engine
    <Engine: 40 samples, 40 labels, 2 classes, 200 genes>
    """

    learning: Learning
    latest: Model
    risk: RiskLearner
    validation: Validation = field(default_factory=Validation)
    monitor: Monitor = field(default_factory=Monitor)
    pinned: Model | None = None
    last_good: Model | None = None
    """The model that serves while the gate holds the latest back."""
    frozen: bool = False
    outdated: bool = False
    """Labels were corrected, and :meth:`relearn` has not been called since."""
    samples: int = 0
    sources: dict[str, int] = {}
    """The position at which each source first appeared."""
    label_counts: dict[str, int] = {}
    """The labels that stand, by class."""
    inherited: list[str] = []
    """The classes of the pretrained model that the stream started from."""
    last_label: str | None = None
    events: list[Event] = []

    @classmethod
    def start(cls, genes: Sequence[str], settings: Settings) -> Self:
        """An engine that has learned nothing.

        Parameters
        ----------
        genes
            The gene of each of a profile's values. :meth:`widen` adds more.
        settings
            From ``make_settings``.
        """
        if not isinstance(settings, Settings):
            raise InputError("the settings must come from make_settings")
        listed = isinstance(genes, Collection) and not isinstance(genes, str)
        if not listed or not all(isinstance(gene, str) for gene in genes):
            raise InputError("the genes must be a list of names")
        if len(genes) and settings.panel and GeneIndex(genes).locate(settings.panel).max() < 0:
            raise InputError(
                f"no gene of the panel ({some(settings.panel)}) is among the profiles' genes "
                f"({some(genes)})"
            )
        learning, risk = Learning.start(settings), RiskLearner(settings=settings.risk)
        learning.widen(genes)
        return cls(learning=learning, latest=learning.model(0, risk.model), risk=risk)

    @classmethod
    def start_from(cls, model: Model, settings: Settings) -> Self:
        """An engine that goes on from a pretrained model, which need hold no patient's profile.

        Synthetic profiles, drawn from the model's class-level figures, stand in for its patients
        when it is refitted. The risk model starts afresh.

        Parameters
        ----------
        model
            One with the default preset and knowledge base.
        settings
            From ``make_settings``, likewise with those defaults.
        """
        engine = cls.start((), settings)
        if not isinstance(model, Model) or not model.knowledge_base or not model.sources:
            raise InputError("a stream can start only from a model that has learned something")
        if not model.preprocessor.restores or (settings.preset, settings.kb) != (
            "default",
            "ranball",
        ):
            raise InputError("only the default preset, with ranball, can start from a model")
        engine.learning.adopt(model)
        engine.risk.widen(len(engine.genes))
        engine.inherited = [name for name, n in zip(model.classes, model.sizes, strict=True) if n]
        engine.monitor.note_reference(0)
        engine.latest = replace(model.under(settings), version=1)
        return engine

    def __repr__(self) -> str:
        return (
            f"<Engine: {self.samples:,} samples, {sum(self.label_counts.values()):,} labels, "
            f"{len(self.classes)} classes, {len(self.genes):,} genes>"
        )

    @property
    def model(self) -> Model:
        """The model that makes the calls."""
        return self.pinned or self.last_good or self.latest

    @property
    def settings(self) -> Settings:
        return self.learning.settings

    @property
    def genes(self) -> tuple[str, ...]:
        return self.learning.genes

    @property
    def classes(self) -> list[str]:
        """Those that were inherited or have a label that stands, in the order of their coming."""
        standing = {*self.inherited, *self.label_counts}
        return [name for name in self.learning.classes if name in standing]

    @property
    def position(self) -> int:
        """The latest sample's place in the stream."""
        return self.learning.position

    @property
    def in_reference(self) -> bool:
        """Whether a reference cohort is being learned."""
        return self.learning.reference

    def verdict(self) -> Verdict:
        """The health of the stream."""
        return verdict_of(self.monitor, len(self.classes), frozen=self.frozen)

    def discoveries(self) -> dict[str, int]:
        """Each gene that a window selected, with the position at which that first happened."""
        return {self.genes[gene]: at for gene, at in self.learning.discovered.items()}

    def groups(self) -> list[GroupSummary]:
        """The unnamed groups that wait to be named or dismissed."""
        return [group.summary(self.genes) for group in self.learning.groups.open]

    def check_source(self, source: str) -> None:
        if source not in self.sources and len(self.sources) >= MAX_SOURCES:
            raise InputError(f"the source {source!r} is past the limit of {MAX_SOURCES} sources")

    def check_label(self, label: str | None) -> str | None:
        """The class that a label means, as first spelled, or None for unlabelled."""
        allowed = self.settings.classes
        if label is None or not (key := label_key(label, allowed)):
            return None
        if allowed and key not in map(class_key, allowed):
            raise InputError(f"the label {label!r} is not one of the classes: {', '.join(allowed)}")
        name = self._class_named(label)
        if name not in self.label_counts and len(self.label_counts) >= MAX_CLASSES:
            raise InputError(f"the label {label!r} is past the limit of {MAX_CLASSES} classes")
        return name

    def widen(self, genes: Iterable[str]) -> None:
        """Append those of the genes that the engine lacks. Profiles must then have them too."""
        known = set(self.genes)
        added = [gene for gene in dict.fromkeys(genes) if gene not in known]
        if added and not (self.frozen and known):
            self.learning.widen(added)
            self.risk.widen(len(self.genes))
            self.latest = self.learning.model(self.latest.version + bool(known), self.risk.model)

    def call(
        self, profile: Profile, position: int | None = None, *, repeated: bool = False
    ) -> Record:
        """Call a profile from what came before it. Then let it tell about its source.

        Parameters
        ----------
        profile
            With a value for each of ``genes``.
        position
            Its place in the stream, if that is not the next: an erased sample leaves a gap.
        repeated
            Whether it is a duplicate of an earlier profile, and so tells nothing new.
        """
        self._check(profile)
        learning, model = self.learning, self.model
        learning.position = position = position or learning.position + 1
        self.samples += 1
        self.sources.setdefault(profile.source, position)
        issued = model.assess(profile)
        latest = issued if model is self.latest else self.latest.assess(profile)
        self._just_called = profile, self.latest, latest
        call, alone, preprocessed = issued.call, issued.knowledge_top, issued.preprocessed
        record = Record(
            position=position,
            call=call,
            cause=issued.cause,
            reference=learning.reference,
            guesses=Guesses(
                majority_class=max(
                    self.label_counts, key=self.label_counts.__getitem__, default=None
                ),
                previous_label=self.last_label,
                knowledge_base=None if alone is None else model.classes[alone],
                during_alarm=learning.during_alarm,
            ),
            risk=issued.risk,
            distance=preprocessed.distance if model.voters and not preprocessed.fault else None,
        )
        if not learning.reference:
            self.validation.note_call(call.status, call.confidence, grouped=record.grouped)
            self.validation.trace(position, learning.during_alarm)
            self.monitor.note_call(
                position,
                profile.source,
                status=call.status,
                cause=record.cause,
                reason=call.reason,
                confidence=call.confidence,
                coverage=call.coverage,
                usable=record.usable,
            )
        if repeated:
            return record
        renew, risk = learning.observe(profile, latest, adapt=not self.frozen), self.risk.model
        if latest.preprocessed.objection is None:
            self.risk.note_profile(latest.preprocessed.for_risk)
        self._finish(renew=renew or self.risk.model is not risk)
        return record

    def learn(self, profile: Profile, record: Record, label: str) -> None:
        """Score the call in ``record`` against its first label, then learn from it.

        Parameters
        ----------
        profile
            What :meth:`call` took.
        record
            What it gave.
        label
            The sample's class. :meth:`check_label` says whether the settings allow it.
        """
        self._check(profile, record)
        if not isinstance(label, str) or not label.strip():
            raise InputError(f"a label must be text that is not empty, not {label!r}")
        learning, call, name = self.learning, record.call, self._class_named(label)
        code = learning.code_of(name)
        self.label_counts[name] = self.label_counts.get(name, 0) + 1
        self.last_label = name
        assessment = self._assess_again(profile, record)
        usable, renew, risk = assessment.preprocessed.fault is None, False, self.risk.model
        if not record.reference:
            self.validation.add(record.scored(profile.source, name))
            self.monitor.note_label(
                record.position,
                profile.source,
                name,
                top=call.top,
                status=call.status,
                usable=usable,
                frozen=self.frozen,
            )
        # The miss of a sample that is known to fit no subtype is no sign of a drift.
        expected_miss = learning.groups.is_member(record.position)
        if usable and not self.frozen:
            renew = learning.learn(profile, record.position, code, assessment, self.latest)
            if (panel := list(learning.discovered)) != self.risk.panel:
                self.risk.set_panel(panel)
        if usable:
            renew |= learning.regroup(profile, record.position, name, assessment)
        if usable and call.top is not None and not expected_miss:
            renew |= learning.watch_accuracy(call.top == name, adapt=not self.frozen)
        self._finish(renew=renew or self.risk.model is not risk)

    def relabel(
        self, profile: Profile, record: Record, old: str, new: str | None, *, relearn: bool = True
    ) -> None:
        """Correct or withdraw a label, in the metrics and in the model.

        Parameters
        ----------
        profile
            What :meth:`call` took.
        record
            What it gave.
        old
            The label that stood.
        new
            The one that replaces it. None withdraws it.
        relearn
            To correct many labels, pass False and call :meth:`relearn` after the last.
        """
        self._check(profile, record)
        if not isinstance(old, str) or not isinstance(new, str | None):
            raise InputError(f"labels must be text, not {old!r} and {new!r}")
        was, name = self._class_named(old), self._class_named(new) if new else None
        if was not in self.label_counts:
            raise InputError(f"no sample has the label {old!r}, so it cannot be corrected")
        if not record.reference:
            right = record.scored(profile.source, name) if name else None
            self.validation.correct(record.scored(profile.source, was), right)
            self.monitor.note_correction(record.position, profile.source, name)
        self.learning.correct(record.position, self.learning.code_of(name) if name else None)
        if name:
            self.label_counts[name] = self.label_counts.get(name, 0) + 1
        self.label_counts[was] -= 1
        if not self.label_counts[was]:
            del self.label_counts[was]
            self.last_label = name if self.last_label == was else self.last_label
        self.learning.groups.drop_catch_all(record.position)
        if name and not (assessment := self._assess_again(profile, record)).preprocessed.fault:
            self.learning.regroup(profile, record.position, name, assessment)
        self.outdated = True
        self._finish(renew=False)
        if relearn:
            self.relearn()

    def relearn(self) -> None:
        """Fit and calibrate anew, as if the corrected labels had been right all along.

        A frozen model stays as it is, and ``outdated``.
        """
        if not self.frozen:
            self.learning.relearn(self.classes)
            self.outdated = False
            self._finish(renew=True)

    def is_doubtful(self, record: Record) -> bool:
        """Whether the sample's label is so unlikely that it counts for little."""
        if not isinstance(record, Record):
            raise InputError(f"expected the Record of a call, not {type(record).__name__}")
        return bool(self.learning.doubted(record.position))

    def doubtful_labels(self) -> list[DoubtfulLabel]:
        """Those of the training memory, the least likely first."""
        classes = self.learning.classes
        found = [
            DoubtfulLabel(row.position, classes[row.code], classes[doubt.top], doubt.probability)
            for row in self.learning.doubted()
            if (doubt := row.doubt)
        ]
        return sorted(found, key=lambda label: label.probability)

    def confirm(self, profile: Profile, record: Record) -> None:
        """Give a doubtful label its full weight, from the next :meth:`relearn` or refit."""
        self._check(profile, record)
        self.outdated |= self.learning.confirm(record.position)

    def close_group(self, positions: Sequence[int], name: str | None = None) -> None:
        """Dismiss a group, or name it: its members' labels and :meth:`relearn` must then follow.

        Parameters
        ----------
        positions
            Those of one of :meth:`groups`. A group is known by most of its members.
        name
            With None, later samples like its members are called as usual, and make no group.
        """
        if grouping := self.learning.grouping:
            grouping.close(positions, name)
        self.outdated |= name is not None
        self._finish(renew=True)

    def follow_up(self, profile: Profile, record: Record, time: float, event: bool) -> None:
        """Learn a sample's outcome. A later one replaces it.

        Parameters
        ----------
        profile
            What :meth:`call` took.
        record
            What it gave.
        time
            The months of follow-up.
        event
            Whether they ended in the event.
        """
        self._check(profile, record)
        if not isinstance(time, Real):
            raise InputError(f"the time must be a number of months, not {time!r}")
        if not np.isscalar(event) or event not in (True, False):
            raise InputError(f"the event must be True or False, not {event!r}")
        preprocessed = self._preprocess_again(profile, record)
        if preprocessed.fault:
            return
        outcome = Outcome(
            key=record.position,
            profile=preprocessed.for_risk,
            time=time,
            event=event,
            given=record.risk,
            patient_id=profile.patient_id,
            covariates=dict(profile.covariates),
            subtype=record.call.top,
            date=profile.date,
        )
        risk = self.risk.model
        self.risk.learn(outcome)
        self._finish(renew=self.risk.model is not risk)

    def configure(self, settings: Settings) -> None:
        """Go on under other settings. The preset, knowledge base and panel must stay the same."""
        self.learning.settings = settings
        self.pin(self.pinned)
        self.last_good = self.last_good and self.last_good.under(settings)
        if self.frozen:
            self.latest = replace(self.latest.under(settings), version=self.latest.version + 1)
        self._finish(renew=True)

    def pin(self, model: Model | None) -> None:
        """Make the calls with an earlier model, under the present settings. None ends that."""
        self.pinned = model and model.under(self.settings)

    def begin_reference(self) -> None:
        """What follows is a reference cohort: refit seldom, and raise no alarm."""
        self.learning.reference = self.risk.reference = True

    def end_reference(self) -> None:
        """Fit on all of it, and calibrate by cross-validation. None of it is scored."""
        self.learning.end_reference()
        self.risk.reference = False
        self.risk.refit()
        self.monitor.note_reference(self.position)
        self._finish(renew=True)

    def take_events(self) -> list[Event]:
        """The events since this was last asked."""
        events, self.events = self.events, []
        return events

    @cached_property
    def _just_called(self) -> tuple[Profile, Model, Assessment] | None:
        """Set by each call. As a field it would be stored."""
        return None

    def _check(self, profile: Profile, *records: Record) -> None:
        if not isinstance(profile, Profile) or not all(isinstance(r, Record) for r in records):
            raise InputError("the engine takes a Profile, and the Record that its call gave")
        if len(profile.values) != len(self.genes):
            raise InputError(
                f"the profile has {len(profile.values):,} values for the engine's "
                f"{len(self.genes):,} genes: put them in order with GeneIndex.align"
            )

    def _class_named(self, label: str) -> str:
        """The first spelling of a label's class."""
        if label in self.label_counts:
            return label
        key, names = class_key(label), (*self.classes, *self.settings.classes)
        return next((name for name in names if class_key(name) == key), " ".join(label.split()))

    def _assess_again(self, profile: Profile, record: Record) -> Assessment:
        """What the latest model makes of an earlier profile."""
        last = self._just_called
        if last and last[0] is profile and last[1] is self.latest:
            return last[2]
        return self.latest.assess(profile, self._preprocess_again(profile, record))

    def _preprocess_again(self, profile: Profile, record: Record) -> Preprocessed:
        """The first step of that, as of the profile's source when it came."""
        last, scores = self._just_called, None
        if last and last[0] is profile:
            if last[1] is self.latest:
                return last[2].preprocessed
            scores = last[2].preprocessed.scores if last[1].genes is self.latest.genes else None
        source = self.learning.source_at(profile, record.position)
        return self.latest.preprocess(profile, source, scores)

    def _finish(self, *, renew: bool) -> None:
        """Pass on the new events, and swap in a new model if one is due."""
        for event in self.learning.take_events():
            self.monitor.note_event(event.kind, event.evidence, self.learning.window)
            self.events.append(event)
        if renew and not self.frozen:
            self.latest = self.learning.model(self.latest.version + 1, self.risk.model)
