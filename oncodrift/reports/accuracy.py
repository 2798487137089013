"""How right the calls have been: by subtype, by confidence and by source."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import asdict
from numpy.typing import ArrayLike

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.evaluation.tally import Scores
from oncodrift.reports.page import Block, Cell, Chart, Columns, Section, Table, Text
from oncodrift.reports.progress import BASELINES, SHARES, estimate_blocks
from oncodrift.reports.sample import subtype_cell
from oncodrift.reports.style import (
    GREY,
    INK,
    SHADES,
    axes,
    count_of,
    named_cells,
    percent,
    short_text,
)

SIDE_BY_SIDE_CLASSES = 8


def accuracy_section(summary: Summary, events: Sequence[Event]) -> Section:
    scores = summary.metrics
    blocks: list[Block] = []
    if scores.labels:
        charts = [confusion_chart(scores.confusion, summary.classes), _calibration_chart(scores)]
        blocks += [_method_table(summary), _class_table(summary)]
        blocks += charts if len(scores.classes) > SIDE_BY_SIDE_CLASSES else [Columns(charts)]
    else:
        blocks.append(Text("No call has met its label yet, so accuracy cannot be measured."))
    blocks += estimate_blocks(summary, events)
    return Section("Accuracy", blocks, "accuracy")


def _method_table(summary: Summary) -> Table:
    def row(name: str, found: Mapping[str, Any], log_loss: float | None = None) -> list[Cell]:
        shares = (percent(found[key], 1) for key in ("balanced_accuracy", "accuracy"))
        return [name, *shares, f"{found['macro_f1']:.3f}", f"{found['mcc']:.3f}", log_loss]

    def own(name: str, scores: Scores) -> list[Cell]:
        return row(f"{name} {count_of(scores.labels, 'label')}", asdict(scores), scores.log_loss)

    rows = [own("All", summary.metrics)]
    if summary.rolling.labels < summary.metrics.labels:
        rows.append(own("The last", summary.rolling))
    rows += [
        row(f"Baseline: {name.lower()}", summary.baselines[who])
        for who, (name, _) in BASELINES.items()
        if summary.baselines.get(who, {}).get("accuracy") or who != "knowledge_base"
    ]
    columns = ["Scored on", "Balanced accuracy", "Accuracy", "Macro F1", "MCC", "Log-loss"]
    note = "These score the most probable subtype of every labelled sample, called or not."
    return Table("The classifier and its baselines", columns, rows, note)


def _class_table(summary: Summary) -> Table:
    rows = [
        [
            subtype_cell(name, summary.classes),
            scores.samples,
            percent(scores.recall),
            f"{percent(lately.recall)} of {lately.samples}" if lately.samples else percent(None),
            percent(scores.called_share),
            percent(scores.ppv),
        ]
        for (name, scores), lately in zip(
            summary.metrics.classes.items(), summary.rolling.classes.values(), strict=True
        )
    ]
    columns = ["Subtype", "Labelled", "Found", "Found lately", "Given a call", "Its calls right"]
    note = "Found: it was the most probable subtype (recall). Calls right: the predictive value."
    return Table("By subtype", columns, rows, note)


def confusion_chart(confusion: ArrayLike, classes: Sequence[str]) -> Chart:
    """Counts may be means over repeats, and may have a last column for no call."""
    counts, names = np.array(confusion), list(map(short_text, classes))
    trace = {
        "type": "heatmap",
        "z": (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).round(3),
        "text": [[f"{count:g}" if count else "" for count in row] for row in counts.round(1)],
        "texttemplate": "%{text}",
        "hovertemplate": "%{z:.1%} of this label<extra></extra>",
        "colorscale": SHADES,
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }
    layout = axes(
        "Most probable subtype",
        "Label",
        xaxis=named_cells([*names, "(none)"][: counts.shape[1]]),
        yaxis=named_cells(names) | {"autorange": "reversed"},
        height=max(380, 160 + 22 * len(names)),
    )
    note = "Numbers of samples. The shade is the share of the row."
    return Chart("Confusion matrix", [trace], layout, note, 100 + 30 * len(names))


def _calibration_chart(scores: Scores) -> Chart:
    counts, confidences, accuracies = np.array(scores.calibration).reshape(-1, 3).T
    ideal = {"x": [0, 1], "y": [0, 1], "mode": "lines", "hoverinfo": "skip"}
    found = {
        "x": confidences.round(3),
        "y": accuracies.round(3),
        "text": [count_of(int(count), "sample") for count in counts],
        "mode": "lines+markers",
        "line": {"color": INK, "width": 1},
        "marker": {
            "size": (5 + 15 * np.sqrt(counts / counts.max(initial=1))).round(1),
            "opacity": 1,
        },
        "cliponaxis": False,
        "hovertemplate": "%{y} right at %{x} confidence, %{text}<extra></extra>",
    }
    layout = axes("Confidence", "Share right", xaxis=SHARES, yaxis=SHARES, showlegend=False)
    note = (
        "On the dotted line, confidence can be taken at its word. Larger marks hold more samples."
    )
    if scores.calibration_error is not None:
        note += f" The mean gap is {100 * scores.calibration_error:.1f} points."
    traces = [ideal | {"line": {"color": GREY, "dash": "dot", "width": 1}}, found]
    return Chart("Calibration", traces, layout, note)


def source_section(summary: Summary) -> Section:
    rows: list[list[Cell]] = []
    for name, source in summary.sources.items():
        scores = source.metrics
        shares = (scores.balanced_accuracy, scores.accuracy, scores.called_share)
        rows.append(
            [
                name or "(unnamed)",
                source.first_position,
                scores.labels,
                *(percent(share if scores.labels else None) for share in shares),
                "; ".join(f"{position:,}" for position in source.shifts[-5:]) or "never",
            ]
        )
    columns = ["Source", "First sample", "Labels", "Balanced accuracy", "Accuracy", "Called"]
    return Section(
        "Sources",
        [Table("Accuracy by source", [*columns, "Last shifted at sample"], rows)],
        "sources",
    )
