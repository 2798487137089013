"""The one way into the engine: check a message, journal it, apply it, answer it."""

import datetime
import time
from contextlib import AbstractContextManager

from msgspec.structs import replace

from oncodrift.engine.fddes import MAX_CLASSES, Engine
from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.profiles.labels import clean_label, label_key
from oncodrift.store.entries import (
    Called,
    Effect,
    Entry,
    FollowedUp,
    Labelled,
    Reference,
    Rejection,
    Relearned,
    StoredProfile,
    StoredSample,
)
from oncodrift.store.journal import Journal
from oncodrift.store.playback import Playback
from oncodrift.stream import findings
from oncodrift.stream.answers import Answer, Receipt, Registered, Reply, answer_with
from oncodrift.stream.checking import Checker
from oncodrift.stream.findings import Finding
from oncodrift.stream.messages import (
    Arrival,
    GeneList,
    LabelMessage,
    Message,
    ReviewMessage,
    hash_genes,
)
from oncodrift.stream.profile_checks import check_genes, is_repeat
from oncodrift.stream.refusals import Busy, Conflict, outside_the_stream
from oncodrift.stream.reviews import record_review
from oncodrift.stream.scoring import NO_MODEL

MAX_WAITING = 100_000
MAX_GENE_LISTS = 1000


class Learner:
    """An engine with its journal, which takes profiles, labels, outcomes and reviews.

    The caller opens the transaction. A refusal comes before any change to the engine. With
    ``posting``, each call, event and rejection also goes to the outbox, for Kafka.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.playback = Playback(journal)
        self.checker = Checker(journal)
        self.posting = False
        self.max_waiting = MAX_WAITING
        self.changes = 0
        """How many entries have reached the engine, stored or not."""
        self.corrected_at = 0.0
        """The monotonic time of the last label that replaced or confirmed another."""

    @property
    def engine(self) -> Engine:
        return self.playback.engine

    def transaction(self) -> AbstractContextManager[None]:
        return self.journal.transaction()

    def save(self, *, fully: bool = False) -> None:
        """Store the model. A learner with no folder has nowhere to."""

    def model_hash(self, model: Model) -> str | None:
        """The hash to keep with a model's calls. A learner with no folder keeps none."""
        return None

    def take(self, message: Message) -> Reply:
        if isinstance(message, Arrival):
            return self.call(message)
        if isinstance(message, GeneList):
            return self._register(message.genes)
        if isinstance(message, ReviewMessage):
            return record_review(self, message)
        sample_id, revision = message.sample_id, message.revision
        source = (message.source or "").strip() or None
        if isinstance(message, LabelMessage):
            return self._join(Labelled(sample_id, message.label, revision, "waiting", None, source))
        event = bool(message.event)
        return self._join(FollowedUp(sample_id, message.time, event, revision, "waiting", source))

    def call(self, arrival: Arrival) -> Answer:
        """Call a new profile, or give a repeated one its first call."""
        sample = self.check(arrival)
        if sample.profile is None:
            return self._call_new(arrival, sample)
        source = arrival.details.source
        if label := self.engine.check_label(arrival.label):
            self.take(LabelMessage(sample.sample_id, label))
        return answer_with(sample.profile.record.call, sample.sample_id, source, label)

    def check(self, arrival: Arrival) -> StoredSample:
        """Refuse the profile, or give what is held of its sample."""
        self.engine.check_source(arrival.details.source)
        self.engine.check_label(arrival.label)
        check_genes(arrival, self.playback)
        sample = self.journal.sample(arrival.sample_id) or StoredSample(arrival.sample_id)
        if sample.locked:
            raise Conflict(
                f"the sample {sample.sample_id!r} is in the gate's locked cohort, which no model "
                "may learn: leave it out, or give another sample another id"
            )
        if sample.profile and not is_repeat(arrival, sample.profile, self.journal):
            raise Conflict(
                f"the sample {sample.sample_id!r} is already held, with other values, source or "
                "details: give this one another id, or erase that one with 'forget'"
            )
        return sample

    def relearn(self) -> None:
        """Refit the model, if labels have been corrected since it was."""
        if self.playback.owes_refit:
            with self.transaction():
                self.enter(Relearned())

    def enter(self, entry: Entry) -> None:
        """Journal and apply an entry that is no profile, label or outcome."""
        seq = self.journal.append(entry)
        self._apply(entry)
        self._report_events(seq)
        if isinstance(entry, Relearned | Reference):
            self._renew_doubts()

    def reject(self, rejection: Rejection) -> None:
        self.journal.add_rejection(rejection)
        self._post("rejected", rejection.sample_id, rejection)

    def _call_new(self, arrival: Arrival, waiting: StoredSample) -> Answer:
        sample_id, details = arrival.sample_id, arrival.details
        seq = self.journal.append(Called(sample_id, details))
        self.journal.save_profile(seq, arrival.ids, arrival.values)
        self.changes += 1
        if details.control:
            return self._call_control(arrival, waiting, seq)
        sample = self.checker.identify(arrival, seq)
        model = self.engine.model
        record = self.playback.call(seq, details, repeated=sample.is_duplicate)
        if not record.reference:
            self.journal.count_call(record.call.status)
            if model.version == record.call.model_version:
                sample.model_hash = self.model_hash(model)
        sample.profile = StoredProfile(seq, details, record)
        sample.new_class = self._is_of_new_class(sample)
        call = self.checker.admit(sample, arrival)
        self._report_events(seq)
        early = self._early_findings(waiting, details.source)
        if early_label := findings.prevailing([e for e in early if isinstance(e, Labelled)]):
            self._join_early_label(sample, early_label)
        if label := self.engine.check_label(arrival.label):
            # A label that was sent by itself outranks the one on the profile.
            effect: Effect = "superseded" if sample.labelled else "recorded"
            self._record(sample, Labelled(sample_id, label, 0, effect, None), beforehand=True)
        if outcome := findings.prevailing([e for e in early if isinstance(e, FollowedUp)]):
            self._record(sample, replace(outcome, effect="joined", source=None))
        answer = answer_with(call, sample_id, details.source, label)
        self._post("calls", sample_id, answer)
        return answer

    def _call_control(self, arrival: Arrival, waiting: StoredSample, seq: int) -> Answer:
        """A control is called as by ``classify``, and never reaches the engine."""
        sample_id, details, engine = arrival.sample_id, arrival.details, self.engine
        call = NO_MODEL
        if engine.genes:
            values = self.journal.values(seq, self.playback.index)
            call = engine.model.classify(details.profile(values))
        if waiting.labelled or waiting.outcome:
            self.journal.drop_waiting(sample_id)
            refusal = outside_the_stream(sample_id, "label or outcome")
            self.reject(rejection_of(refusal, "waiting message", sample_id))
        call, failure = self.checker.admit_control(arrival, seq, call)
        if failure:
            engine.events.append(replace(failure, position=engine.position))
        self._report_events(seq)
        answer = answer_with(call, sample_id, details.source, None)
        self._post("calls", sample_id, answer)
        return answer

    def _early_findings(self, waiting: StoredSample, source: str) -> list[Labelled | FollowedUp]:
        """The messages that waited for a profile. Those from another source are refused now."""
        if not (waiting.labelled or waiting.outcome):
            return []
        found = []
        for logged in self.journal.history(waiting.sample_id):
            if isinstance(entry := logged.entry, Labelled | FollowedUp):
                try:
                    findings.check_source(entry, source)
                except Conflict as error:
                    self.journal.drop_entry(logged.seq)
                    kind = "label" if isinstance(entry, Labelled) else "outcome"
                    self.reject(rejection_of(error, f"waiting {kind}", entry.sample_id))
                else:
                    found.append(entry)
        return found

    def _join_early_label(self, sample: StoredSample, early: Labelled) -> None:
        try:
            label = self.engine.check_label(early.label)
        except InputError as error:  # The classes changed while it waited.
            self.reject(rejection_of(error, "waiting label", sample.sample_id))
        else:
            joined = Labelled(sample.sample_id, label, early.revision, "joined", None)
            self._record(sample, joined, beforehand=True)

    def _join(self, finding: Finding) -> Receipt:
        known = self.journal.sample(finding.sample_id)
        sample = known or StoredSample(finding.sample_id)
        if sample.is_standard:
            raise outside_the_stream(sample.sample_id, "label or outcome", locked=sample.locked)
        if sample.profile:
            findings.check_source(finding, sample.profile.details.source)
            finding = replace(finding, source=None)
        classes = self.engine.settings.classes
        if isinstance(finding, Labelled) and label_key(finding.label, classes) is None:
            finding = replace(finding, label=None)
        held = (sample.labelled, sample.outcome)
        standing = next((each for each in held if isinstance(each, type(finding))), None)
        if any(held):
            before = findings.earlier(finding, self.journal.history(sample.sample_id))
            if sample.profile is None:
                standing = findings.prevailing(before)
            if answer := findings.answer_to_repeat(finding, before, standing):
                return answer
        if isinstance(finding, Labelled):
            previous = standing.label if isinstance(standing, Labelled) else None
            label = self._check_label(finding.label, correcting=previous is not None)
            finding = replace(finding, label=label, previous=previous)
        if known is None and self.journal.totals().waiting >= self.max_waiting:
            raise Busy(
                f"the limit of {self.max_waiting:,} samples that wait for their profiles is "
                "reached: send the profiles first"
            )
        effect = findings.effect_of(finding, standing, sample)
        return findings.receipt_for(self._record(sample, replace(finding, effect=effect)))

    def _check_label(self, label: str | None, *, correcting: bool) -> str | None:
        """The class that a label means. A correction may pass the limit that typos have reached."""
        try:
            return self.engine.check_label(label)
        except InputError:
            engine = self.engine
            if not correcting or engine.settings.classes or len(engine.classes) >= 2 * MAX_CLASSES:
                raise
            return clean_label(label)

    def _record(
        self, sample: StoredSample, finding: Finding, *, beforehand: bool = False
    ) -> Finding:
        """Apply a finding, and journal it with the engine's verdict."""
        if isinstance(finding, Labelled) and finding.label and sample.labelled is None:
            self.checker.before_first_label(sample)
        doubtful = self._apply(finding)
        if isinstance(finding, Labelled):
            finding = replace(finding, doubtful=doubtful)
            if finding.previous:
                self.corrected_at = time.monotonic()
        seq = self.journal.append(finding)
        if finding.effect != "superseded":
            if isinstance(finding, Labelled):
                sample.labelled, sample.labelled_beforehand = finding, beforehand
                sample.new_class = self._is_of_new_class(sample)
                self.checker.compare_with_patient(sample, seq)
            else:
                sample.outcome = finding
            self.journal.save_sample(sample)
        self._report_events(seq)
        return finding

    def _is_of_new_class(self, sample: StoredSample) -> bool:
        """By its label or, with none, its call. To a stream with no training, nothing is new."""
        trained = self.playback.snapshot.trained_classes
        if not trained or sample.profile is None or sample.profile.reference:
            return False
        call = sample.profile.record.call
        subtype = sample.label or (call.top if call.status == "called" else None)
        return subtype is not None and subtype not in trained

    def _renew_doubts(self) -> None:
        """Mark the labels that the refitted model doubts. Histories keep what was first said."""
        doubted = {label.position for label in self.engine.doubtful_labels()}
        arrivals = (logged.entry for _, logged in self.journal.at_positions(doubted))
        named = [self.journal.sample(e.sample_id) for e in arrivals if isinstance(e, Called)]
        for sample in (*self.journal.doubted(), *named):
            if sample and sample.profile and sample.labelled:
                doubtful = sample.profile.record.position in doubted
                sample.labelled = replace(sample.labelled, doubtful=doubtful)
                self.journal.save_sample(sample)

    def _register(self, genes: tuple[str, ...]) -> Registered:
        if self.journal.gene_list(digest := hash_genes(genes)) is None:
            if self.journal.gene_lists() >= MAX_GENE_LISTS:
                raise InputError(f"the limit of {MAX_GENE_LISTS} gene lists is reached")
            self.journal.add_gene_list(digest, genes)
        return Registered(digest)

    def _apply(self, entry: Entry) -> bool:
        self.changes += 1
        return self.playback.apply(entry)

    def _report_events(self, seq: int) -> None:
        """Finish an entry. The gate may add an event of its own."""
        self.playback.examine(seq)
        for event in self.engine.take_events():
            self._post("events", None, self.journal.add_event(event).flat())

    def _post(self, topic: str, key: str | None, answer: object) -> None:
        if self.posting:
            self.journal.post(topic, key, answer)


def rejection_of(error: Exception, via: str, sample_id: str | None = None) -> Rejection:
    now, name = datetime.datetime.now(datetime.UTC), sample_id and sample_id.strip()
    return Rejection(received=now, via=via, cause=str(error)[:1000], sample_id=name)
