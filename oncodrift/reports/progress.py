"""Accuracy over time, with the alarms and new sources marked."""

from collections.abc import Sequence
from typing import Any

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.evaluation.progressive import ROLLING
from oncodrift.evaluation.tally import ENGINE
from oncodrift.reports.alarm_list import TITLES, alarms_among
from oncodrift.reports.page import Block, Chart
from oncodrift.reports.style import ALARM, GREY, INK, PALE, axes, chart_text, count_of

BASELINES = {
    "knowledge_base": ("Knowledge base alone", "dash"),
    "majority_class": ("Commonest subtype", "solid"),
    "previous_label": ("Previous label", "dot"),
}
SHARES = {"range": [0, 1.02], "tickformat": ".0%", "hoverformat": ".1%", "fixedrange": True}


def accuracy_chart(summary: Summary, events: Sequence[Event]) -> Chart:
    curve, traces = summary.curve, []
    for who, (name, dash) in BASELINES.items():
        if any(values := [point.rolling.get(who) for point in curve]):
            traces.append(_line(summary, name, values, color=PALE, width=1.5, dash=dash))
    overall = [point.cumulative.get(ENGINE) for point in curve]
    recent = [point.rolling.get(ENGINE) for point in curve]
    traces += [
        _line(summary, "Since the start", overall, color=GREY) | {"legendrank": 2},
        _line(summary, "Recent", recent, color=INK, width=2.5) | {"legendrank": 1},
    ]
    note = (
        "Each call is scored as it was made, before its label was known, and every subtype counts "
        f"alike. Recent means the last {ROLLING} labels. The pale lines are baselines on those."
    )
    return _over_time("Balanced accuracy", summary, events, traces, note, height=380)


def estimate_blocks(summary: Summary, events: Sequence[Event]) -> list[Block]:
    curve, estimate = summary.curve, summary.estimate
    measured, expected = [p.accuracy for p in curve], [p.estimate for p in curve]
    if not any(expected):
        return []
    traces = [
        _line(summary, "Measured on labels", measured, color=INK),
        _line(summary, "Estimated from confidence", expected, color=GREY, dash="dash"),
    ]
    note = (
        "The estimate needs no labels, so it is the guide while they are late. It cannot see a "
        "change in what the labels mean, and is withheld during an alarm."
    )
    if estimate.mean_error is not None:
        note += (
            f" It has been off by {100 * estimate.mean_error:.1f} points on average, over "
            f"{count_of(estimate.checks, 'block')} of {ROLLING} labels."
        )
    return [_over_time("Plain accuracy", summary, events, traces, note, height=320)]


def _line(summary: Summary, name: str, values: list[float | None], **style: Any) -> dict[str, Any]:
    x = [point.position for point in summary.curve]
    y = [value and round(value, 4) for value in values]
    return {"x": x, "y": y, "name": name, "mode": "lines", "line": style}


def _over_time(
    measure: str,
    summary: Summary,
    events: Sequence[Event],
    traces: list[dict[str, Any]],
    note: str,
    height: int,
) -> Chart:
    start = min(source.first_position for source in summary.sources.values())
    alarms = [(alarm.position, TITLES[alarm.kind]) for alarm in alarms_among(events)]
    joined = [(s.first_position, n) for n, s in summary.sources.items() if s.first_position > start]
    shapes = []
    for name, marks, colour, symbol in (
        ("Alarm", alarms, ALARM, "triangle-down"),
        ("New source", joined, GREY, "diamond"),
    ):
        if marks:
            traces.append(_marks(name, marks, {"color": colour, "symbol": symbol, "size": 11}))
        rule = {"type": "line", "y0": 0, "y1": 1, "line": {"color": colour, "width": 1}}
        shapes += [rule | {"x0": x, "x1": x, "opacity": 0.5, "layer": "below"} for x, _ in marks]
    layout = axes(
        "Samples seen",
        measure,
        xaxis={"showgrid": False, "tickformat": ",", "zeroline": False},
        yaxis=SHARES,
        shapes=shapes,
        hovermode="x unified",
        height=height,
    )
    return Chart(f"{measure} over time", traces, layout, note, keyed=True)


def _marks(name: str, marks: list[tuple[int, str]], marker: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": name,
        "x": [position for position, _ in marks],
        "y": [1.02] * len(marks),
        "text": [chart_text(text) for _, text in marks],
        "mode": "markers",
        "marker": marker,
        "cliponaxis": False,
        "hovertemplate": "%{text}",
    }


def progress_blocks(summary: Summary, events: Sequence[Event]) -> list[Block]:
    measured = [accuracy_chart(summary, events)] if summary.metrics.labels else []
    return [*measured, *(estimate_blocks(summary, events) if summary.health.labels_late else [])]
