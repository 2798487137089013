"""The list of samples to work through, and its export."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from oncodrift.reports.page import Block, Cell, Link, Section, Table, Text
from oncodrift.reports.sample import CALL_COLUMNS, call_cells, subtype_cell
from oncodrift.reports.spreadsheet import csv_text
from oncodrift.server.dashboard.addresses import ViewQuery, place
from oncodrift.store.browsing import QUEUES, Listed, Listing, browse, browse_all, queue_sizes
from oncodrift.store.queries import Queries

PAGE = 25
NAMES: dict[Listing, str] = {
    "review": "To review",
    "all": "All samples",
    "doubtful": "Doubtful label",
    "disputed": "Label and call differ",
    "audit": "Chosen for audit",
    "uncalled": "Not called, no label",
    "resolved": "Not called, labelled",
    "unlabelled": "Called, no label",
    "agreed": "Label and call agree",
    "training": "Training cohort",
}
ORDERS: dict[Listing, str] = {
    "review": "labels in doubt first, then audits, then those whose label would teach most",
    "uncalled": "those whose label would teach most come first",
    "unlabelled": "those whose label would teach most come first",
    "audit": "called samples drawn at random, whose labels keep the calls checked",
}
EXPORTED = (
    *("sample_id", "queue", "status", "top", "confidence", "reason", "label", "risk_group"),
    *("source", "run", "patient_id", "date", "position"),
)


class ListFacts(Struct):
    """What the page needs beside the table: each list's name and size, and each row's entry."""

    lists: list[tuple[Listing, str, int]]
    entries: list[int]


def list_view(
    journal: Queries, query: ViewQuery, classes: Sequence[str]
) -> tuple[Section, ListFacts]:
    found = browse(journal, query.show, query.text, query.cursor, PAGE + 1)
    shown, sizes, name = found[:PAGE], queue_sizes(journal), NAMES[query.show]
    columns = ["Sample", "Queue", *CALL_COLUMNS, "Label", "Risk", "Source", "Run", "Number"]
    caption = f"{name}: {ORDERS.get(query.show, 'the newest first')}"
    blocks: list[Block] = [Table(caption, columns, [_row(row, query, classes) for row in shown])]
    if not shown:
        blocks = [Text("No sample is in this list." if sizes["all"] else "No sample has arrived.")]
    if not shown and sizes["all"] and query.show != "all":
        blocks.append(Link("Look among all samples", place("samples", show="all", text=query.text)))
    if len(found) > PAGE:
        later = place("samples", shown[-1].cursor, show=query.show, text=query.text)
        blocks.append(Link("Next page", later))
    if query.after:
        blocks.append(Link("First page", place("samples", show=query.show, text=query.text)))
    lists = [(listing, title, sizes[listing]) for listing, title in NAMES.items()]
    return Section("Samples", blocks), ListFacts(lists, [row.cursor.seq for row in shown])


def sample_place(listed: Listed, query: ViewQuery) -> str:
    """A sample's page, which knows its place in the list, so that it can lead to the next."""
    sample_id = listed.stored.sample_id
    return place("sample", listed.cursor, id=sample_id, show=query.show, text=query.text)


def _row(listed: Listed, query: ViewQuery, classes: Sequence[str]) -> list[Cell]:
    stored, arrival = listed.stored, listed.stored.profile
    assert arrival, "only a sample with a profile has a queue"
    call, details = arrival.record.call, arrival.details
    called: list[Cell] = [None] * 3 if arrival.reference else call_cells(call, classes)
    return [
        Link(stored.sample_id, sample_place(listed, query)),
        NAMES[QUEUES[listed.cursor.queue]],
        *called,
        subtype_cell(stored.label, classes),
        None if arrival.reference else call.risk_group,
        details.source,
        details.run,
        arrival.record.position,
    ]


def list_csv(journal: Queries, query: ViewQuery) -> str:
    """The whole of a list, in its order."""

    def rows() -> Iterator[Sequence[object]]:
        for cursor, stored in browse_all(journal, query.show, query.text):
            if arrival := stored.profile:
                call, details = arrival.record.call, arrival.details
                issued = call.status, call.top, call.confidence, call.reason
                yield (
                    *(stored.sample_id, QUEUES[cursor.queue]),
                    *([None] * len(issued) if arrival.reference else issued),
                    *(stored.label, None if arrival.reference else call.risk_group),
                    *(details.source, details.run, details.patient_id, details.date),
                    arrival.record.position,
                )

    return csv_text(EXPORTED, rows())
