"""The view of sources: how each is doing, and what it has sent."""

from oncodrift.engine.summary import Summary
from oncodrift.reports.page import Cell, Link, Section, Table, Text
from oncodrift.reports.source_health import lifetime_table, recent_blocks
from oncodrift.reports.style import percent
from oncodrift.server.dashboard.addresses import place
from oncodrift.store.entries import Counts
from oncodrift.store.queries import Queries

COLUMNS = ("Samples", "Labels outstanding", "Unclassified", "Accuracy", "Shift")
SHIFT_NOTE = (
    "Shift is how far profiles lay from the nearest subtype when they were called, as a multiple "
    "of the usual distance: about 1 is normal."
)


def source_sections(journal: Queries, summary: Summary | None) -> list[Section]:
    sources = journal.counts("source")
    if not sources:
        return [Section("Sources", [Text("No sample has arrived yet.")])]
    rows = [[samples_link(counts.source), *count_cells(counts)] for counts in reversed(sources)]
    blocks = recent_blocks(summary.health, samples_link) if summary else []
    blocks.append(Table("Received since the start", ["Source", *COLUMNS], rows, SHIFT_NOTE))
    if summary and summary.metrics.labels:
        blocks.append(lifetime_table(summary))
    return [Section("Sources", blocks)]


def samples_link(name: str) -> Link:
    """To the samples of a source."""
    return Link(name or "(unnamed)", place("samples", show="all", source=name))


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def count_cells(counts: Counts) -> list[Cell]:
    shift = _ratio(counts.distance_sum, counts.distances)
    return [
        counts.samples,
        counts.samples - counts.labelled,
        percent(_ratio(counts.unclassified, counts.samples - counts.reference)),
        percent(_ratio(counts.right, counts.scored)),
        percent(None) if shift is None else f"{shift:.2f}",
    ]
