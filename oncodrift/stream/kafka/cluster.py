"""How to reach a cluster, its topics, and clients whose defaults lose nothing."""

import ssl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetSpec, TopicPartition
from kafka.errors import (
    InvalidReplicationFactorError,
    KafkaError,
    TopicAlreadyExistsError,
    for_code,
)

from oncodrift.errors import InputError
from oncodrift.stream.kafka.clients import connect
from oncodrift.stream.messages import MAX_MESSAGE
from oncodrift.stream.workers import Worker

INPUTS = ("profiles", "labels", "outcomes")
OUTPUTS = ("calls", "events", "rejected")
SCORING = ("classify", "classified")
CLASSIFY_PARTITIONS = 12
"""The most scorers that can share the topic, unless it is made beforehand with more."""

REPLICAS = 3
"""Copies of a new topic, unless there are fewer brokers. Kafka's own default is one."""

CONNECT_WITHIN_MS = 5000
READ_WITHIN = 30
LARGEST_RECORD = MAX_MESSAGE + 2**16


class KafkaWorker(Worker):
    """A worker that waits for the brokers whenever they are away."""

    passing = (KafkaError, OSError, InputError)


class TopicLayout(NamedTuple):
    """A topic's partitions, and its id: a new one if it is made anew, and none before Kafka 2.8."""

    id: str
    places: list[TopicPartition]


class Probe:
    """Questions about topics, on a connection of their own so that none queues behind a fetch."""

    def __init__(self, admin: Any) -> None:
        self._admin = admin

    def layout(self, topics: Iterable[str]) -> dict[str, TopicLayout]:
        names = list(topics)
        described = {topic["name"]: topic for topic in self._admin.describe_topics(names)}
        layout = {}
        for name in names:
            if code := described[name]["error_code"]:
                raise for_code(code)(name)
            numbers = sorted(part["partition_index"] for part in described[name]["partitions"])
            places = [TopicPartition(name, number) for number in numbers]
            layout[name] = TopicLayout(str(described[name].get("topic_id") or ""), places)
        return layout

    def starts(self, places: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        """The first offsets that have not been deleted."""
        return self._offsets(places, OffsetSpec.EARLIEST, "read_uncommitted")

    def ends(self, places: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        """The offsets that the next records will get."""
        return self._offsets(places, OffsetSpec.LATEST, "read_uncommitted")

    def stable_ends(self, places: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        """Where reading has to stop: at the end, or at the first open transaction."""
        return self._offsets(places, OffsetSpec.LATEST, "read_committed")

    def _offsets(
        self, places: Iterable[TopicPartition], which: int, isolation: str
    ) -> dict[TopicPartition, int]:
        found = self._admin.list_partition_offsets(dict.fromkeys(places, which), isolation)
        return {place: each.offset for place, each in found.items()}


@dataclass(frozen=True)
class Cluster:
    """The brokers, and the prefix of the topics on them.

    ``security`` holds kafka-python's settings for TLS and SASL. ``replication`` is for new topics.
    """

    servers: str
    prefix: str = "oncodrift"
    security: Mapping[str, Any] = field(default_factory=dict, repr=False)
    replication: int | None = None

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def create_topics(self, *names: str) -> None:
        """Make those that are missing, with room for the largest message."""
        with closing(connect(KafkaAdminClient, self._connection())) as admin:
            present = set(admin.list_topics())
            for name in names:
                if self.topic(name) not in present:
                    self._create_topic(admin, name)

    def _create_topic(self, admin: Any, name: str) -> None:
        brokers = len(admin.describe_cluster()["brokers"])
        options = {
            "num_partitions": CLASSIFY_PARTITIONS if name == "classify" else 1,
            "replication_factor": self.replication or min(REPLICAS, brokers),
            "configs": {"max.message.bytes": str(LARGEST_RECORD)},
        }
        try:
            with suppress(TopicAlreadyExistsError):
                admin.create_topics({self.topic(name): options})
        except InvalidReplicationFactorError:
            raise InputError(
                f"Kafka cannot keep {options['replication_factor']} copies of {self.topic(name)}: "
                "start more brokers, or lower --kafka-replication"
            ) from None
        admin.wait_for_topics([self.topic(name)])

    @contextmanager
    def probe(self) -> Iterator[Probe]:
        settings = self._connection() | {"request_timeout_ms": CONNECT_WITHIN_MS}
        with closing(connect(KafkaAdminClient, settings)) as admin:
            yield Probe(admin)

    @contextmanager
    def consumer(self, **options: Any) -> Iterator[Any]:
        defaults = {
            "metrics_enabled": False,
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            "allow_auto_create_topics": False,
            "metadata_max_age_ms": 10_000,
            "fetch_max_wait_ms": 100,
            "fetch_max_bytes": 8 * 2**20,
            "max_partition_fetch_bytes": 4 * 2**20,
        }
        consumer = connect(KafkaConsumer, self._connection() | defaults | options)
        try:
            yield consumer
        finally:
            consumer.close(timeout_ms=1000)

    @contextmanager
    def producer(self, **options: Any) -> Iterator[Any]:
        """A producer. Wait for each record that it sends: closing gives up on what is left."""
        defaults = {
            "metrics_enabled": False,
            "max_request_size": LARGEST_RECORD,
            "allow_auto_create_topics": False,
            "max_block_ms": 15_000,
        }
        producer = connect(KafkaProducer, self._connection() | defaults | options)
        try:
            yield producer
        finally:
            try:
                producer.close(timeout=0.5)
            except KafkaError:  # It raises before it stops its thread, if records are unsent.
                producer._sender.force_close()

    def _connection(self) -> dict[str, Any]:
        return {
            "bootstrap_servers": [server.strip() for server in self.servers.split(",")],
            "client_id": "oncodrift",
            "bootstrap_timeout_ms": CONNECT_WITHIN_MS,
            "reconnect_backoff_max_ms": 1000,
            **self.security,
        }


def tls_context(
    authority: Path | None, certificate: Path | None, key: Path | None
) -> ssl.SSLContext:
    """The broker's certificate and its name are always checked."""
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(f"a certificate or key for Kafka cannot be used: {error}") from None
    return context
