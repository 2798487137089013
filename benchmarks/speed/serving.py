"""Calls over HTTP and Kafka, beside loops that only decode the same bytes."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from kafka import TopicPartition

from benchmarks.speed.sizes import STREAM, Bench
from benchmarks.speed.timing import figure, peak_of, ratio
from benchmarks.streams import print_table
from oncodrift.profiles.cohort import Cohort
from oncodrift.stream.configuring import configure
from oncodrift.stream.kafka.cluster import Cluster
from oncodrift.stream.messages import arrival_at
from oncodrift.stream.replay import learn_reference
from oncodrift.stream.sending import Parcel, parcels_of
from oncodrift.stream.state import open_state
from tests.services import Broker, Child, Server, free_ports, send, wait_for

SAMPLES, ASKED = 600, 20
REQUESTS = {"JSON": 600, "compact": 3000}
BARE = [sys.executable, "-m", "benchmarks.speed.bare_services"]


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


def over_http(service: Trained, folder: Path) -> Iterator[tuple[str, float, float, int]]:
    """The two take turns, so that other load on the machine falls on both alike."""
    ports = service.server.port, free_ports()
    with Child([*BARE, "http", ports[1]], folder / f"{ports[1]}.log") as peer:
        wait_for(lambda: peer.check() or "Uvicorn running" in peer.log.read_text())
        links = [HTTPConnection("127.0.0.1", port) for port in ports]
        for form, parcels in service.forms.items():
            times = [[post(link, "/v1/classify", p) for link in links] for p in parcels * 15]
            yield f"HTTP, {form}", *np.median(times, axis=0), peak_of(service.server.process.pid)


def answering(cluster: Cluster, child: Child, requests: int) -> tuple[float, int]:
    """Milliseconds an answer, by their own timestamps without the first tenth, and megabytes."""
    with cluster.consumer() as consumer:
        consumer.assign([place := TopicPartition(cluster.topic("classified"), 0)])
        start = consumer.end_offsets([place])[place]
        consumer.seek(place, start)
        with child:
            while consumer.end_offsets([place])[place] < start + requests:
                child.check()
                time.sleep(0.5)
            peak, records = peak_of(child.process.pid), []
        while len(records) < requests:
            records += consumer.poll(1000).get(place, [])
    assert not any(b'"error"' in record.value for record in records)
    stamps = sorted(record.timestamp for record in records)[requests // 10 :]
    return (stamps[-1] - stamps[0]) / (len(stamps) - 1), peak


def over_kafka(
    service: Trained, broker: Broker, folder: Path
) -> Iterator[tuple[str, float, float, int]]:
    for form, parcels in service.forms.items():
        prefix, requests = f"{form}{service.server.port}", REQUESTS[form]
        cluster, headers = broker.cluster(prefix), [("content-type", parcels[0].media.encode())]
        cluster.create_topics("classified")
        send(cluster, "classify", [p.body for p in parcels] * (requests // ASKED), headers)
        role = "--role", "scorer", "--learner", service.server.url, *broker.options(prefix)
        ours, peak = answering(cluster, Server(folder / "scorer.log", *role), requests)
        peer = Child([*BARE, "kafka", broker.address, prefix], folder / "peer.log")
        yield f"Kafka, {form}", ours, answering(cluster, peer, requests)[0], peak


def run(bench: Bench) -> None:
    folder, columns = bench.scratch / "serving", ["Trained on", "Job", "ms", "MB", "Peer, ms"]

    def rows(broker: Broker) -> Iterator[list[object]]:
        for size, cohort in bench.cohorts(SAMPLES, *STREAM[1:]):
            with trained(cohort, len(cohort.samples) - ASKED, folder) as service:
                found = [*over_http(service, folder), *over_kafka(service, broker, folder)]
            for job, ours, theirs, peak in found:
                yield [size, job, figure(ours), peak, figure(theirs), ratio(ours, theirs)]

    with Broker(bench.scratch) as broker:
        print_table("One call", [*columns, "Times the peer's"], rows(broker.ready()))
