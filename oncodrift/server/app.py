"""The HTTP API of a learner, or the part of it that a scorer has."""

import threading
from collections.abc import Collection

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from oncodrift import __version__
from oncodrift.errors import InputError
from oncodrift.server.bodies import InFlight
from oncodrift.server.control_routes import add_controls
from oncodrift.server.dashboard.routes import add_dashboard
from oncodrift.server.event_routes import add_events
from oncodrift.server.group_routes import add_groups
from oncodrift.server.guard import SameSite, generated_token, make_guard
from oncodrift.server.message_routes import add_classify, add_intake
from oncodrift.server.model_routes import add_models
from oncodrift.server.observing import Observed, request_seconds
from oncodrift.server.prometheus import make_registry
from oncodrift.server.replies import Refusal, refuse, reply
from oncodrift.server.review_routes import add_review
from oncodrift.server.sample_routes import add_samples
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service
from oncodrift.server.status_routes import add_health, add_status
from oncodrift.stream.following import Follower
from oncodrift.stream.refusals import Fault


def make_app(
    service: Service | Follower,
    token: str | None = None,
    *,
    hosts: Collection[str] = (),
    any_host: bool = False,
) -> FastAPI:
    """The routes of a learner or a scorer.

    Besides loopback, it answers to the proxies named in ``hosts``, or to ``any_host``. With no
    ``token``, a learner takes the one that its state keeps, and the user who runs the service
    needs none. Behind a proxy everybody needs one, since all requests then come from one user.
    """
    admit_owner = not (token or hosts or any_host)
    if not token and isinstance(service, Service):
        token = generated_token(service.folder.path)
    app: FastAPI = FastAPIOffline(
        title="oncodrift",
        version=__version__,
        description="Cancer subtype calls from gene-expression profiles. For research use.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.closing = threading.Event()
    guard = make_guard(token, admit_owner=admit_owner)
    schemas, registry = Schemas(app), make_registry(service)
    router = APIRouter(dependencies=[Depends(guard)])
    add_classify(router, schemas, service.scorer, service.decoder)
    add_health(app, router, service, registry)
    if isinstance(service, Service):
        add_intake(router, schemas, service)
        add_samples(router, schemas, service, app.state.closing)
        add_controls(router, schemas, service)
        add_review(router, schemas, service)
        add_groups(router, schemas, service)
        add_status(router, schemas, service)
        add_models(router, schemas, service)
        add_events(router, schemas, service, app.state.closing)
    app.include_router(router)
    if isinstance(service, Service):
        add_dashboard(app, service, guard)
    for kind in (InputError, OSError, Fault, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(InFlight)
    app.add_middleware(SameSite, hosts, any_host)
    app.add_middleware(Observed, request_seconds(registry))
    return app


async def _explain(request: Request, error: Exception) -> Response:
    """Give any error as a refusal, so that all have one shape."""
    if isinstance(error, HTTPException):
        response = reply(Refusal(error.detail), error.status_code)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        causes = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        error = InputError("; ".join(causes))
    return refuse(error)
