"""What has come in, by source and by sequencing run."""

from oncodrift.engine.summary import Summary
from oncodrift.reports.accuracy import source_section
from oncodrift.reports.page import Block, Cell, Chart, Link, Section, Table, Text
from oncodrift.reports.style import INK, axes, chart_text, percent, short_text
from oncodrift.server.dashboard.samples import search_place
from oncodrift.store.entries import Counts
from oncodrift.store.queries import Queries

SHOWN_RUNS = 60
COLUMNS = ("Samples", "Shift", "Accuracy", "Unclassified", "Labelled")
SHIFT_NOTE = (
    "Shift is how far profiles lay from the nearest subtype when they were called, as a multiple "
    "of the usual distance: about 1 is normal."
)


def intake_section(journal: Queries, summary: Summary | None) -> Section:
    sources, runs = journal.counts("source"), journal.counts("run", SHOWN_RUNS)
    if not sources:
        return Section("Sources and runs", [Text("No sample has arrived yet.")])
    rows = [[_link(counts.source), *_cells(counts)] for counts in reversed(sources)]
    blocks: list[Block] = [Table("Sources", ["Source", *COLUMNS], rows, SHIFT_NOTE)]
    if summary and summary.metrics.labels:
        blocks += source_section(summary).blocks
    if any(counts.distances for counts in runs):
        blocks.append(_shift_chart(runs[::-1]))
    if runs:
        rows = [[_link(counts.run), counts.source, *_cells(counts)] for counts in runs]
        blocks.append(Table("The latest sequencing runs", ["Run", "Source", *COLUMNS], rows))
    else:
        blocks.append(Text("No profile names its sequencing run. Give it as the field run."))
    return Section("Sources and runs", blocks)


def _link(name: str) -> Link:
    return Link(name or "(unnamed)", search_place(name))


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def _cells(counts: Counts) -> list[Cell]:
    shift = _ratio(counts.distance_sum, counts.distances)
    return [
        counts.samples,
        percent(None) if shift is None else f"{shift:.2f}",
        percent(_ratio(counts.right, counts.scored)),
        percent(_ratio(counts.unclassified, counts.samples - counts.reference)),
        percent(_ratio(counts.labelled, counts.samples)),
    ]


def _shift_chart(runs: list[Counts]) -> Chart:
    trace = {
        "y": [_ratio(counts.distance_sum, counts.distances) for counts in runs],
        "text": [chart_text(f"{counts.run}, {counts.source}") for counts in runs],
        "mode": "markers",
        "marker": {"color": INK, "size": 8},
        "hovertemplate": "%{text}: %{y:.2f}<extra></extra>",
    }
    named = range(len(runs) - 1, -1, -(len(runs) // 12 + 1))
    usual = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1}
    layout = axes(
        "Run, from oldest to newest",
        "Shift",
        xaxis={
            "tickvals": list(named),
            "ticktext": [short_text(runs[at].run) for at in named],
            "showgrid": False,
            "zeroline": False,
        },
        yaxis={"rangemode": "tozero"},
        shapes=[usual | {"line": {"width": 1, "dash": "dot"}}],
        height=340,
    )
    return Chart("Shift by sequencing run", [trace], layout)
