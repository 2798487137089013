"""The routes that list the unnamed groups, and name or dismiss one."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from msgspec import Meta, Struct

from oncodrift.groups.members import KEPT_POSITIONS
from oncodrift.server.bodies import read_body
from oncodrift.server.replies import reply
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service
from oncodrift.store.queries import LAST
from oncodrift.stream import naming
from oncodrift.stream.decoding import decode_one
from oncodrift.stream.messages import Name
from oncodrift.stream.naming import Decision, OpenGroup
from oncodrift.stream.state import State

MOST_BYTES = 2**20
GroupNumber = Annotated[int, Path(ge=1, le=LAST)]


class Naming(Struct, frozen=True, forbid_unknown_fields=True):
    """A group's name, and the ids of the ``members`` that get it. Left out, they all do."""

    name: Name
    members: Annotated[list[Name], Meta(max_length=KEPT_POSITIONS)] | None = None


class GroupList(Struct, frozen=True):
    """The groups that wait for a decision, and the decisions so far, the latest first."""

    groups: list[OpenGroup]
    decisions: list[Decision]


def add_groups(router: APIRouter, schemas: Schemas, service: Service) -> None:
    async def decide(work: Callable[[State], Decision]) -> Response:
        service.loop.check_room()
        return reply(await asyncio.wrap_future(service.loop.submit(work)))

    @router.get("/v1/groups", **schemas.route(GroupList))
    def get_groups() -> Response:
        """The groups of samples that may be of a new subtype."""
        groups = service.groups
        with service.journal() as journal:
            return reply(GroupList(naming.with_samples(groups, journal), naming.decisions(journal)))

    @router.post("/v1/groups/{group}/name", **schemas.route(Decision, Naming))
    async def name_group(group: GroupNumber, request: Request) -> Response:
        """Make a group a class. It answers once the model has learned its members."""
        body, media = await read_body(request, MOST_BYTES), request.headers.get("content-type", "")
        asked = decode_one(body, Naming, media)
        return await decide(lambda s: naming.name_group(s, group, asked.name, asked.members))

    @router.post("/v1/groups/{group}/dismiss", **schemas.route(Decision))
    async def dismiss_group(group: GroupNumber) -> Response:
        """Say that a group is no subtype, so that samples like its members are called as usual."""
        return await decide(lambda state: naming.dismiss_group(state, group))
