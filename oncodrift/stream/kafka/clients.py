"""Making kafka-python's clients in a process that has several, and that outlives outages."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from kafka.protocol.api_message import VersionSubscriptable
from kafka.protocol.schemas.fields.struct import StructField

_building = threading.RLock()


def _alone(build: Callable[..., Any]) -> Callable[..., Any]:
    def locked(*arguments: Any, **options: Any) -> Any:
        with _building:
            return build(*arguments, **options)

    return locked


# kafka-python 3.0 builds each response's class and decoder at first use, with no lock. When two
# clients build one class at once, its registry can keep a weak reference to the copy that is then
# dropped, and no client of the process ever connects again. Decoders share a schema likewise.
VersionSubscriptable.__getitem__ = _alone(VersionSubscriptable.__getitem__)
StructField.compiled_decode_from = _alone(StructField.compiled_decode_from)


def connect(kind: Any, settings: Mapping[str, Any]) -> Any:
    """Make a client. One that fails to connect would otherwise keep its thread and sockets."""
    networks = []

    def open_network(**options: Any) -> Any:
        networks.append(kind.DEFAULT_CONFIG["kafka_client"](**options))
        return networks[-1]

    try:
        return kind(**settings, kafka_client=open_network)
    except BaseException:
        for network in networks:
            network.close()
        raise
