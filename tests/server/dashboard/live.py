"""A real service on loopback, and a synthetic cohort to send to it."""

import re
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx

from oncodrift.profiles.synthetic import simulate
from oncodrift.server.app import make_app
from oncodrift.server.running import serving
from oncodrift.server.service import open_service
from oncodrift.stream.replay import in_order, messages_of


def cohort_of(samples, drift_at=None):
    """In runs of 20."""
    cohort = simulate(samples, genes=120, classes=3, drift_at=drift_at).cohort
    sheet = (replace(s, run=f"run-{n // 20 + 1}") for n, s in enumerate(cohort.samples))
    return replace(cohort, samples=tuple(sheet))


def as_csv(cohort, rows, names):
    lines = [["gene", *names], *zip(cohort.genes, *cohort.values[rows].tolist(), strict=True)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines).encode()


@contextmanager
def live(state, token=None, port=0, **options):
    with (
        open_service(state, **options) as service,
        serving(make_app(service, token), "127.0.0.1", port) as url,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
    ):

        def send(cohort, start=0, stop=None):
            for future in service.submit_all([*messages_of(in_order([cohort])[start:stop])]):
                future.result()
            for _ in range(1000):
                if (found := service.summary(10)) and found.samples == service.status().samples:
                    return
                time.sleep(0.05)
            raise AssertionError("the summary never caught up")

        def view(name, **query):
            return client.get(f"/dashboard/views/{name}", params=query).raise_for_status().json()

        yield SimpleNamespace(service=service, url=url, client=client, send=send, view=view)


@contextmanager
def watched(page, state, **options):
    """The page leaves before the service stops, or it would log a failed connection."""
    with live(state, **options) as site:
        yield site
        page.goto("about:blank")


def visit(page, site, place=""):
    page.home = site.url
    page.goto(f"{site.url}/#{place}")


def figure(page, name):
    return page.locator(f".figures dt:text-is('{name}') + dd")


def downloaded(page, button):
    """The name and the text of the file that a button saves."""
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.suggested_filename, started.value.path().read_text("utf-8")


def forgive(page, pattern):
    """Chromium itself logs each request that fails."""
    page.errors[:] = [line for line in page.errors if not re.search(pattern, line)]


@contextmanager
def held_back(page, pattern):
    """A slow link: the requests wait in the list, until the test lets them on or cuts them."""
    waiting = []
    page.route(pattern, lambda route: waiting.append(route))

    def next_request():
        for _ in range(1500):
            if waiting:
                return waiting.pop(0)
            page.wait_for_timeout(20)
        raise AssertionError(f"no request to {pattern} came")

    yield next_request
    page.unroute(pattern)


def without_labels(cohort, start):
    sheet = (replace(s, label=None) if n >= start else s for n, s in enumerate(cohort.samples))
    return replace(cohort, samples=tuple(sheet))
