"""The options that say how to serve, and how to reach Kafka."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from oncodrift.cli.shared_options import Token
from oncodrift.errors import InputError

if TYPE_CHECKING:
    from oncodrift.stream.kafka.cluster import Cluster


@dataclass(frozen=True)
class ServeOptions:
    state: Annotated[Path | None, Option(help="The folder to keep everything in.")] = None
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1"
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000
    url_file: Annotated[
        Path | None, Option(help="A file to write the service's URL to, once it listens.")
    ] = None
    token: Token = None
    allow_host: Annotated[
        list[str] | None, Option(help="The name of a proxy in front. May be repeated.")
    ] = None
    tls_cert: Annotated[Path | None, Option(help="A certificate, to serve HTTPS.")] = None
    tls_key: Annotated[Path | None, Option(help="The key of that certificate.")] = None
    frozen: Annotated[bool, Option("--frozen", help="Call and score, but do not learn.")] = False
    max_waiting: Annotated[
        int, Option(min=1, help="The most samples whose labels may wait for their profiles.")
    ] = 100_000
    role: Annotated[
        Literal["both", "learner", "scorer"],
        Option(help="A learner owns the state. Scorers answer the classify topic."),
    ] = "both"
    take_over: Annotated[
        bool, Option("--take-over", help="Replace another, stopped state on the topic prefix.")
    ] = False
    learner: Annotated[str | None, Option(help="For a scorer: the learner's URL.")] = None
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        Option(help="debug adds health checks and the Kafka client's own log."),
    ] = "info"


@dataclass(frozen=True)
class KafkaOptions:
    kafka: Annotated[str | None, Option(help="Brokers as HOST:PORT, with commas between.")] = None
    topic_prefix: Annotated[str, Option(help="Topics are named PREFIX.profiles, ...")] = "oncodrift"
    kafka_replication: Annotated[
        int | None,
        Option(min=1, max=100, help="Copies of each new topic. Default: 3, or one on each broker."),
    ] = None
    kafka_tls: Annotated[
        bool | None, Option(help="Default: on if a certificate or a user is given.")
    ] = None
    kafka_ca: Annotated[Path | None, Option(help="The authority that signed the brokers.")] = None
    kafka_cert: Annotated[Path | None, Option(help="This client's certificate.")] = None
    kafka_key: Annotated[Path | None, Option(help="The key of that certificate.")] = None
    kafka_user: Annotated[str | None, Option(help="The SASL user.")] = None
    kafka_password: Annotated[
        str | None, Option(help="Give it as ONCODRIFT_KAFKA_PASSWORD, which ps hides.")
    ] = None
    kafka_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], Option(help="The SASL mechanism.")
    ] = "SCRAM-SHA-512"

    def cluster(self) -> "Cluster | None":
        if self.kafka is None:
            return None
        from oncodrift.stream.kafka.cluster import Cluster

        if not all(re.fullmatch(r"\s*[^/\s]+:\d{1,5}\s*", one) for one in self.kafka.split(",")):
            raise InputError(f"--kafka takes HOST:PORT, such as 127.0.0.1:9092, not {self.kafka!r}")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.topic_prefix):
            raise InputError("a topic's name may have only letters, digits, '.', '_' and '-'")
        return Cluster(self.kafka, self.topic_prefix, self._security(), self.kafka_replication)

    def _security(self) -> dict[str, Any]:
        from oncodrift.stream.kafka.cluster import tls_context

        if bool(self.kafka_user) != bool(self.kafka_password):
            raise InputError("SASL needs both --kafka-user and ONCODRIFT_KAFKA_PASSWORD")
        implied = bool(self.kafka_ca or self.kafka_cert or self.kafka_key or self.kafka_user)
        tls = implied if self.kafka_tls is None else self.kafka_tls
        protocol = ("SASL_" if self.kafka_user else "") + ("SSL" if tls else "PLAINTEXT")
        security: dict[str, Any] = {"security_protocol": protocol}
        if tls:
            security["ssl_context"] = tls_context(self.kafka_ca, self.kafka_cert, self.kafka_key)
        if self.kafka_user:
            security["sasl_mechanism"] = self.kafka_mechanism
            security["sasl_plain_username"] = self.kafka_user
            security["sasl_plain_password"] = self.kafka_password
        return security
