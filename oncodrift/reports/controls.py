"""Control materials on Levey-Jennings charts, and what the controls and the gate have raised."""

from collections.abc import Callable, Sequence
from typing import Any

from oncodrift.engine.records import Event
from oncodrift.reports.page import Block, Cell, Chart, Table, Text
from oncodrift.reports.style import (
    ALARM,
    GREY,
    INK,
    PALE,
    axes,
    chart_text,
    named_cells,
    sentence,
    short_names,
)
from oncodrift.store.entries import StoredSample
from oncodrift.store.queries import Queries

CHARTED_RUNS, SHOWN_EVENTS, SHOWN_MATERIALS = 30, 50, 12
TALLEST = 6
"""In standard deviations. A swap may lie at 30, and would flatten the rest of the chart."""

GATE_EVENTS = ("model_held", "model_released")
CHART_NOTE = (
    "Each point is the control's distance from its baseline runs, in their standard deviations "
    "(SD). Only too great a distance fails. The first two runs start the baseline, and have no "
    "point. The limit is wider while there are few runs."
)

RunCell = Callable[[str, str], Cell]
"""Makes the cell of a source's run."""


def latest_series(journal: Queries) -> list[list[StoredSample]]:
    """The latest controls of each source and material, from the one that was run last."""
    series = [journal.control_series(*each, CHARTED_RUNS) for each in journal.materials()]
    series.sort(key=lambda controls: -controls[-1].profile.seq if controls[-1].profile else 0)
    return series[:SHOWN_MATERIALS]


def levey_jennings(series: Sequence[StoredSample], marked: str | None = None) -> Chart | Text:
    """One material's controls from one source, oldest first. The ``marked`` run has a ring."""
    first = series[0].profile
    assert first, "a control has its profile"
    title = f"{first.details.control}, from {first.details.source}"
    points = [
        (each.profile.details.run or each.sample_id, each.comparison)
        for each in series
        if each.profile and each.comparison
    ]
    scores = [result.z for _, result in points]
    if all(z is None for z in scores):
        return Text(f"{title}: its chart begins once two runs have come and not failed.")
    heights = [None if z is None else max(min(z, TALLEST), -TALLEST) for z in scores]
    failed = [at for at, (_, result) in enumerate(points) if result.outcome == "failed"]
    # A control can fail with no score, as when its library did.
    failures = [TALLEST if heights[at] is None else heights[at] for at in failed]
    shown = dict(enumerate(heights)) | dict(zip(failed, failures, strict=True))
    hover = [chart_text(f"{run}: {r.outcome}{_score(r.z, ', {} SD')}") for run, r in points]
    limits = [result.limit and min(result.limit, TALLEST) for _, result in points]
    places = [*range(len(points))]

    def trace(name: str, at: Sequence[int], **style: Any) -> dict[str, Any]:
        where = {"x": at, "y": [shown[each] for each in at], "text": [hover[each] for each in at]}
        return {"name": name, "hoverinfo": "text", "mode": "markers"} | where | style

    line = {"color": GREY, "width": 1}
    dot = {"color": INK, "size": 7, "symbol": "circle"}
    limit = {"color": ALARM, "width": 1.5, "dash": "dash", "shape": "hvh"}
    data = [
        trace("Control", places, mode="lines+markers", marker=dot, line=line),
        {"name": "Limit", "x": places, "y": limits, "mode": "lines", "line": limit},
    ]
    if failed:
        data.append(
            trace("Failed", failed, marker={"color": ALARM, "size": 12, "symbol": "square"})
        )
    if own := [at for at in places if points[at][0] == marked and shown[at] is not None]:
        ring = {"color": INK, "size": 22, "symbol": "circle-open"}
        data.append(trace("This run", own, marker=ring))
    lowest = min(-3, *(height for height in heights if height is not None))
    # On a phone there is room to name about fifteen runs. The latest must be among them.
    names, step = short_names([run for run, _ in points], 18), -(1 + len(points) // 16)
    ticks = named_cells(names[::step]) | {"tickvals": places[::step]}
    layout = axes(
        "Run, oldest first",
        "Distance from the baseline",
        xaxis=ticks,
        yaxis=_sd_axis(lowest),
        height=340,
    )
    return Chart(f"Levey-Jennings chart of {title}", data, layout, CHART_NOTE, keyed=True)


def _score(z: float | None, form: str) -> str:
    return "" if z is None else form.format(f"{z:+.1f}")


def _sd_axis(lowest: float) -> dict[str, Any]:
    ticks = {z: f"{z:+} SD" if z else "Mean" for z in range(-3, 4)} | {TALLEST: f"≥ +{TALLEST} SD"}
    return {
        "tickvals": [*ticks],
        "ticktext": [*ticks.values()],
        "range": [lowest - 0.5, TALLEST + 0.8],
        "zerolinecolor": GREY,
        "gridcolor": f"{PALE}80",
        "fixedrange": True,
    }


def failure_blocks(events: Sequence[Event], cell: RunCell = lambda _, run: run) -> list[Block]:
    """The latest failed controls among some events, newest first."""
    rows: list[list[Cell]] = [
        [
            facts["run"] and cell(facts["source"], facts["run"]),
            facts["source"],
            facts["control"],
            sentence(facts["reason"]),
        ]
        for facts in (event.evidence for event in events if event.kind == "control_failed")
    ]
    columns = ["Run", "Source", "Material", "Evidence"]
    return [Table("Failed controls, newest first", columns, _latest(rows))] if rows else []


def gate_text(event: Event) -> str:
    facts = event.evidence
    if event.kind == "model_released":
        return f"Version {facts['version']} passed the gate, and makes the calls."
    return (
        f"Version {facts['version']} was held back, because {facts['reason']}. "
        f"Version {facts['serving']} stays."
    )


def gate_blocks(events: Sequence[Event]) -> list[Block]:
    """What the gate for new models has decided, newest first."""
    rows: list[list[Cell]] = [
        [event.position, gate_text(event)] for event in events if event.kind in GATE_EVENTS
    ]
    columns = ["After sample", "Decision"]
    return [Table("The gate for new models, newest first", columns, _latest(rows))] if rows else []


def _latest(rows: list[list[Cell]]) -> list[list[Cell]]:
    return rows[::-1][:SHOWN_EVENTS]
