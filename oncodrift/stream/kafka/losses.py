"""Finding and reporting what Kafka no longer has: deleted records, and replaced topics."""

import logging
import time
from collections.abc import Mapping
from typing import Any

from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError
from msgspec.structs import replace

from oncodrift.errors import InputError
from oncodrift.store.entries import Rejection
from oncodrift.store.topics import Taken, Topics
from oncodrift.stream.kafka.cluster import READ_WITHIN
from oncodrift.stream.learner import rejection_of
from oncodrift.stream.state import State

log = logging.getLogger(__name__)


def was_replaced(
    consumer: Any,
    taken: Mapping[TopicPartition, Taken],
    readable: Mapping[TopicPartition, range],
    *,
    same_id: bool,
) -> bool:
    """Whether a topic no longer has the last records that were taken from it.

    That tells a new topic where no id was stored. Under the ``same_id`` it means that the brokers
    lost records and use their offsets again, unless compaction has merely removed them.
    """
    for place, last in taken.items():
        if place not in readable or last.offset >= readable[place].stop:
            return True
        if last.timestamp and last.offset in readable[place]:
            found = _timestamp_at(consumer, place, last.offset)
            if found != last.timestamp and not (found is None and same_id):
                return True
    return False


def _timestamp_at(consumer: Any, place: TopicPartition, offset: int) -> int | None:
    """None if no message has that offset: a transaction's marker also takes one."""
    consumer.assign([place])
    consumer.seek(place, offset)
    deadline = time.monotonic() + READ_WITHIN
    while time.monotonic() < deadline:
        for record in consumer.poll(100, max_records=1).get(place, ()):
            return record.timestamp if record.offset == offset else None
        if (consumer.position(place, 1000) or 0) > offset:
            return None
    raise KafkaTimeoutError(f"{place.topic} gives no records")


def report_replaced(state: State, topic: str) -> None:
    """Start the topic afresh, and say so."""
    topics = Topics(state.journal.sql)
    topics.add_gap(topic)
    topics.clear_taken(topic)
    cause = (
        "the topic was made anew or lost records, and is read from its start: "
        "send again whatever was still unread"
    )
    state.reject(_announce(topic, cause))


def report_deleted(state: State, place: TopicPartition, lost: range) -> None:
    """List the offsets that retention took, unless they are listed already."""
    topics = Topics(state.journal.sql)
    for part in topics.unreported(place.topic, place.partition, lost):
        topics.add_gap(place.topic, place.partition, part)
        state.reject(announce_deleted(place, part))


def announce_deleted(place: TopicPartition, lost: range) -> Rejection:
    """Log the loss, and give it as a rejection."""
    cause = (
        f"Kafka deleted offsets {lost[0]} to {lost[-1]} of partition {place.partition} "
        "before they were read: send them again"
    )
    return replace(_announce(place.topic, cause), partition=place.partition, offset=lost[0])


def _announce(topic: str, cause: str) -> Rejection:
    log.error("%s: %s", topic, cause)
    return rejection_of(InputError(cause), topic)
