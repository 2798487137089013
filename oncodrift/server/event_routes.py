"""The engine's events as a server-sent stream."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service
from oncodrift.store.entries import StoredEvent
from oncodrift.store.queries import LAST

T = TypeVar("T")

EVENTS_AT_ONCE = 100
LOOK_EVERY, KEEP_ALIVE = 0.2, 15


class EventFeed:
    """The events for any number of listeners, at the cost of one.

    One task watches for a new event, and listeners at the same place share one read of the journal.
    """

    def __init__(self, service: Service, closing: threading.Event) -> None:
        self._service, self._closing = service, closing
        self._tasks: dict[object, asyncio.Task[Any]] = {}

    async def frames(self, after: int, follow: bool) -> AsyncIterator[bytes]:
        """The events after an id. Even a listener that comes as the service stops gets a page."""
        while True:
            latest = self._service.last_event
            page: dict[int, bytes] = await self._shared(self._read, after, latest)
            if page:
                yield b"".join(page.values())
                after = max(page)
            if self._closing.is_set():
                return
            if len(page) == EVENTS_AT_ONCE:
                continue
            if not follow:
                return
            while not await self._shared(self._watch, latest):
                yield b": idle\n\n"

    async def _shared(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: int) -> T:
        """Join the same work if it is under way. A listener that leaves does not cancel it."""
        key = work, arguments
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work(*arguments))
            self._tasks[key].add_done_callback(lambda _: self._tasks.pop(key))
        task: asyncio.Task[T] = self._tasks[key]
        return await asyncio.shield(task)

    async def _read(self, after: int, latest: int) -> dict[int, bytes]:
        """The next events' frames, by id. ``latest`` keeps an older read from being shared."""

        def read() -> list[StoredEvent]:
            with self._service.journal() as journal:
                return journal.events(after, EVENTS_AT_ONCE)

        return {
            event.id: b"id: %d\ndata: %s\n\n" % (event.id, msgspec.json.encode(event.flat()))
            for event in await run_in_threadpool(read)
        }

    async def _watch(self, latest: int) -> bool:
        """Wait for an event after ``latest``, or the end. False means that a keep-alive is due."""
        for _ in range(int(KEEP_ALIVE / LOOK_EVERY)):
            await asyncio.sleep(LOOK_EVERY)
            if self._service.last_event != latest or self._closing.is_set():
                return True
        return False


def add_events(
    router: APIRouter, schemas: Schemas, service: Service, closing: threading.Event
) -> None:
    media, feed = "text/event-stream", EventFeed(service, closing)

    @router.get("/v1/events", response_class=Response, **schemas.route(str, media=media))
    async def get_events(
        after: Annotated[int, Query(ge=0, le=LAST, description="The last id seen.")] = 0,
        follow: Annotated[bool, Query(description="Stay open for new events.")] = True,
        last_event_id: Annotated[int, Header(ge=0, le=LAST)] = 0,
    ) -> Response:
        """Server-sent events, from the first one on."""
        return StreamingResponse(feed.frames(max(after, last_event_id), follow), media_type=media)
