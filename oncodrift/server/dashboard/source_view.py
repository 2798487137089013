"""The view of sources and sequencing runs: how each is doing, and what it has sent."""

from oncodrift.engine.summary import Summary
from oncodrift.reports.page import Block, Cell, Chart, Link, Section, Table, Text
from oncodrift.reports.source_health import lifetime_table, recent_blocks
from oncodrift.reports.style import INK, axes, chart_text, named_cells, percent, short_names
from oncodrift.server.dashboard.addresses import place
from oncodrift.store.entries import Counts
from oncodrift.store.queries import Queries

SHOWN_RUNS, CHARTED_RUNS = 60, 30
COLUMNS = ("Samples", "Labels outstanding", "Unclassified", "Accuracy", "Shift")
SHIFT_NOTE = (
    "Shift is how far profiles lay from the nearest subtype when they were called, as a multiple "
    "of the usual distance: about 1 is normal."
)


def source_sections(journal: Queries, summary: Summary | None) -> list[Section]:
    sources, runs = journal.counts("source"), journal.counts("run", SHOWN_RUNS)
    if not sources:
        return [Section("Sources", [Text("No sample has arrived yet.")])]
    rows = [[samples_link(counts.source), *_cells(counts)] for counts in reversed(sources)]
    blocks = recent_blocks(summary.health, samples_link) if summary else []
    blocks.append(Table("Received since the start", ["Source", *COLUMNS], rows, SHIFT_NOTE))
    if summary and summary.metrics.labels:
        blocks.append(lifetime_table(summary))
    return [Section("Sources", blocks), Section("Sequencing runs", _run_blocks(runs))]


def samples_link(name: str) -> Link:
    """To the samples of a source or a run."""
    return Link(name or "(unnamed)", place("samples", show="all", text=name))


def _run_blocks(runs: list[Counts]) -> list[Block]:
    if not runs:
        return [Text("No profile names its sequencing run. Give it as the field run.")]
    rows = [[samples_link(counts.run), counts.source, *_cells(counts)] for counts in runs]
    table = Table("The latest runs, newest first", ["Run", "Source", *COLUMNS], rows)
    measured = [counts for counts in runs if counts.distances][:CHARTED_RUNS]
    return [_shift_chart(measured), table] if measured else [table]


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def _cells(counts: Counts) -> list[Cell]:
    shift = _ratio(counts.distance_sum, counts.distances)
    return [
        counts.samples,
        counts.samples - counts.labelled,
        percent(_ratio(counts.unclassified, counts.samples - counts.reference)),
        percent(_ratio(counts.right, counts.scored)),
        percent(None) if shift is None else f"{shift:.2f}",
    ]


def _shift_chart(runs: list[Counts]) -> Chart:
    """A row for each run, since ids are too long to stand side by side."""
    shared = len({counts.run for counts in runs}) < len(runs)
    names = [f"{c.run} ({c.source})" if shared else c.run for c in runs]
    trace = {
        "x": [_ratio(counts.distance_sum, counts.distances) for counts in runs],
        "y": [*range(len(runs))],
        "text": [chart_text(f"{counts.run}, {counts.source}") for counts in runs],
        "mode": "markers",
        "marker": {"color": INK, "size": 8},
        "hovertemplate": "%{text}: %{x:.2f}<extra></extra>",
    }
    usual = {"type": "line", "yref": "paper", "x0": 1, "x1": 1, "y0": 0, "y1": 1}
    rows = named_cells(short_names(names)) | {"range": [len(runs) - 0.5, -0.5], "showgrid": True}
    layout = axes(
        "Shift",
        "Run, newest first",
        xaxis={"rangemode": "tozero"},
        yaxis=rows,
        shapes=[usual | {"line": {"width": 1, "dash": "dot"}}],
        height=110 + 18 * len(runs),
    )
    return Chart("Shift by sequencing run", [trace], layout, least_width=460)
