"""The charts of the marker report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from oncodrift.arrays import Floats, Mask
from oncodrift.biomarkers.batches import BatchCheck
from oncodrift.biomarkers.mixture import Mixture
from oncodrift.biomarkers.overlap import intersections
from oncodrift.biomarkers.study import DIFFERENTIAL, Study
from oncodrift.reports.marks import vertical_rule
from oncodrift.reports.page import Chart
from oncodrift.reports.sample_map import SampleMap, map_layout, scatter_by_group
from oncodrift.reports.style import INK, PALE, PALETTE, axes, chart_text, class_colours, short_names

UP, DOWN = PALETTE[5], PALETTE[0]
_VOLCANO_POINTS = 1000
_HEAT_MAP_SAMPLES = 400
_REGIONS = 25


def _chooser(titles: Sequence[str], traces: Sequence[list[dict[str, Any]]]) -> dict[str, Any]:
    """A menu that shows one group of traces at a time. Hides all but the first group."""
    owners = [place for place, group in enumerate(traces) for _ in group]
    for group in traces[1:]:
        for trace in group:
            trace["visible"] = False
    buttons = [
        {"label": chart_text(title), "args": [{"visible": [owner == place for owner in owners]}]}
        for place, title in enumerate(titles)
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.02, "yanchor": "bottom"}
    return {"updatemenus": [menu], "margin": {"t": 48, "r": 16}}


def batch_chart(study: Study, check: BatchCheck, when: str) -> Chart:
    data = study.data
    batches = [data.batch_names[batch] for batch in data.batches]
    names = [f"{sample.sample_id} ({sample.label})" for sample in data.samples]
    titles = (f"Component {place + 1} ({check.shares[place]:.0%})" for place in (0, 1))
    traces = scatter_by_group(check.scores, batches, data.batch_names, names)
    return Chart(f"Principal components {when}, by batch", traces, axes(*titles))


def mixture_chart(mixture: Mixture, cut: float, measure: str) -> Chart:
    x = mixture.centres.round(3)
    traces = [{"type": "bar", "x": x, "y": mixture.counts, "marker": {"color": PALE}}]
    traces += [
        {"type": "scatter", "x": x, "y": curve.round(2), "line": {"color": colour}}
        for curve, colour in zip(mixture.components, PALETTE, strict=False)
    ]
    shapes = [vertical_rule(cut, dash="dash")] if np.isfinite(cut) else []
    layout = axes(measure, "Genes", showlegend=False, bargap=0, shapes=shapes, height=280)
    note = f"The cut is at {cut:.2f}." if shapes else "No component was cut."
    return Chart(f"{measure}, as a mixture of Gaussians", traces, layout, note)


def _volcano(study: Study, code: int) -> list[dict[str, Any]]:
    x, p = study.differential.log_fold_change[code], study.differential.p[code]
    y = -np.log10(np.maximum(p, 1e-300))
    directions = study.lists[DIFFERENTIAL][study.data.classes[code]]
    traces = []
    for sign, name, colour in ((0, "neither", PALE), (-1, "down", DOWN), (1, "up", UP)):
        genes = np.flatnonzero(directions == sign)
        genes, count = genes[np.argsort(p[genes])], len(genes)
        rest = genes[_VOLCANO_POINTS // 2 :]
        genes = np.append(
            genes[: _VOLCANO_POINTS // 2], rest[:: len(rest) * 2 // _VOLCANO_POINTS + 1]
        )
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": f"{name} ({count})",
                "x": x[genes].round(3),
                "y": y[genes].round(2),
                "text": [chart_text(study.data.genes[gene]) for gene in genes],
                "marker": {"color": colour, "size": 5},
            }
        )
    return traces


def volcano_chart(study: Study) -> Chart:
    groups = [_volcano(study, code) for code in range(len(study.data.classes))]
    menu = _chooser(study.data.classes, groups)
    layout = axes("log2 fold change", "-log10 p", height=480, **menu)
    note = "Crowded parts are thinned. differential.csv has every gene."
    return Chart("Volcano plot of each class", [t for group in groups for t in group], layout, note)


def heat_map(study: Study, genes: Sequence[int]) -> Chart:
    data = study.data
    each = max(_HEAT_MAP_SAMPLES // len(data.classes), 5)
    members = [np.flatnonzero(data.codes == code) for code in range(len(data.classes))]
    members = [rows[:: (len(rows) - 1) // each + 1] for rows in members]
    logs = study.logs[:, genes].astype(np.float64)
    scores = ((logs - logs.mean(axis=0)) / np.maximum(logs.std(axis=0), 1e-9))[np.hstack(members)]
    sizes = np.array([len(rows) for rows in members])
    ends = sizes.cumsum() - 0.5
    trace = {
        "type": "heatmap",
        "z": scores.T.round(2),
        "y": [chart_text(data.genes[gene]) for gene in genes],
        "colorscale": [[0, DOWN], [0.5, "#ffffff"], [1, UP]],
        "zmin": -3,
        "zmax": 3,
        "colorbar": {"title": {"text": "z-score"}},
        "hovertemplate": "%{y}: %{z}<extra></extra>",
    }
    layout = axes(
        "Samples, by class",
        "Gene",
        xaxis={"tickvals": ends - sizes / 2, "ticktext": short_names(data.classes)},
        yaxis={"autorange": "reversed", "type": "category", "dtick": 1, "tickfont": {"size": 10}},
        shapes=[vertical_rule(x, width=1) for x in ends[:-1]],
        height=160 + 13 * len(genes),
    )
    note = f"At most {each} samples of a class are shown."
    return Chart("The top genes of each class", [trace], layout, note)


def _box(values: Floats, name: str, colour: str) -> dict[str, Any]:
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    ends = values.min(), values.max()
    summary = zip(
        ("q1", "median", "q3", "lowerfence", "upperfence"), (low, median, high, *ends), strict=True
    )
    box = {
        "type": "box",
        "name": name,
        "x": [name],
        "marker": {"color": colour},
    }
    return box | {key: [round(float(value), 3)] for key, value in summary}


def box_chart(study: Study, genes: Mapping[int, str]) -> Chart:
    """Box plots of a gene's expression in each class.

    ``genes`` maps each column to its title in the menu.
    """
    colours = class_colours(short_names(study.data.classes))
    groups = [
        [
            _box(study.logs[study.data.codes == code, gene].astype(np.float64), name, colour)
            for code, (name, colour) in enumerate(colours.items())
        ]
        for gene in genes
    ]
    menu = _chooser(list(genes.values()), groups)
    layout = axes("Class", "Expression", xaxis={"type": "category"}, showlegend=False, **menu)
    traces = [trace for group in groups for trace in group]
    return Chart("A gene in each class", traces, layout, "Whiskers reach the extremes.")


def gene_map_chart(study: Study, sample_map: SampleMap, genes: Mapping[int, str]) -> Chart:
    groups = [
        [
            {
                "type": "scatter",
                "mode": "markers",
                "x": sample_map.points[:, 0].round(2),
                "y": sample_map.points[:, 1].round(2),
                "hovertemplate": "%{marker.color}<extra></extra>",
                "marker": {
                    "color": study.logs[:, gene].astype(np.float64).round(2),
                    "colorscale": "Viridis",
                    "colorbar": {"title": {"text": "Expression"}},
                },
            }
        ]
        for gene in genes
    ]
    layout = map_layout(showlegend=False, **_chooser(list(genes.values()), groups))
    return Chart("A gene's expression on the map", [group[0] for group in groups], layout)


def overlap_chart(title: str, lists: Mapping[str, Mask]) -> Chart:
    """An UpSet plot, which unlike a Venn diagram can be read with many lists."""
    regions = intersections(lists)[:_REGIONS]
    short = dict(zip(lists, short_names([*lists]), strict=True))
    sizes = [size for _, size in regions]
    traces: list[dict[str, Any]] = [
        {"type": "bar", "y": sizes, "text": sizes, "marker": {"color": DOWN}, "hoverinfo": "y"}
    ]
    traces += [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": [place] * len(names),
            "y": [short[name] for name in names],
            "yaxis": "y2",
            "marker": {"color": INK, "size": 9},
            "hoverinfo": "y",
        }
        for place, (names, _) in enumerate(regions)
    ]
    height = 260 + 20 * len(lists)
    split = 20 * len(lists) / (height - 90)
    layout = axes(
        "Genes in exactly the lists marked",
        "Genes",
        xaxis={"showticklabels": False, "anchor": "y2", "zeroline": False},
        yaxis={"domain": [split + 0.04, 1]},
        yaxis2={"domain": [0, split], "type": "category", "dtick": 1, "automargin": True},
        showlegend=False,
        height=height,
    )
    return Chart(title, traces, layout, f"At most the {_REGIONS} largest groups are shown.")
