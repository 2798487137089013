"""Kaplan-Meier curves with numbers at risk, and forest plots."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import astuple

from oncodrift.reports.marks import error_bars, vertical_rule
from oncodrift.reports.page import Chart
from oncodrift.reports.style import PALETTE, axes, chart_text
from oncodrift.stats.intervals import Estimate
from oncodrift.survival.curves import Curve
from oncodrift.survival.summary import GeneEffect
from oncodrift.survival.validation import Period

COLOURS = {"low": PALETTE[0], "high": PALETTE[5]}
FOREST_GENES = 25


def survival_chart(title: str, curves: Sequence[Curve]) -> Chart:
    layout = axes(
        "Months",
        "Share with no event",
        height=480,
        xaxis={"tickvals": curves[0].ticks, "anchor": "y2", "zeroline": False},
        yaxis={"domain": [0.22, 1], "range": [0, 1.02]},
        yaxis2={
            "domain": [0, 0.15],
            "title": {"text": "At risk"},
            "type": "category",
            "range": [len(curves) - 0.5, -0.5],
            "showgrid": False,
            "fixedrange": True,
        },
        legend={"orientation": "h", "y": 1.08},
    )
    traces = [trace for curve in curves for trace in _curve_traces(curve)]
    return Chart(title, traces, layout, "Kaplan-Meier estimates with 95% bands.")


def _curve_traces(curve: Curve) -> list[dict[str, Any]]:
    colour = COLOURS[curve.group]
    steps = {"x": curve.months, "mode": "lines", "legendgroup": curve.group}
    quiet = {"showlegend": False, "hoverinfo": "skip"}
    edge = steps | quiet | {"line": {"shape": "hv", "width": 0}}
    name = f"{curve.group} risk: {curve.patients} patients, {curve.events} events"
    counts = {
        "x": curve.ticks,
        "y": [curve.group] * len(curve.ticks),
        "yaxis": "y2",
        "mode": "text",
        "text": [str(count) for count in curve.at_risk],
        "textfont": {"color": colour},
        "cliponaxis": False,
    }
    return [
        edge | {"y": curve.low},
        edge | {"y": curve.high, "fill": "tonexty", "fillcolor": f"{colour}26"},
        steps | {"y": curve.survival, "name": name, "line": {"shape": "hv", "color": colour}},
        counts | quiet,
    ]


def forest_chart(genes: Sequence[GeneEffect]) -> Chart:
    ratios = [(effect.gene, effect.hazard_ratio) for effect in genes if effect.hazard_ratio]
    return _forest(
        "The genes most associated with outcome, in-sample",
        ratios[:FOREST_GENES],
        axes("Hazard ratio per standard deviation", "Gene"),
        "One Cox model for each gene, with 95% intervals that take no account of the selection.",
    )


def period_chart(periods: Sequence[Period]) -> Chart:
    return _forest(
        "Hazard ratio by period of follow-up",
        [(f"{period.start:.3g} to {period.stop:.3g}", period.hazard_ratio) for period in periods],
        axes("Hazard ratio, high against low risk", "Months"),
        "Under proportional hazards the periods share one ratio. Each has a like share of events.",
    )


def _forest(
    title: str, ratios: Sequence[tuple[str, Estimate]], layout: dict[str, Any], note: str
) -> Chart:
    values, low, high = zip(*(astuple(ratio) for _, ratio in ratios), strict=True)
    points = {
        "x": values,
        "y": [chart_text(name) for name, _ in ratios],
        "mode": "markers",
        "marker": {"color": PALETTE[0], "symbol": "square", "size": 8},
        "error_x": error_bars(values, low, high, width=0),
    }
    layout["xaxis"] |= {"type": "log", "minorloglabels": "complete"}
    layout["yaxis"] |= {"type": "category", "autorange": "reversed", "dtick": 1}
    layout |= {"height": 140 + 20 * len(ratios), "shapes": [vertical_rule(1, width=1)]}
    return Chart(title, [points], layout, note)
