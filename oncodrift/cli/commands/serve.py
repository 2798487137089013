"""``oncodrift serve``: the engine as a lasting service, over HTTP and Kafka."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from oncodrift.cli.engine_options import EngineOptions
from oncodrift.cli.kafka_options import KafkaOptions
from oncodrift.cli.settings import Token


@dataclass(frozen=True)
class ServeOptions:
    state: Annotated[Path | None, Option(help="The folder to keep everything in.")] = None
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1"
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000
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
    learner: Annotated[str | None, Option(help="For a scorer: the learner's URL.")] = None
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        Option(help="debug adds health checks and the Kafka client's own log."),
    ] = "info"


def serve(server: ServeOptions, kafka: KafkaOptions, options: EngineOptions) -> None:
    """Call profiles and learn from labels as they arrive, until SIGTERM or Ctrl-C."""
    from oncodrift.cli.serving import run

    run(server, kafka.cluster(), options)
