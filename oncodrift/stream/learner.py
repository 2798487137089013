"""The one way into the engine: check a message, journal it, apply it, answer it."""

import datetime
from contextlib import AbstractContextManager

import numpy as np
from msgspec.structs import replace

from oncodrift.arrays import Values
from oncodrift.engine.fddes import Engine
from oncodrift.errors import InputError
from oncodrift.profiles.alignment import GeneIndex, resolve
from oncodrift.store.entries import (
    Arrived,
    Called,
    Effect,
    Entry,
    FollowedUp,
    Held,
    Labelled,
    Rejection,
    Started,
)
from oncodrift.store.journal import Journal
from oncodrift.stream.answers import Answer, Receipt, Registered, answer_with
from oncodrift.stream.joining import Said, check_source, effect_of, repeated
from oncodrift.stream.messages import MAX_NAME, Arrival, GeneList, LabelMessage, Message, hash_genes
from oncodrift.stream.playback import Playback
from oncodrift.stream.refusals import Busy, Conflict

MAX_WAITING = 100_000
MAX_GENE_LISTS = 1000


class Learner:
    """Its caller opens the transaction. A refusal comes before any change to the engine.

    With ``posting``, each call, event and rejection also goes to the outbox, for Kafka.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.playback = Playback(journal)
        self.posting = False
        self.max_waiting = MAX_WAITING
        self.changes = 0
        """How many entries have reached the engine, stored or not."""
        self._index = GeneIndex(())

    @property
    def engine(self) -> Engine:
        return self.playback.engine

    def transaction(self) -> AbstractContextManager[None]:
        return self.journal.transaction()

    def save(self, *, fully: bool = False) -> None:
        """A learner with no folder has nothing to save."""

    def take(self, message: Message) -> Answer | Receipt | Registered:
        if isinstance(message, Arrival):
            return self.call(message)
        if isinstance(message, GeneList):
            return self._register(message.genes)
        return self._join(message)

    def call(self, arrival: Arrival) -> Answer:
        held, genes, values = self.check(arrival)
        if held.profile is None:
            if not self.engine.genes:
                self.enter(Started(genes, self.engine.settings))
            return self._call_new(arrival, held, values)
        label = self.engine.check_label(arrival.label)
        if label:
            self._join(LabelMessage(held.sample_id, label))
        return answer_with(held.profile.record.call, held.sample_id, arrival.details.source, label)

    def check(self, arrival: Arrival) -> tuple[Held, tuple[str, ...], Values]:
        """Refuse the profile, or give what is held of its sample, the genes, and its values."""
        engine, details = self.engine, arrival.details
        engine.check_source(details.source)
        engine.check_label(arrival.label)
        genes = engine.genes or self._first_genes(arrival)
        if self._index.genes is not genes:
            self._index = GeneIndex(genes)
        values = self._index.align(arrival.ids, arrival.values, copy=False)
        held = self.journal.sample(arrival.sample_id) or Held(arrival.sample_id)
        if (known := held.profile) and not (
            replace(known.details, units=details.units) == details
            and np.array_equal(self.journal.values(known.seq), values, equal_nan=True)
        ):
            raise Conflict(
                f"the sample {held.sample_id!r} is already held, with other values, source or "
                "details: give this one another id, or erase that one with 'forget'"
            )
        return held, genes, values

    def enter(self, entry: Entry) -> None:
        self.journal.append(entry)
        self._apply(entry)

    def reject(self, rejection: Rejection) -> None:
        self.journal.add_rejection(rejection)
        self._post("rejected", rejection.sample_id, rejection)

    def _first_genes(self, arrival: Arrival) -> tuple[str, ...]:
        if len(genes := resolve(arrival.ids)) < 2:
            raise InputError("the first profile fixes the state's genes, and needs at least two")
        if max(map(len, genes)) > MAX_NAME:
            raise InputError(f"a gene id is past the limit of {MAX_NAME} characters")
        Engine.start(genes, self.engine.settings)  # It refuses a panel that has none of them.
        return genes

    def _call_new(self, arrival: Arrival, held: Held, values: Values) -> Answer:
        entry = Called(held.sample_id, arrival.details)
        seq = self.journal.append(entry)
        self.journal.save_values(seq, values)
        self.changes += 1
        record = self.playback.call(seq, entry)
        self._report_events()
        early_label, early_outcome = held.labelled, held.outcome
        arrived = Arrived(seq, arrival.details, record, self.engine.in_reference)
        held = Held(held.sample_id, arrived)
        self.journal.save_sample(held)
        if early_label:
            self._join_early_label(held, early_label)
        if label := self.engine.check_label(arrival.label):
            # A label that was sent by itself outranks the one on the profile.
            effect: Effect = "superseded" if held.labelled else "recorded"
            self._note(held, Labelled(held.sample_id, label, 0, effect))
        if early_outcome:
            self._note(held, replace(early_outcome, effect="joined"))
        answer = answer_with(record.call, held.sample_id, arrival.details.source, label)
        self._post("calls", held.sample_id, answer)
        return answer

    def _join_early_label(self, held: Held, early: Labelled) -> None:
        """The classes may have changed while it waited."""
        try:
            label = self.engine.check_label(early.label)
        except InputError as error:
            self.reject(rejection_of(error, "waiting label", held.sample_id))
        else:
            self._note(held, Labelled(held.sample_id, label, early.revision, "joined"))

    def _join(self, message: Said) -> Receipt:
        sample_id, revision = message.sample_id, message.revision
        held = self.journal.sample(sample_id)
        check_source(message, held)
        told = held and (held.labelled or held.outcome)
        if told and (effect := repeated(message, self.journal.history(sample_id))):
            return Receipt(sample_id, effect, revision)
        label = None
        if isinstance(message, LabelMessage):
            label = self.engine.check_label(message.label)
        if held is None and self.journal.totals().waiting >= self.max_waiting:
            raise Busy(
                f"the limit of {self.max_waiting:,} samples that wait for their profiles is "
                "reached: send the profiles first"
            )
        held = held or Held(sample_id)
        effect = effect_of(message, held)
        if isinstance(message, LabelMessage):
            self._note(held, Labelled(sample_id, label, revision, effect, held.label))
        else:
            time, event = message.time, bool(message.event)
            self._note(held, FollowedUp(sample_id, time, event, revision, effect))
        return Receipt(sample_id, effect, revision)

    def _note(self, held: Held, entry: Labelled | FollowedUp) -> None:
        if entry.effect != "superseded":
            if isinstance(entry, Labelled):
                held.labelled = entry
            else:
                held.outcome = entry
            self.journal.save_sample(held)
        self.enter(entry)

    def _register(self, genes: tuple[str, ...]) -> Registered:
        if self.journal.gene_list(digest := hash_genes(genes)) is None:
            if self.journal.gene_lists() >= MAX_GENE_LISTS:
                raise InputError(f"the limit of {MAX_GENE_LISTS} gene lists is reached")
            self.journal.add_gene_list(digest, genes)
        return Registered(digest)

    def _apply(self, entry: Entry) -> None:
        self.changes += 1
        self.playback.apply(entry)
        self._report_events()

    def _report_events(self) -> None:
        for event in self.engine.take_events():
            self._post("events", None, self.journal.add_event(event).flat())

    def _post(self, topic: str, key: str | None, answer: object) -> None:
        if self.posting:
            self.journal.post(topic, key, answer)


def rejection_of(error: Exception, via: str, sample_id: str | None = None) -> Rejection:
    now, name = datetime.datetime.now(datetime.UTC), sample_id and sample_id.strip()
    return Rejection(received=now, via=via, cause=str(error)[:1000], sample_id=name)
