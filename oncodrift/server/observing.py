"""The time and the log line of each request. Neither names a sample."""

import logging
import time

from prometheus_client import CollectorRegistry, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger("oncodrift.http")

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
POLLED = ("/healthz", "/readyz", "/metrics", "/v1/status", "/v1/model")
PRIVATE = {b"cache-control": b"no-store", b"x-content-type-options": b"nosniff"}


class Observed:
    """Times and logs each request by its route, and marks the answer as not to be cached."""

    def __init__(self, app: ASGIApp, seconds: Histogram) -> None:
        self.app, self.seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = {name for name, _ in message["headers"]}
                message["headers"] += [pair for pair in PRIVATE.items() if pair[0] not in given]
                self._note(scope, message["status"], time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, observe)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path_format", "other")
        if route.startswith("/dashboard") and scope["method"] == "GET" and status < 400:
            return  # The page asks again and again.
        self.seconds.labels(route, status).observe(seconds)
        polled = route in POLLED and status != 401
        facts = {"method": scope["method"], "route": route, "status": status}
        facts |= {"ms": round(1000 * seconds, 1), "client": (scope["client"] or [None])[0]}
        log.log(logging.DEBUG if polled else logging.INFO, "request", extra={"facts": facts})


def request_seconds(registry: CollectorRegistry) -> Histogram:
    name, text = "oncodrift_request_seconds", "Time to answer over HTTP"
    return Histogram(name, text, ("route", "status"), registry=registry, buckets=SECONDS)
