"""Reading the bodies of requests, within limits of size, time and memory."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from oncodrift.stream.refusals import Busy, TooLarge

T = TypeVar("T")

MAX_BODY = 64 * 2**20
MAX_IN_FLIGHT = 320 * 2**20
SILENCE = 30
INLINE = 2**20


class InFlight:
    """Middleware that limits the bytes of all bodies being read or worked on."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self.held = app, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        own = 0

        def hold(size: int) -> None:
            nonlocal own
            if self.held + size > MAX_IN_FLIGHT:
                raise Busy("too many requests are being worked on: send it again later")
            own += size
            self.held += size

        try:
            scope["hold"] = hold
            await self.app(scope, receive, send)
        finally:
            self.held -= own


async def read_body(request: Request, limit: int = MAX_BODY) -> bytes:
    too_large = f"the body is past the limit of {limit // 2**20} MiB"
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLarge(too_large)
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "a compressed body is not read: send it as it is")
    chunks, size, clock = [], 0, asyncio.get_running_loop().time
    try:
        async with asyncio.timeout(SILENCE) as silence:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > limit:
                    raise TooLarge(too_large)
                request.scope["hold"](len(chunk))
                chunks.append(chunk)
                silence.reschedule(clock() + SILENCE)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body stopped coming") from None
    return b"".join(chunks)


async def work_on(body: bytes, work: Callable[[], T]) -> T:
    """Do work on a body, on a thread unless it is so small that handing over takes longer."""
    return work() if len(body) <= INLINE else await run_in_threadpool(work)
