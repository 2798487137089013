"""The dashboard's routes. The page and its scripts hold no data, so only they are unguarded."""

import asyncio
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles

from oncodrift.errors import InputError
from oncodrift.reports.page import PLOTLY, STATIC, to_json
from oncodrift.server.bodies import read_body
from oncodrift.server.dashboard.addresses import ViewName, ViewQuery
from oncodrift.server.dashboard.labelling import save_review
from oncodrift.server.dashboard.live_map import LiveMap
from oncodrift.server.dashboard.sample_list import list_csv
from oncodrift.server.dashboard.upload import MOST_BYTES, Upload, classify_upload
from oncodrift.server.dashboard.views import view
from oncodrift.server.guard import Guard
from oncodrift.server.service import Service
from oncodrift.stream.messages import ReviewMessage

T = TypeVar("T")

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

    @public.get("/dashboard/pulse")
    async def pulse(request: Request) -> Response:
        """The verdict, at once. Without the token it is null, as a browser logs each refusal."""
        try:
            await guard(request)
        except HTTPException:
            return _json(None)
        return _json(service.status().health)

    @private.get("/views/{name}")
    def show(name: ViewName, query: Annotated[ViewQuery, Depends()]) -> Response:
        return _json(view(name, query, service, live_map))

    @private.get("/samples.csv")
    def export(query: Annotated[ViewQuery, Depends()]) -> Response:
        with service.journal() as journal:
            return Response(list_csv(journal, query), media_type="text/csv")

    @private.post("/review")
    async def review(request: Request) -> Response:
        message = service.decoder.message("reviews", await read_body(request, 2**20))
        assert isinstance(message, ReviewMessage)
        service.loop.check_room()
        return _json(
            await asyncio.wrap_future(service.loop.submit(partial(save_review, message=message)))
        )

    @private.post("/classify")
    async def classify(request: Request, form: Annotated[str, Query(max_length=8000)]) -> Response:
        upload = _decoded(form, Upload)
        async with one_upload:
            body = await read_body(request, MOST_BYTES)
            return _json(await run_in_threadpool(classify_upload, upload, body, service, live_map))

    for router in (public, private):
        app.include_router(router, include_in_schema=False)


def _decoded(text: str | bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"the form cannot be read ({error}): reload the page") from None


def _json(value: object) -> Response:
    return Response(to_json(value), media_type="application/json")
