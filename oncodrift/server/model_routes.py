"""The routes that give the model and its versions, and roll back."""

import asyncio
import functools
import hashlib
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from oncodrift.engine.model import Model
from oncodrift.server.replies import reply
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service, ServiceStatus
from oncodrift.store.entries import Version
from oncodrift.store.packing import to_bytes
from oncodrift.store.queries import LAST

Number = Annotated[int, Path(ge=0, le=LAST)]


def add_models(router: APIRouter, schemas: Schemas, service: Service) -> None:
    binary = "application/octet-stream"

    @functools.lru_cache(1)
    def packed(model: Model) -> tuple[bytes, str]:
        data = to_bytes(model)
        return data, f'"{hashlib.sha256(data).hexdigest()}"'

    async def pin(version: int | None) -> Response:
        service.loop.check_room()
        await asyncio.wrap_future(service.loop.submit(lambda s: s.pin(version), alone=True))
        return reply(service.status())

    @router.get("/v1/model", response_class=Response, **schemas.route(str, media=binary))
    def get_model(request: Request) -> Response:
        """The model that makes the calls, as scorers fetch it. It honours If-None-Match."""
        data, tag = packed(service.model)
        headers = {"ETag": tag}
        if request.headers.get("if-none-match") == tag:
            return Response(status_code=304, headers=headers)
        return Response(data, media_type=binary, headers=headers)

    @router.get("/v1/versions", **schemas.route(list[Version]))
    def get_versions() -> Response:
        """The models that are retained."""
        with service.journal() as journal:
            return reply(journal.versions())

    @router.put("/v1/pin/{version}", **schemas.route(ServiceStatus))
    async def roll_back(version: Number) -> Response:
        """Make the calls with a retained model. Learning goes on, and issued calls stand."""
        return await pin(version)

    @router.delete("/v1/pin", **schemas.route(ServiceStatus))
    async def end_rollback() -> Response:
        """Make the calls with the latest model again."""
        return await pin(None)
