"""How long the dashboard takes to load with 500 samples stored, and with 50,000.

The streams are synthetic, and go through the real learner and store. Needs Debian's chromium.
"""

import shutil
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Browser, sync_playwright

from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import ratio
from benchmarks.streams import print_table
from oncodrift.profiles.synthetic import simulate
from oncodrift.server.app import make_app
from oncodrift.server.running import serving
from oncodrift.server.service import open_service
from oncodrift.stream.configuring import configure
from oncodrift.stream.replay import in_order, replay
from oncodrift.stream.state import open_state

SIZES = (500, 50_000)
GENES, LABELS, RUN_SIZE = 100, 2500, 48
LOADS, REQUESTS = 3, 15
CHART = ".plot .main-svg"
VIEWS = {
    "overview": CHART,
    "alarms": "#view details",
    "accuracy": CHART,
    "sources": CHART,
    "genes": CHART,
    "survival": CHART,
    "map": CHART,
    "samples": "#view :is(td a, .text)",
    "samples?text=SYN000001": "#view :is(td a, .text)",
    "samples?show=all": "td a",
    "samples?show=all&text=SYN000001": "td a",
    "sample?id=SYN000400": ".bars",
}
"""Each view, and what shows that it has loaded. The search has to go back to the first sample."""

LOADED = """(selector) => document.querySelector(selector)
    && [...document.querySelectorAll('.plot')].every((plot) => plot.plottedWidth)
    && performance.now()"""


def build(state: Path, size: int, seed: int) -> None:
    """A long stream has labels and outcomes for an even share of its samples, to build sooner."""
    cohort = simulate(size, GENES, drift_at=size * 3 // 5, seed=seed).cohort
    every, unknown = max(size // LABELS, 1), {"label": None, "time": None, "event": None}
    samples = tuple(
        replace(sample, run=f"run-{n // RUN_SIZE}", **(unknown if n % every else {}))
        for n, sample in enumerate(cohort.samples)
    )
    with open_state(state) as learner:
        with learner.transaction():
            configure(learner, {}, cohort.genes)
        replay(learner, in_order([replace(cohort, samples=samples)]))


def load(browser: Browser, url: str, view: str) -> float:
    """Milliseconds from navigation until all is drawn, with nothing in the browser's cache."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}/#{view}", wait_until="commit")
        return float(page.wait_for_function(LOADED, arg=VIEWS[view], timeout=90_000).json_value())


def answer(client: httpx.Client, url: str, view: str) -> float:
    started = time.perf_counter()
    client.get(f"{url}/dashboard/views/{view}").raise_for_status()
    return 1000 * (time.perf_counter() - started)


def run(bench: Bench) -> None:
    with ExitStack() as stack:
        folder, urls = bench.scratch / "dashboard", []
        for size in SIZES:
            build(folder / str(size), size, bench.seed)
            service = stack.enter_context(open_service(folder / str(size)))
            service.summary(60)
            urls.append(stack.enter_context(serving(make_app(service), "127.0.0.1", 0)))
        client = stack.enter_context(httpx.Client(timeout=90, trust_env=False))
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"))

        def row(view: str) -> list[object]:
            answers = [[answer(client, url, view) for url in urls] for _ in range(REQUESTS)]
            loads = [[load(browser, url, view) for url in urls] for _ in range(LOADS)]
            (few, many), server = np.median(loads, axis=0), np.median(answers, axis=0)
            return [f"`#{view}`", round(few), round(many), ratio(many, few), *map(round, server)]

        pages, servers = ([f"{what}, {size:,}" for size in SIZES] for what in ("Page", "Server"))
        print_table("The dashboard, ms", ["View", *pages, "Ratio", *servers], map(row, VIEWS))
