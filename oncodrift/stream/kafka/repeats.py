"""Marking a call that the calls topic already has, as happens after a backup is restored."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError

from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.store.topics import Published, Topics, Unsent
from oncodrift.stream.kafka.cluster import READ_WITHIN, Cluster


class RepeatMarker:
    """The samples that have a call in the topic, and that this state may yet publish one for.

    They are found by reading the stretches of the topic that the state cannot account for. Only
    the stretches are stored, so that the journal names no sample that it does not hold.
    ``position`` is the last answer in the outbox that Kafka is known to have.
    """

    def __init__(self, cluster: Cluster, folder: Folder, position: int) -> None:
        topic = cluster.topic("calls")
        with cluster.probe() as probe:
            self.topic_id, places = probe.layout([topic])[topic]
            starts, ends = probe.starts(places), probe.stable_ends(places)
        with reading(folder) as journal:
            known = Topics(journal.sql).published(self.topic_id)
        self._ends = {place.partition: end for place, end in ends.items()}
        unseen = [(number, known.ends.get(number, 0), end) for number, end in self._ends.items()]
        self._samples: set[str] = set()
        self._foreign: list[tuple[int, int, int]] = []
        with cluster.consumer() as consumer:
            for number, start, end in (*known.foreign, *unseen):
                if (place := TopicPartition(topic, number)) not in ends:
                    continue
                stretch = range(max(start, starts[place]), min(end, ends[place]))
                keys = set(_keys_in(consumer, place, stretch))
                if samples := _not_yet_published(keys, folder, position):
                    self._samples |= samples
                    self._foreign.append((number, start, end))

    @property
    def published(self) -> Published:
        return Published(dict(self._ends), self._foreign)

    def body_of(self, answer: Unsent) -> bytes:
        """The answer as it is to be published."""
        if answer.topic != "calls" or answer.key not in self._samples:
            return answer.body
        return msgspec.json.encode(msgspec.json.decode(answer.body) | {"repeat": True})

    def note_own(self, calls: Iterable[Any]) -> None:
        """Account for calls of this state's, from where Kafka says that it stored them."""
        for call in calls:
            self._ends[call.partition] = call.offset + 1


def _not_yet_published(samples: set[str], folder: Folder, position: int) -> set[str]:
    if not samples:
        return samples
    with reading(folder) as journal:
        unsent = Topics(journal.sql).unsent_calls(position)
        held = {name for name in samples if (found := journal.sample(name)) and found.profile}
    return samples - (held - unsent)


def _keys_in(consumer: Any, place: TopicPartition, stretch: range) -> Iterator[str]:
    if not stretch:
        return
    consumer.assign([place])
    consumer.seek(place, stretch.start)
    heard = time.monotonic()
    while (consumer.position(place, 1000) or 0) < stretch.stop:
        for record in consumer.poll(100).get(place, ()):
            heard = time.monotonic()
            if record.key and record.offset in stretch:
                yield record.key.decode(errors="replace")
        if time.monotonic() > heard + READ_WITHIN:
            raise KafkaTimeoutError(f"{place.topic} gives no records")
