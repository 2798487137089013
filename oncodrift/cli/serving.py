"""Putting a learner or a scorer together, and taking it down in the right order."""

import logging
import signal
import sys
import threading
from contextlib import ExitStack

from oncodrift.cli.engine_options import EngineOptions
from oncodrift.cli.service_options import ServeOptions
from oncodrift.errors import InputError
from oncodrift.server.app import make_app
from oncodrift.server.guard import TOKEN_FILE, is_loopback
from oncodrift.server.logs import log_as_json
from oncodrift.server.peers import can_tell_owner
from oncodrift.server.running import serving
from oncodrift.server.service import Service, open_service
from oncodrift.stream.following import Follower, connect
from oncodrift.stream.kafka.answering import TopicScorer
from oncodrift.stream.kafka.cluster import Cluster
from oncodrift.stream.kafka.publisher import Publisher
from oncodrift.stream.kafka.reader import TopicReader
from oncodrift.stream.workers import running

log = logging.getLogger("oncodrift")

SWITCH_INTERVAL = 0.00002
"""Seconds that a request waits for the interpreter while the learner has it. Python's is 0.005."""


def run(server: ServeOptions, cluster: Cluster | None, options: EngineOptions) -> None:
    public = not is_loopback(server.host)
    exposure = None if server.token else _why_token_is_needed(server)
    # Only a state can keep a generated token, and none is handed out across a network.
    if exposure and (public or server.role == "scorer"):
        raise InputError(
            f"{exposure}, so the service needs a token: set ONCODRIFT_TOKEN to a long random text"
        )
    if server.tls_key and not server.tls_cert:
        raise InputError("--tls-key needs --tls-cert")
    if options.pretrained and server.role == "scorer":
        raise InputError("a scorer fetches its model from the learner: give --pretrained to that")
    if options.gate and server.role == "scorer":
        raise InputError("a scorer fetches its model from the learner: give --gate to that")
    options.check()
    log_as_json(server.log_level)
    sys.setswitchinterval(SWITCH_INTERVAL)
    with ExitStack() as stack:
        service: Service | Follower
        if server.role == "scorer":
            service = _scorer(stack, server)
        else:
            service = _learner(stack, server, cluster, options)
        if cluster and server.role != "learner":
            service.workers.append(TopicScorer(cluster, service.scorer, service.decoder))
        app = make_app(service, server.token, hosts=server.allow_host or (), any_host=public)
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        address = server.host, server.port, server.tls_cert, server.tls_key
        url = stack.enter_context(serving(app, *address))
        stack.enter_context(running(service.workers))
        if server.url_file:
            server.url_file.write_text(f"{url}\n")
        if exposure and server.state:
            log.warning(
                "%s, so every client needs the token in %s", exposure, server.state / TOKEN_FILE
            )
        log.info("serving", extra={"facts": {"url": url, "role": server.role}})
        # Another thread may take the signal, and its handler runs only when this one wakes.
        while not stop.wait(0.5):
            for worker in service.workers:
                if worker.barred:
                    raise worker.barred
        log.info("stopping")
    log.info("stopped")


def _why_token_is_needed(server: ServeOptions) -> str | None:
    """None if the owner's own requests can be told from everyone else's."""
    if not is_loopback(server.host):
        return f"on {server.host}, other machines can connect"
    if server.allow_host:
        return "a proxy hides who is asking"
    if not can_tell_owner():
        return "this system does not say which user is connecting"
    return None


def _learner(
    stack: ExitStack, server: ServeOptions, cluster: Cluster | None, options: EngineOptions
) -> Service:
    if server.state is None:
        raise InputError("name the folder to keep everything in, with --state")
    opening = open_service(
        server.state,
        options.given(),
        options.genes(),
        frozen=server.frozen,
        pretrained=options.model_file(),
        gate=options.gate_cohort(server.state),
        publishing=cluster is not None,
        max_waiting=server.max_waiting,
    )
    service = stack.enter_context(opening)
    if cluster:
        publisher = Publisher(cluster, service.loop, service.stored, take_over=server.take_over)
        service.workers += publisher, TopicReader(cluster, service.loop, publisher.claimed)
    return service


def _scorer(stack: ExitStack, server: ServeOptions) -> Follower:
    if server.learner is None:
        raise InputError("a scorer fetches its model from the learner: give its URL with --learner")
    follower = Follower(stack.enter_context(connect(server.learner, server.token, timeout=30)))
    stack.enter_context(running([follower.fetcher]))
    return follower
