"""The review list and the other lists of samples, and their export."""

from collections.abc import Sequence

from msgspec import Struct

from oncodrift.reports.page import Block, Cell, Link, Links, Section, Table, Text
from oncodrift.reports.review import DONE, REASON_NAMES, REVIEW_COLUMNS, review_rows
from oncodrift.reports.sample import CALL_COLUMNS, call_cells, subtype_cell
from oncodrift.reports.spreadsheet import csv_text
from oncodrift.server.dashboard.addresses import ViewQuery, place, run_link
from oncodrift.store.browsing import Listed, Listing, browse, list_sizes, walk
from oncodrift.store.entries import StoredSample
from oncodrift.store.queries import Queries
from oncodrift.store.reasons import REASONS, open_reasons

PAGE, OFFERED_RUNS = 25, 200
NAMES: dict[Listing, str] = {
    "review": "To review",
    **{reason: REASON_NAMES[reason] for reason in REASONS},
    "unlabelled": "No label",
    "reviewed": "Reviewed",
    "all": "All samples",
}
ORDERS: dict[Listing, str] = {
    "unlabelled": "those whose label would teach most come first",
    "reviewed": "the newest sample first",
    "all": "the newest first",
}
"""Of the lists that are no part of the review list."""


class ListFacts(Struct):
    """What the page needs beside the table: the filters' choices, and each row's entry."""

    lists: list[tuple[Listing, str, int]]
    sources: list[str]
    runs: list[str]
    entries: list[int]


def list_view(
    journal: Queries, query: ViewQuery, classes: Sequence[str]
) -> tuple[Section, ListFacts]:
    found = browse(journal, query.show, query.only, query.cursor, PAGE + 1)
    shown, sizes = found[:PAGE], list_sizes(journal, query.only)
    blocks: list[Block] = [*reason_links(sizes, query)]
    if shown:
        order = ORDERS.get(query.show, "the most pressing first")
        caption = f"{NAMES[query.show]} ({sizes[query.show]:,}): {order}"
        blocks.append(sample_table(caption, shown, query, classes))
    else:
        blocks += _empty(journal, query, sizes)
    if len(found) > PAGE:
        blocks.append(Link("Next page", place("samples", shown[-1].cursor, **query.listed)))
    if query.after:
        blocks.append(Link("First page", place("samples", **query.listed)))
    runs = (c.run for c in journal.counts("run", OFFERED_RUNS) if query.source in ("", c.source))
    facts = ListFacts(
        [(listing, name, sizes[listing]) for listing, name in NAMES.items()],
        sorted(counts.source for counts in journal.counts("source")),
        [*dict.fromkeys(runs)],
        [row.cursor.seq for row in shown],
    )
    return Section("Samples" if query.show in ORDERS else "Review list", blocks), facts


def reason_links(sizes: dict[Listing, int], query: ViewQuery) -> list[Links]:
    """Each reason's count, as a link to its samples under the same filter."""
    listings: tuple[Listing, ...] = ("review", *REASONS)
    links = [
        Link(f"{NAMES[each]}: {sizes[each]:,}", place("samples", **query.listed | {"show": each}))
        for each in listings
        if sizes[each]
    ]
    return [Links(links)] if links else []


def _empty(journal: Queries, query: ViewQuery, sizes: dict[Listing, int]) -> list[Block]:
    if not journal.totals().samples:
        return [Text("No sample has arrived.")]
    text = "No sample is in this list."
    if query.show == "review" and not any(query.only) and not sizes["review"]:
        text = "Nothing is left to review."
    everything = Link("Look among all samples", place("samples", **query.listed | {"show": "all"}))
    return [Text(text)] if query.show == "all" else [Text(text), everything]


def sample_place(listed: Listed, query: ViewQuery) -> str:
    """A sample's page, which knows its place in the list, so that it can lead to the next."""
    return place("sample", listed.cursor, id=listed.stored.sample_id, **query.listed)


def sample_table(
    caption: str,
    shown: Sequence[Listed],
    query: ViewQuery,
    classes: Sequence[str],
    *,
    of_one_run: bool = False,
) -> Table:
    """Samples as rows. A column that says nothing of any of them is left out."""
    rows = [_cells(listed, query, classes) for listed in shown]
    known = ("Source", "Run") if of_one_run else ()
    columns = [name for name in rows[0] if name not in known and any(row[name] for row in rows)]
    return Table(caption, columns, [[row[name] for name in columns] for row in rows])


def _cells(listed: Listed, query: ViewQuery, classes: Sequence[str]) -> dict[str, Cell]:
    stored, arrival = listed.stored, listed.stored.profile
    assert arrival, "only a sample with its profile is listed"
    call, details = arrival.record.call, arrival.details
    called: list[Cell] = ["training", None, None]
    if not arrival.reference:
        called = call_cells(call, classes)
    return {
        "Sample": Link(stored.sample_id, sample_place(listed, query)),
        "Review": _review_cell(stored),
        **dict(zip(CALL_COLUMNS, called, strict=True)),
        "Label": subtype_cell(stored.label, classes),
        "Risk": None if arrival.reference else call.risk_group,
        "Patient": details.patient_id,
        "Source": details.source,
        "Run": run_link(details.source, details.run) if details.run else None,
        "Number": arrival.record.position,
    }


def _review_cell(stored: StoredSample) -> str | None:
    if reasons := open_reasons(stored):
        return "; ".join(REASON_NAMES[reason] for reason in reasons)
    review = stored.reviewed
    return f"{DONE[review.action]} by {review.reviewer}" if review else None


def list_csv(journal: Queries, query: ViewQuery) -> str:
    """The whole of a list, in its order."""
    samples = (listed.stored for listed in walk(journal, query.show, query.only))
    return csv_text(REVIEW_COLUMNS, review_rows(samples))
