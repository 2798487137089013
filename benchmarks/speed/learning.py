"""A service that is learning: its journalled calls, its tail while busy, and its restart."""

import json
import threading
import time
from collections.abc import Iterator
from http.client import HTTPConnection

import numpy as np

from benchmarks.speed.serving import SAMPLES, Trained, post, trained
from benchmarks.speed.sizes import STREAM, Bench
from benchmarks.speed.timing import elapsed, figure, ratio
from benchmarks.streams import print_table
from oncodrift.profiles.synthetic import simulate
from oncodrift.stream.replay import in_order, messages_of
from oncodrift.stream.sending import Parcel, parcels_of


def rows(service: Trained, later: list[Parcel]) -> Iterator[list[object]]:
    """Profiles come singly. Then all their labels come at once, so the learner never rests."""
    server = service.server
    link, version = HTTPConnection("127.0.0.1", server.port), server.status()["model_version"]
    times = [post(link, "/v1/profiles", parcel) for parcel in later if parcel.kind == "profiles"]
    yield ["A journalled call, compact", f"{figure(np.median(times))} ms"]
    labels = [json.loads(parcel.body) for parcel in later if parcel.kind == "labels"]
    for half, (form, parcels) in enumerate(service.forms.items()):
        idle = [post(link, "/v1/classify", parcel) for parcel in parcels * 40]
        sent = {"url": "/v1/labels", "json": labels[half::2]}
        learning = threading.Thread(target=server.http.post, kwargs=sent)
        busy, started = [], time.perf_counter()
        learning.start()
        while learning.is_alive():
            busy.append(post(link, "/v1/classify", parcels[len(busy) % len(parcels)]))
        rate = len(labels) / 2 / (time.perf_counter() - started)
        during, before = np.percentile(busy, 99), np.percentile(idle, 99)
        tail = f"{figure(during)} ms, {ratio(during, before)} that when idle"
        yield [f"p99 of `/v1/classify`, {form}, while it learns {rate:.0f} labels a second", tail]
    assert server.status()["model_version"] > version + 5
    server.kill()
    yield ["Ready after `kill -9`", f"{figure(elapsed(lambda: server.start().ready()))} s"]


def run(bench: Bench) -> None:
    cohort = simulate(2 * SAMPLES, *STREAM[1:], seed=bench.seed).cohort
    later = list(parcels_of(messages_of(in_order([cohort])[SAMPLES:], SAMPLES), binary=True))
    with trained(cohort, SAMPLES, bench.scratch / "learning") as service:
        print_table("While learning", ["Job", "Time"], rows(service, later))
