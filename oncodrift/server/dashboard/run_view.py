"""The views of sequencing runs: all of them with their controls, and one with its samples."""

from collections.abc import Sequence

from oncodrift.checks.outcomes import FLAG_OF
from oncodrift.monitoring.verdict import Tone
from oncodrift.reports.controls import (
    CHARTED_RUNS,
    GATE_EVENTS,
    SHOWN_EVENTS,
    SHOWN_MATERIALS,
    failure_blocks,
    gate_blocks,
    gate_text,
    latest_series,
    levey_jennings,
)
from oncodrift.reports.page import (
    Block,
    Cell,
    Chart,
    Figure,
    Figures,
    Headline,
    Link,
    Notice,
    Section,
    Table,
    Text,
)
from oncodrift.reports.review import REASON_NAMES
from oncodrift.reports.style import (
    INK,
    axes,
    chart_text,
    count_of,
    named_cells,
    sentence,
    short_names,
)
from oncodrift.server.dashboard.addresses import ViewQuery, place, run_link, sample_link
from oncodrift.server.dashboard.sample_list import reason_links, sample_table
from oncodrift.server.dashboard.source_view import COLUMNS, SHIFT_NOTE, count_cells
from oncodrift.server.dashboard.timeline import clock_time
from oncodrift.store.browsing import Filter, browse, list_sizes
from oncodrift.store.entries import Counts, StoredSample
from oncodrift.store.queries import Queries

SHOWN_RUNS, SHOWN_SAMPLES = 60, 100
LATER_RUNS = 5
"""A run's chart goes on for so many runs after it."""

VERDICTS: dict[str, tuple[Tone, str, str]] = {
    "failed": ("bad", "Failed", "The control failed: check the run before any result is released"),
    "passed": ("good", "Passed", "The control passed"),
    "not_made": ("neutral", "Not judged", "The control could not be judged yet"),
}
"""By a control's outcome, the gravest first: its tone, its word and a run's headline."""

NO_CONTROL = "Name a control material in the field or column control of its profile."


def runs_sections(journal: Queries) -> list[Section]:
    runs = journal.counts("run", SHOWN_RUNS)
    blocks: list[Block] = [Text("No profile names its sequencing run. Give it as the field run.")]
    if runs:
        columns = ["Run", "Source", "Control", "To review", *COLUMNS]
        rows = [_run_row(journal, counts) for counts in runs]
        blocks = [Table("The latest runs, newest first", columns, rows, SHIFT_NOTE)]
    if measured := [counts for counts in runs if counts.distances][:CHARTED_RUNS]:
        blocks.append(_shift_chart(measured))
    charts = map(levey_jennings, latest_series(journal))
    failures = failure_blocks(journal.events_of(["control_failed"], SHOWN_EVENTS), run_link)
    controls = [*failures, *charts] or [Text(f"No control has arrived. {NO_CONTROL}")]
    return [Section("Sequencing runs", blocks), Section("Controls", controls)]


def run_sections(journal: Queries, query: ViewQuery, classes: Sequence[str]) -> list[Section]:
    """One run's page."""
    listed, title = ViewQuery(source=query.source, run=query.run, show="all"), f"Run {query.run}"
    controls = journal.controls_of_run(query.source, query.run)
    sizes = list_sizes(journal, listed.only)
    if not (query.source and query.run and (controls or sizes["all"])):
        return [Section(title, [Text("No profile of this source and run is held.")])]
    shown = browse(journal, "all", listed.only, limit=SHOWN_SAMPLES)
    figures = [
        Figure("Source", query.source),
        Figure("Samples", f"{sizes['all']:,}", f"and {count_of(len(controls), 'control')}"),
        Figure("To review", f"{sizes['review']:,}", f"{sizes['reviewed']:,} reviewed"),
        Figure("Last received", _last_received(journal, [*controls, *(s.stored for s in shown)])),
    ]
    blocks: list[Block] = [_run_headline(controls), Figures(figures)]
    if controls:
        blocks += [_control_table(controls), *_run_charts(journal, controls, query.run)]
    samples: list[Block] = [*reason_links(sizes, listed)]
    if shown:
        samples.append(sample_table("The newest first", shown, listed, classes, of_one_run=True))
    if sizes["all"] > len(shown):
        samples.append(Link("The rest", place("samples", shown[-1].cursor, **listed.listed)))
    samples = samples or [Text("None has arrived.")]
    return [Section(title, blocks), Section("Its samples", [*samples, Notice()])]


def lab_warnings(journal: Queries, *, held: bool) -> list[Block]:
    """For the overview: results that may be wrong whatever the model does, and a held model."""
    sizes, found = list_sizes(journal), list[Block]()
    links = [
        Link(
            f"{REASON_NAMES[each]}: {count_of(sizes[each], 'sample')}", place("samples", show=each)
        )
        for each in FLAG_OF.values()
        if sizes[each]
    ]
    if links:
        found.append(Headline("bad", "Flagged samples wait for review", links))
    if held:
        why = [*map(gate_text, journal.events_of(["model_held"], 1))]
        found.append(Headline("warning", "The gate is holding a new model back", why))
    return found


def gate_sections(journal: Queries) -> list[Section]:
    blocks = gate_blocks(journal.events_of(GATE_EVENTS, SHOWN_EVENTS))
    return [Section("New models", blocks)] if blocks else []


def _verdict(controls: Sequence[StoredSample]) -> tuple[Tone, str, str] | None:
    outcomes = {control.comparison.outcome for control in controls if control.comparison}
    return next((VERDICTS[outcome] for outcome in VERDICTS if outcome in outcomes), None)


def _run_row(journal: Queries, counts: Counts) -> list[Cell]:
    link, control = run_link(counts.source, counts.run), None
    if verdict := _verdict(journal.controls_of_run(counts.source, counts.run)):
        control = Link(verdict[1], link.place, verdict[0])
    waiting = list_sizes(journal, Filter(counts.source, counts.run))["review"]
    return [link, counts.source, control or "none", waiting, *count_cells(counts)]


def _run_headline(controls: Sequence[StoredSample]) -> Headline:
    if (verdict := _verdict(controls)) is None:
        return Headline("neutral", "This run has no control", [NO_CONTROL])
    return Headline(verdict[0], verdict[2])


def _control_table(controls: Sequence[StoredSample]) -> Table:
    rows: list[list[Cell]] = [
        [
            sample_link(control.sample_id),
            control.profile.details.control,
            VERDICTS[control.comparison.outcome][1],
            sentence(control.comparison.reason),
        ]
        for control in controls[:SHOWN_SAMPLES]
        if control.profile and control.comparison
    ]
    return Table("Its controls", ["Control", "Material", "Result", "Evidence"], rows)


def _run_charts(journal: Queries, controls: Sequence[StoredSample], run: str) -> list[Block]:
    """A chart for each material, of the runs around this one."""
    profiles = [control.profile for control in controls if control.profile]
    last = {(each.details.control or "").casefold(): each for each in profiles}
    shown = [*last.values()][:SHOWN_MATERIALS]
    series = (journal.controls_around(own, CHARTED_RUNS, LATER_RUNS) for own in shown)
    return [levey_jennings(each[-CHARTED_RUNS:], run) for each in series]


def _last_received(journal: Queries, samples: Sequence[StoredSample]) -> str:
    seq, sample_id = max((each.profile.seq, each.sample_id) for each in samples if each.profile)
    return next(clock_time(each.received) for each in journal.history(sample_id) if each.seq == seq)


def _shift_chart(runs: list[Counts]) -> Chart:
    """A row for each run, since ids are too long to stand side by side."""
    shared = len({counts.run for counts in runs}) < len(runs)
    names = [f"{c.run} ({c.source})" if shared else c.run for c in runs]
    trace = {
        "x": [counts.distance_sum / counts.distances for counts in runs],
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
