"""The routes that look up what is held, and erase a sample."""

import asyncio
import datetime
import threading
from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec.structs import asdict, replace

from oncodrift.checks.outcomes import CheckResult
from oncodrift.engine.records import Flag
from oncodrift.server.replies import reply
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service, ServiceStatus
from oncodrift.store.entries import Logged
from oncodrift.stream.answers import Answer
from oncodrift.stream.check_results import check_results
from oncodrift.stream.checking import flag_names
from oncodrift.stream.messages import GeneList
from oncodrift.stream.refusals import Unknown
from oncodrift.stream.state import State

LOOK_EVERY = 0.05
FORGET_WITHIN = 2.0
"""Seconds for which other messages wait for a rebuild, before they go on beside it."""


class SampleRecord(Answer, frozen=True, kw_only=True):
    """The call that was issued, the label and outcome that stand, and every message about it.

    ``flags`` are those that stand now, and ``issued_flags`` those that the call had.
    """

    position: int
    reference: bool
    doubtful: bool
    patient_id: str | None
    run: str | None
    control: str | None
    date: datetime.date | None
    covariates: dict[str, float | str]
    units: str | None
    time: float | None
    event: bool | None
    issued_flags: tuple[Flag, ...]
    checks: list[CheckResult]
    history: list[Logged]


def add_samples(
    router: APIRouter, schemas: Schemas, service: Service, closing: threading.Event
) -> None:
    @router.get("/v1/samples/{sample_id:path}", **schemas.route(SampleRecord))
    def get_sample(sample_id: str) -> Response:
        """A sample's call, label, outcome and history."""
        with service.journal() as journal:
            held, history = journal.sample(sample_id), journal.history(sample_id)
            checks = check_results(journal, held) if held else []
        if held is None or (profile := held.profile) is None:
            waits = "; a label or an outcome waits for it" if held else ""
            raise Unknown(f"the state holds no profile of {sample_id!r}{waits}")
        outcome = held.outcome
        record = SampleRecord(
            **asdict(replace(profile.record.call, flags=flag_names(held))),
            **asdict(profile.details),
            sample_id=sample_id,
            label=held.label,
            doubtful=held.doubtful,
            position=profile.record.position,
            reference=profile.reference,
            time=outcome.time if outcome else None,
            event=outcome.event if outcome else None,
            issued_flags=profile.record.call.flags,
            checks=checks,
            history=history,
        )
        return reply(record)

    @router.delete("/v1/samples/{sample_id:path}", **schemas.route(ServiceStatus))
    async def forget_sample(
        sample_id: str,
        wait: Annotated[bool, Query(description="Answer only once the model is rebuilt.")] = True,
    ) -> Response:
        """Erase a sample, and rebuild the model without it. Other messages are taken meanwhile."""

        def forget(state: State) -> None:
            state.forget(sample_id, patience=FORGET_WITHIN if wait else 0)

        service.loop.check_room()
        await asyncio.wrap_future(service.loop.submit(forget, alone=True))
        while wait and service.rebuilding and not (service.loop.problem or closing.is_set()):
            await asyncio.sleep(LOOK_EVERY)
        return reply(service.status())

    @router.get("/v1/gene-lists/{digest}", **schemas.route(GeneList))
    def get_gene_list(digest: str) -> Response:
        """The gene ids that were registered under a hash."""
        if (genes := service.gene_list(digest)) is None:
            raise Unknown(f"the gene list {digest!r} has not been registered")
        return reply(GeneList(genes))
