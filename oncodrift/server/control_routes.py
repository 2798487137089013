"""The route that gives each control material's runs, for a Levey-Jennings chart."""

import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec import Struct
from msgspec.structs import asdict

from oncodrift.server.replies import reply
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service
from oncodrift.store.entries import ControlResult
from oncodrift.store.queries import Queries


class ControlRun(ControlResult, frozen=True, kw_only=True):
    """One control, with the subtype that it was given."""

    sample_id: str
    run: str | None
    date: datetime.date | None
    top: str | None


class Material(Struct, frozen=True):
    """A source's latest runs of one control material, the oldest first."""

    source: str
    control: str
    runs: list[ControlRun]


def add_controls(router: APIRouter, schemas: Schemas, service: Service) -> None:
    @router.get("/v1/controls", **schemas.route(list[Material]))
    def get_controls(
        source: str | None = None,
        limit: Annotated[int, Query(ge=1, le=1000, description="Runs of each material.")] = 100,
    ) -> Response:
        """The controls, each with its place on its material's chart."""
        with service.journal() as journal:
            chosen = [pair for pair in journal.materials() if source in (None, pair[0])]
            return reply([Material(*pair, _runs(journal, *pair, limit)) for pair in chosen])


def _runs(journal: Queries, source: str, material: str, limit: int) -> list[ControlRun]:
    return [
        ControlRun(
            **asdict(sample.comparison),
            sample_id=sample.sample_id,
            run=sample.profile.details.run,
            date=sample.profile.details.date,
            top=sample.profile.record.call.top,
        )
        for sample in journal.control_series(source, material, limit)
        if sample.profile and sample.comparison
    ]
