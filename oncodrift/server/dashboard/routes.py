"""The dashboard's routes. The page and its scripts hold no data, so only they are unguarded."""

import asyncio
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles

from oncodrift.reports.page import PLOTLY, STATIC, to_json
from oncodrift.server.bodies import read_body
from oncodrift.server.dashboard.live_map import LiveMap
from oncodrift.server.dashboard.upload import MOST_BYTES, classify_file
from oncodrift.server.dashboard.views import Asked, ViewName, view
from oncodrift.server.guard import Guard
from oncodrift.server.service import Service

_OWN = files(__package__) / "static"
ASSETS = {file.name: Path(str(file)) for file in (PLOTLY, *STATIC.iterdir(), *_OWN.iterdir())}
# Plotly writes style attributes, and draws heat maps and saved images through data addresses.
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# A browser must ask before it reuses a file, or it would keep old scripts after an upgrade.
HEADERS = {"Cache-Control": "no-cache", "Content-Security-Policy": POLICY}


def add_dashboard(app: FastAPI, service: Service, guard: Guard) -> None:
    public, private = APIRouter(), APIRouter(prefix="/dashboard", dependencies=[Depends(guard)])
    live_map, one_upload = LiveMap(service), asyncio.Lock()

    @public.get("/")
    def page(request: Request) -> Response:
        return static("index.html", request)

    @public.get("/dashboard/static/{name}")
    def static(name: str, request: Request) -> Response:
        if name not in ASSETS:
            raise HTTPException(404, "there is no such file")
        response = StaticFiles().file_response(ASSETS[name], ASSETS[name].stat(), request.scope)
        response.headers.update(HEADERS)
        return response

    @public.get("/dashboard/access")
    async def access(request: Request) -> Response:
        """Asking first spares the page a refused request, which a browser logs as an error."""
        try:
            await guard(request)
        except HTTPException:
            return _json(False)
        return _json(True)

    @private.get("/views/{name}")
    def show(name: ViewName, asked: Annotated[Asked, Depends()]) -> Response:
        return _json(view(name, asked, service, live_map))

    @private.post("/classify")
    async def classify(
        request: Request,
        name: Annotated[str, Query(max_length=255)],
        source: Annotated[str, Query(max_length=200)] = "",
        place: bool = False,
    ) -> Response:
        async with one_upload:
            content, on = await read_body(request, MOST_BYTES), live_map if place else None
            return _json(await run_in_threadpool(classify_file, name, content, source, service, on))

    for router in (public, private):
        app.include_router(router, include_in_schema=False)


def _json(value: object) -> Response:
    return Response(to_json(value), media_type="application/json")
