"""Producing a cohort's messages to the input topics, so that they are taken in their order."""

import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from kafka.errors import KafkaError, KafkaTimeoutError, MessageSizeTooLargeError

from oncodrift.errors import InputError
from oncodrift.stream.kafka.cluster import INPUTS, Cluster
from oncodrift.stream.kafka.unpacking import KIND_HEADER, MEDIA_HEADER
from oncodrift.stream.sending import PATIENCE, Parcel

IN_FLIGHT = 32


def produce_all(cluster: Cluster, parcels: Iterable[Parcel]) -> None:
    try:
        _reach(cluster)
        with cluster.producer(max_block_ms=1000 * PATIENCE) as producer:
            _produce(cluster, producer, parcels)
    except MessageSizeTooLargeError:
        raise InputError(
            "a message is past the topic's limit, max.message.bytes (1 MiB unless it was set): "
            "raise that, or send with --binary"
        ) from None
    except KafkaError as error:
        raise InputError(f"Kafka at {cluster.servers} did not take the messages: {error}") from None


def _reach(cluster: Cluster) -> None:
    try:
        cluster.create_topics(*INPUTS)
    except KafkaTimeoutError:
        raise InputError(
            f"no Kafka broker at {cluster.servers} takes the connection: check that it runs, and "
            "the TLS options, user and password"
        ) from None


def _produce(cluster: Cluster, producer: Any, parcels: Iterable[Parcel]) -> None:
    """Timestamps rise strictly, and a partition is written only once the last has answered."""
    pending: deque[Any] = deque()
    stamp, last = 0, None
    for parcel in parcels:
        headers = [(MEDIA_HEADER, parcel.media.encode())]
        listing = parcel.kind == "gene-lists"
        topic = cluster.topic("profiles" if listing else parcel.kind)
        partitions = sorted(producer.partitions_for(topic))
        if listing:
            headers.append((KIND_HEADER, b"gene-list"))
        alone = len(partitions) == 1 and topic == last
        for partition in partitions if listing else [None]:
            while len(pending) > (IN_FLIGHT if alone else 0):
                pending.popleft().get(PATIENCE)
            stamp, key = max(stamp + 1, time.time_ns() // 10**6), parcel.sample_id.encode() or None
            pending.append(producer.send(topic, parcel.body, key, headers, partition, stamp))
        last = topic
    for future in pending:
        future.get(PATIENCE)
