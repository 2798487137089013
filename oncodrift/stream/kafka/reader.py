"""The reader of the input topics, which takes each record into the journal exactly once."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from typing import Any

from kafka import TopicPartition
from kafka.errors import OffsetOutOfRangeError

from oncodrift.store.queries import reading
from oncodrift.store.topics import Taken, Topics
from oncodrift.stream.decoding import Decoder
from oncodrift.stream.kafka.cluster import INPUTS, Cluster, KafkaWorker, Probe
from oncodrift.stream.kafka.losses import report_deleted, report_replaced, was_replaced
from oncodrift.stream.kafka.ordering import PartitionBuffer, earliest
from oncodrift.stream.kafka.unpacking import KIND_HEADER, content_of, header, rejection_for
from oncodrift.stream.loop import COMMIT_WITHIN, LearnerLoop, attempt
from oncodrift.stream.refusals import Busy, Unavailable
from oncodrift.stream.state import State

POLL_MS = 500
SURVEY_EVERY = 1.0
MOST_SILENCE = 5.0
"""Seconds to hold the other partitions back for one that has records and gives none."""
HEADED_KINDS = {"gene-list": "gene-lists", "review": "reviews"}
"""Messages that share a topic, to keep their order with its others, and are told by a header."""


class TopicReader(KafkaWorker):
    """The reader of the input topics. It joins no group: the journal knows what has been taken.

    It starts once ``claimed`` is set, which says that the topics are this state's.
    """

    name = "the Kafka reader"
    _consumer: Any
    _probe: Probe

    def __init__(self, cluster: Cluster, loop: LearnerLoop, claimed: threading.Event) -> None:
        super().__init__()
        self._cluster, self._loop, self._claimed = cluster, loop, claimed
        self._kinds = {cluster.topic(kind): kind for kind in INPUTS}
        self._buffers: dict[TopicPartition, PartitionBuffer] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._heard = self._surveyed = 0.0

    def session(self) -> None:
        if not self._claimed.wait(0.2):
            return
        self._decoder = Decoder(self._loop.state.journal.gene_list)
        self._cluster.create_topics(*INPUTS)
        # With no reset policy, the client cannot pass over deleted records by itself.
        with (
            self._cluster.consumer(auto_offset_reset="none") as self._consumer,
            self._cluster.probe() as self._probe,
        ):
            self._resume()
            while not self.stopping.is_set() and self._fetch():
                if time.monotonic() > self._surveyed + SURVEY_EVERY:
                    self._pass_over_deleted()
                self.working()
                if any(b.stored < b.position for b in self._buffers.values()):
                    self._store(self._take)
                self._count_lag()

    def _resume(self) -> None:
        """Find where each partition is to be read from."""
        self._layout = self._probe.layout(self._kinds)
        places = [place for topic in self._layout.values() for place in topic.places]
        starts, stable = self._probe.starts(places), self._probe.stable_ends(places)
        readable = {place: range(starts[place], stable[place]) for place in places}
        self._buffers, replaced = {}, []
        for topic, found in self._layout.items():
            with reading(self._loop.state.folder) as journal:
                topics = Topics(journal.sql)
                known_id = topics.topic_id(topic)
                taken = {TopicPartition(topic, p): last for p, last in topics.taken(topic).items()}
            same_id = bool(known_id) and known_id == found.id
            if (known_id and not same_id) or was_replaced(
                self._consumer, taken, readable, same_id=same_id
            ):
                replaced.append(topic)
                taken = {}
            for place in found.places:
                position = taken[place].offset + 1 if place in taken else 0
                self._buffers[place] = PartitionBuffer(self._kinds[topic], position, position)
        self._ends, self._heard = self._probe.ends(places), time.monotonic()
        self.lag = sum(self._ends[p] - max(b.position, starts[p]) for p, b in self._buffers.items())
        self._store(partial(self._note_topics, replaced))
        self._consumer.assign(places)
        for place, buffer in self._buffers.items():
            self._consumer.seek(place, buffer.position)
        self._pass_over_deleted()

    def _note_topics(self, replaced: list[str], state: State) -> None:
        for topic in replaced:
            report_replaced(state, topic)
        for topic, found in self._layout.items():
            Topics(state.journal.sql).set_topic_id(topic, found.id)

    def _fetch(self) -> bool:
        """Fill the buffers. False means that the topics have changed, and the session must end."""
        consumer, buffers, now = self._consumer, self._buffers, time.monotonic()
        consumer.pause(*(place for place, buffer in buffers.items() if buffer.full))
        consumer.resume(*(place for place, buffer in buffers.items() if not buffer.full))
        try:
            fetched = consumer.poll(0 if earliest(buffers.values()) else POLL_MS)
        except OffsetOutOfRangeError:
            fetched, self._surveyed = {}, 0.0
        for place, buffer in buffers.items():
            buffer.position = consumer.position(place, 1000) or buffer.position
            if place in fetched:
                buffer.add(fetched[place])
                buffer.position = max(buffer.position, fetched[place][-1].offset + 1)
                self._heard = now
        # Asked after the fetch, the ends cover all that was sent before any record in hand.
        stable = self._probe.stable_ends(buffers)
        for place, buffer in buffers.items():
            buffer.unfetched = stable[place] - buffer.position
            self._ends[place] = max(self._ends[place], stable[place])
        # A fetch names a topic and not its id, so nothing in hand is believed before this check.
        rewound = any(buffer.unfetched < 0 for buffer in buffers.values())
        if rewound or self._probe.layout(self._kinds) != self._layout:
            return False
        if not any(buffer.awaited for buffer in buffers.values()):
            self._heard = now
        elif now - self._heard > MOST_SILENCE:
            for buffer in buffers.values():
                buffer.unfetched = 0
        self._count_lag()
        return True

    def _pass_over_deleted(self) -> None:
        """Report what retention has taken from beyond the buffers, and go on after it."""
        starts, self._surveyed = self._probe.starts(self._buffers), time.monotonic()
        for place, buffer in self._buffers.items():
            if lost := range(buffer.position, starts[place]):
                self._store(partial(report_deleted, place=place, lost=lost))
                self._consumer.seek(place, lost.stop)
                buffer.position = lost.stop
        self._measure_lag()

    def _measure_lag(self) -> None:
        """These ends include open transactions, and whatever waits behind them."""
        self._ends = self._probe.ends(self._buffers)
        self._count_lag()

    def _count_lag(self) -> None:
        self.lag = sum(
            len(buffer.records) + max(self._ends[place] - buffer.position, 0)
            for place, buffer in self._buffers.items()
        )

    def _store(self, work: Callable[[State], None]) -> None:
        """Have the learner do it, and keep the lag true for as long as that takes."""
        if self._loop.problem:
            raise Unavailable(self._loop.problem)
        done = self._loop.submit(work)
        while not wait([done], SURVEY_EVERY).done:
            with suppress(Exception):  # The work uses the buffers, so it must be waited for.
                self._measure_lag()
        done.result()

    def _take(self, state: State) -> None:
        """On the learner's thread. One transaction holds a message, its offset and its answer."""
        topics, deadline = Topics(state.journal.sql), time.monotonic() + COMMIT_WITHIN
        for each in self._buffers.values():
            each.blocked = False
        while time.monotonic() < deadline and (buffer := earliest(self._buffers.values())):
            record = buffer.records[0]
            result = attempt(state, partial(self._learn, buffer.kind, record))
            if isinstance(result, Busy):
                buffer.blocked = True
                continue
            if isinstance(result, Exception):
                state.reject(rejection_for(record, result))
            topics.set_taken(record.topic, record.partition, Taken(record.offset, record.timestamp))
            buffer.stored = record.offset + 1
            buffer.drop_first()
        for place, each in self._buffers.items():
            # Markers and aborted records are dealt with too, so that their deletion is no gap.
            ahead = each.records[0].offset if each.records else each.position
            if each.stored < ahead:
                topics.set_taken(place.topic, place.partition, Taken(ahead - 1, 0))
                each.stored = ahead

    def _learn(self, kind: str, record: Any, state: State) -> None:
        kind = HEADED_KINDS.get(header(record, KIND_HEADER), kind)
        state.take(self._decoder.message(kind, *content_of(record)))
