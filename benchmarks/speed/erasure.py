"""Erasing one sample from a long journal, while profiles keep coming."""

import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import takewhile

import numpy as np

import oncodrift
from benchmarks.speed.serving import post
from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import figure
from benchmarks.streams import print_table
from oncodrift.stream.messages import arrival_at
from oncodrift.stream.sending import parcels_of
from tests.services import Server, wait_for

SAMPLES, GENES, LATER = 20_000, 2000, 3000
PAUSE = 0.1
"""Seconds between two of the profiles that are sent meanwhile."""


def run(bench: Bench) -> None:
    cohort = oncodrift.simulate(samples=SAMPLES + LATER, genes=GENES, seed=bench.seed)
    state = bench.scratch / "erasure"
    oncodrift.replay(cohort[:SAMPLES], state=state)
    later = (arrival_at(cohort, SAMPLES + row, labelled=False) for row in range(LATER))
    listing, *parcels = parcels_of(later, binary=True)
    route = f"/v1/samples/{cohort.samples[SAMPLES // 2].sample_id}"
    with Server(bench.scratch / "erasure.log", "--state", state) as server:
        server.ready().http.post("/v1/gene-lists", content=listing.body).raise_for_status()
        link, waits = HTTPConnection("127.0.0.1", server.port), []

        def erase() -> float:
            server.http.delete(route, timeout=None).raise_for_status()
            return time.perf_counter()

        def gone() -> float:
            wait_for(lambda: server.http.get(route).status_code == 404)
            return time.perf_counter()

        with ThreadPoolExecutor() as threads:
            began, rebuilt, erased = (
                time.perf_counter(),
                threads.submit(erase),
                threads.submit(gone),
            )
            for parcel in takewhile(lambda _: not rebuilt.done(), parcels):
                waits.append(post(link, "/v1/profiles", parcel) / 1000)
                time.sleep(PAUSE)
    rows = {
        "Until the sample is gone": erased.result() - began,
        "The longest wait of another message": max(waits),
        "The median wait": np.median(waits),
        "Until the rebuilt model serves": rebuilt.result() - began,
    }
    title = f"Erasing one of {SAMPLES:,} samples of {GENES:,} genes"
    print_table(title, ["Job", "s"], ([job, figure(spent)] for job, spent in rows.items()))
