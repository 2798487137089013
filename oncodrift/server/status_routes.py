"""The routes that say how the service is doing."""

from fastapi import APIRouter, FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from oncodrift.server.replies import reply
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service, ServiceStatus
from oncodrift.store.topics import Gap, Topics
from oncodrift.stream.following import Follower

LISTED_GAPS = 1000


def add_health(
    app: FastAPI, guarded: APIRouter, service: Service | Follower, registry: CollectorRegistry
) -> None:
    @app.get("/healthz")
    async def alive() -> Response:
        """200 while the process answers."""
        return reply({"alive": True})

    @app.get("/readyz", responses={503: {"description": "Not ready; the log says why"}})
    async def ready() -> Response:
        """200 while the journal takes messages and Kafka, if it is used, can be reached."""
        working = service.problem() is None
        return reply({"ready": working}, 200 if working else 503)

    @guarded.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def add_status(router: APIRouter, schemas: Schemas, service: Service) -> None:
    @router.get("/v1/status", **schemas.route(ServiceStatus))
    async def get_status() -> Response:
        """The counts held, the lag, the model in use, and its health."""
        return reply(service.status())

    @router.get("/v1/gaps", **schemas.route(list[Gap]))
    def get_gaps() -> Response:
        """What Kafka lost before it was read, the latest first."""
        with service.journal() as journal:
            return reply(Topics(journal.sql).gaps(LISTED_GAPS))
