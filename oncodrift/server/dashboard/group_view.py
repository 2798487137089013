"""The view of unnamed groups: the list, and the page on which one is named or dismissed."""

from collections.abc import Sequence

from msgspec import Struct

from oncodrift.groups.members import GroupSummary
from oncodrift.phrases import some
from oncodrift.reports.group_pages import (
    MAPPED_MEMBERS,
    NO_GROUP,
    GroupEvidence,
    group_account,
    group_blocks,
    group_table,
    group_title,
)
from oncodrift.reports.page import Block, Cell, Link, Section, Table, Text
from oncodrift.reports.style import count_of
from oncodrift.server.dashboard.addresses import place
from oncodrift.server.dashboard.live_map import LiveMap, Marked
from oncodrift.server.dashboard.sample_page import stored_profile
from oncodrift.server.dashboard.timeline import clock_time
from oncodrift.server.service import Service
from oncodrift.store.queries import Queries
from oncodrift.stream.naming import Decision, decisions


class GroupFacts(Struct):
    """What the naming form needs. Each of ``members`` is a row under ``MEMBER_COLUMNS``."""

    group: int
    members: list[list[Cell]]


def group_link(group: GroupSummary) -> Link:
    return Link(group_title(group), place("groups", id=str(group.group)))


def waiting_groups(groups: Sequence[GroupSummary]) -> list[Section]:
    """For the overview, which has no such section while there is no group."""
    return [Section("Groups", [group_table(groups, group_link)])] if groups else []


def group_view(
    number: str, service: Service, journal: Queries, live_map: LiveMap, classes: Sequence[str]
) -> tuple[list[Section], GroupFacts | None]:
    """The page of the group with that number, or with none, the list."""
    groups, model = service.groups, service.model
    group = next((group for group in groups if str(group.group) == number), None)
    if group is None:
        return [_list_section(groups, decisions(journal), number)], None
    evidence = GroupEvidence.of(group, journal, model)
    marked = [
        Marked(member.sample_id, stored_profile(journal, own, model), own.record.call.top, own.seq)
        for member in evidence.members[-MAPPED_MEMBERS:]
        if (own := member.profile)
    ]
    blocks = [
        Text(group_account(group)),
        *group_blocks(evidence),
        live_map.chart(classes, marked, ringed_as=f"Group {group.group}"),
    ]
    return [Section(group_title(group), blocks)], GroupFacts(group.group, evidence.member_rows())


def _list_section(groups: Sequence[GroupSummary], decided: list[Decision], asked: str) -> Section:
    blocks: list[Block] = []
    if own := next((each for each in decided if str(each.group) == asked), None):
        blocks.append(Text(f"Group {asked}: {_outcome(own)}."))
    elif asked:
        blocks.append(
            Text(f"No group {asked} is open. One closes when labels, or a batch, explain it.")
        )
    blocks.append(group_table(groups, group_link) if groups else Text(NO_GROUP))
    if decided:
        rows: list[list[Cell]] = [
            [f"Group {each.group}", clock_time(each.decided), _outcome(each), _samples(each)]
            for each in decided
        ]
        blocks.append(Table("Decisions", ["Group", "Time", "Decision", "Samples"], rows))
    return Section("Groups", blocks)


def _outcome(decision: Decision) -> str:
    if decision.name is None:
        return "dismissed"
    return f"named {decision.name}, with {count_of(len(decision.samples), 'sample')}"


def _samples(decision: Decision) -> Cell:
    if decision.name is None:
        return some(decision.samples)
    return Link(some(decision.samples), place("samples", show="all", text=decision.name))
