"""The engine's events as a server-sent stream."""

import asyncio
import threading
from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service
from oncodrift.store.entries import StoredEvent
from oncodrift.store.queries import LAST

EVENTS_AT_ONCE = 100
LOOK_EVERY, KEEP_ALIVE = 0.2, 15


def add_events(
    router: APIRouter, schemas: Schemas, service: Service, closing: threading.Event
) -> None:
    media = "text/event-stream"

    def stored(after: int) -> list[StoredEvent]:
        with service.journal() as journal:
            return journal.events(after, EVENTS_AT_ONCE)

    async def frames(after: int, follow: bool) -> AsyncIterator[bytes]:
        while not closing.is_set():
            seen, events = service.changes, await run_in_threadpool(stored, after)
            for event in events:
                yield b"id: %d\ndata: %s\n\n" % (event.id, msgspec.json.encode(event.flat()))
                after = event.id
            if len(events) == EVENTS_AT_ONCE:
                continue
            if not follow:
                return
            for _ in range(int(KEEP_ALIVE / LOOK_EVERY)):
                await asyncio.sleep(LOOK_EVERY)
                if service.changes != seen or closing.is_set():
                    break
            else:
                yield b": idle\n\n"

    @router.get("/v1/events", response_class=Response, **schemas.route(str, media=media))
    async def get_events(
        after: Annotated[int, Query(ge=0, le=LAST, description="The last id seen.")] = 0,
        follow: Annotated[bool, Query(description="Stay open for new events.")] = True,
        last_event_id: Annotated[int, Header(ge=0, le=LAST)] = 0,
    ) -> Response:
        """Server-sent events, from the first one on."""
        return StreamingResponse(frames(max(after, last_event_id), follow), media_type=media)
