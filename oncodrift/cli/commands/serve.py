"""``oncodrift serve``: the engine as a lasting service, over HTTP and Kafka."""

from oncodrift.cli.engine_options import EngineOptions
from oncodrift.cli.service_options import KafkaOptions, ServeOptions


def serve(server: ServeOptions, kafka: KafkaOptions, options: EngineOptions) -> None:
    """Call profiles and learn from labels as they arrive, until SIGTERM or Ctrl-C."""
    from oncodrift.cli.serving import run

    run(server, kafka.cluster(), options)
