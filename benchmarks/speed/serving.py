"""Calls over HTTP and Kafka, beside loops that only decode the same JSON.

The compact form has no peer: such a loop would have nothing to do.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from itertools import product
from pathlib import Path

import numpy as np
from kafka import TopicPartition

from benchmarks.speed.sizes import STREAM, Bench
from benchmarks.speed.timing import figure, peak_of, ratio, spent_by
from benchmarks.streams import print_table
from oncodrift.profiles.cohort import Cohort
from oncodrift.stream.configuring import configure
from oncodrift.stream.kafka.cluster import Cluster
from oncodrift.stream.messages import arrival_at
from oncodrift.stream.replay import learn_reference
from oncodrift.stream.sending import Parcel, parcels_of
from oncodrift.stream.state import open_state
from tests.services import Broker, Child, Server, free_ports, send, wait_for

SAMPLES, ASKED, ROUNDS = 600, 20, 15
REQUESTS = {"JSON": 600, "compact": 3000}
BARE = [sys.executable, "-m", "benchmarks.speed.bare_services"]

Timed = tuple[str, float, float | None, int]
"""A job, our milliseconds, the peer's, and our megabytes."""


@dataclass(frozen=True)
class Trained:
    """A running service, and requests in each form about samples that it has not learned."""

    server: Server
    forms: dict[str, list[Parcel]]


@contextmanager
def trained(cohort: Cohort, learned: int, folder: Path) -> Iterator[Trained]:
    with open_state(folder / "state") as state, state.transaction():
        configure(state, {}, cohort.genes)
        learn_reference(state, [replace(cohort, samples=cohort.samples[:learned])])
    arrivals = [arrival_at(cohort, learned + row, labelled=False) for row in range(ASKED)]
    listing, *compact = parcels_of(arrivals, binary=True)
    # Pipelines write about four decimals.
    rounded = [replace(a, values=a.values.astype(float).round(4)) for a in arrivals]
    with Server(folder / "log", "--state", folder / "state") as server:
        server.ready().http.post("/v1/gene-lists", content=listing.body).raise_for_status()
        yield Trained(server, {"JSON": list(parcels_of(rounded)), "compact": compact})
    shutil.rmtree(folder)


def post(connection: HTTPConnection, route: str, parcel: Parcel) -> float:
    """Milliseconds until the answer is read."""
    started = time.perf_counter()
    connection.request("POST", route, parcel.body, {"Content-Type": parcel.media})
    response = connection.getresponse()
    assert (response.read(), response.status)[1] == 200
    return 1000 * (time.perf_counter() - started)


def over_http(service: Trained, folder: Path) -> Iterator[Timed]:
    """The two take turns, so that other load on the machine falls on both alike."""
    ports = service.server.port, free_ports()
    with Child([*BARE, "http", ports[1]], folder / f"{ports[1]}.log") as peer:
        wait_for(lambda: peer.check() or "Uvicorn running" in peer.log.read_text())
        links = [HTTPConnection("127.0.0.1", port) for port in ports]
        for form, parcels in service.forms.items():
            pids = [service.server.process.pid, peer.process.pid][: 1 + (form == "JSON")]
            before = [*map(spent_by, pids)]
            for parcel, link in product(parcels * ROUNDS, links[: len(pids)]):
                post(link, "/v1/classify", parcel)
            each = np.subtract([*map(spent_by, pids)], before) * 1000 / (ROUNDS * len(parcels))
            yield f"HTTP, {form}", each[0], each[1] if form == "JSON" else None, peak_of(pids[0])


def answering(cluster: Cluster, child: Child, requests: int) -> tuple[float, int]:
    """Processor milliseconds an answer, once the first tenth is answered, and megabytes."""
    with cluster.consumer() as consumer:
        consumer.assign([place := TopicPartition(cluster.topic("classified"), 0)])
        start = consumer.end_offsets([place])[place]
        consumer.seek(place, start)

        def when(answers: int) -> tuple[int, float]:
            while (done := consumer.end_offsets([place])[place] - start) < answers:
                child.check()
                time.sleep(0.05)
            return done, spent_by(child.process.pid)

        with child:
            (first, began), (last, ended) = when(requests // 10), when(requests)
            peak, records = peak_of(child.process.pid), []
        while len(records) < requests:
            records += consumer.poll(1000).get(place, [])
    assert not any(b'"error"' in record.value for record in records)
    return 1000 * (ended - began) / (last - first), peak


def over_kafka(service: Trained, broker: Broker, folder: Path) -> Iterator[Timed]:
    for form, parcels in service.forms.items():
        prefix, requests = f"{form}{service.server.port}", REQUESTS[form]
        cluster, headers = broker.cluster(prefix), [("content-type", parcels[0].media.encode())]
        cluster.create_topics("classified")
        send(cluster, "classify", [p.body for p in parcels] * (requests // ASKED), headers)
        role = "--role", "scorer", "--learner", service.server.url, *broker.options(prefix)
        ours, peak = answering(cluster, Server(folder / "scorer.log", *role), requests)
        peer = Child([*BARE, "kafka", broker.address, prefix], folder / "peer.log")
        theirs = answering(cluster, peer, requests)[0] if form == "JSON" else None
        yield f"Kafka, {form}", ours, theirs, peak


def run(bench: Bench) -> None:
    folder, columns = bench.scratch / "serving", ["Trained on", "Job", "ms", "MB", "Peer, ms"]

    def rows(broker: Broker) -> Iterator[list[object]]:
        for size, cohort in bench.cohorts(SAMPLES, *STREAM[1:]):
            with trained(cohort, len(cohort.samples) - ASKED, folder) as service:
                found = [*over_http(service, folder), *over_kafka(service, broker, folder)]
            for job, ours, theirs, peak in found:
                peer = (figure(theirs), ratio(ours, theirs)) if theirs else ("", "")
                yield [size, job, figure(ours), peak, *peer]

    with Broker(bench.scratch) as broker:
        print_table("One call", [*columns, "Times the peer's"], rows(broker.ready()))
