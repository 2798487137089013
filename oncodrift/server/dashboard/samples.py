"""The searchable list of samples."""

from collections.abc import Sequence
from urllib.parse import urlencode

from oncodrift.reports.page import Block, Cell, Link, Section, Table, Text
from oncodrift.reports.sample import CALL_COLUMNS, call_cells, subtype_cell
from oncodrift.store.entries import Arrived, Held
from oncodrift.store.queries import LAST, Only, Queries

PAGE = 25


def search_place(text: str, **more: str | int) -> str:
    return f"samples?{urlencode({'text': text, **more})}"


def list_section(
    journal: Queries, text: str, only: Only, before: int, classes: Sequence[str]
) -> Section:
    found = [(held, held.profile) for held in journal.samples(text, only, before, PAGE + 1)]
    rows = [_row(held, arrived, classes) for held, arrived in found[:PAGE] if arrived]
    columns = ["Sample", *CALL_COLUMNS, "Label", "Risk", "Source", "Run", "Number"]
    blocks: list[Block] = [Table("Newest first", columns, rows)]
    if not rows:
        blocks = [Text("No sample matches." if text or only else "No sample has arrived yet.")]
    if len(found) > PAGE and (last := found[PAGE - 1][1]):
        blocks.append(Link("Older samples", search_place(text, only=only, before=last.seq)))
    if before < LAST:
        blocks.append(Link("Back to the newest", search_place(text, only=only)))
    return Section("Samples", blocks)


def _row(held: Held, arrived: Arrived, classes: Sequence[str]) -> list[Cell]:
    call, details = arrived.record.call, arrived.details
    called: list[Cell] = (
        ["training", None, None] if arrived.reference else call_cells(call, classes)
    )
    risk = None if arrived.reference else call.risk_group
    known = [subtype_cell(held.label, classes), risk, details.source, details.run]
    link = Link(held.sample_id, f"sample?{urlencode({'id': held.sample_id})}")
    return [link, *called, *known, arrived.record.position]
