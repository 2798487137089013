"""How right the calls have been: overall, by subtype and by confidence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import asdict

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.evaluation.tally import Scores
from oncodrift.reports.confusion import confusion_chart
from oncodrift.reports.page import (
    Block,
    Cell,
    Chart,
    Columns,
    Figure,
    Figures,
    Section,
    Table,
    Text,
)
from oncodrift.reports.progress import BASELINES, SHARES, estimate_blocks
from oncodrift.reports.sample import subtype_cell
from oncodrift.reports.style import (
    GREY,
    INK,
    axes,
    count_of,
    percent,
)

SIDE_BY_SIDE_CLASSES = 8


def accuracy_section(summary: Summary, events: Sequence[Event]) -> Section:
    scores = summary.metrics
    blocks = _all_samples(summary)
    if scores.labels:
        charts = [confusion_chart(scores.confusion, summary.classes), calibration_chart(scores)]
        blocks += [_method_table(summary), _class_table(summary)]
        blocks += charts if len(scores.classes) > SIDE_BY_SIDE_CLASSES else [Columns(charts)]
    else:
        blocks.append(Text("No call has met its label yet, so accuracy cannot be measured."))
    blocks += estimate_blocks(summary, events)
    return Section("Accuracy", blocks, "accuracy")


def _all_samples(summary: Summary) -> list[Block]:
    """The estimate for all samples beside the measured figure, and why the two differ."""
    overall, scores, calls = summary.overall, summary.metrics, sum(summary.statuses.values())
    blocks: list[Block] = []
    if overall and scores.labels < calls:
        interval = f"95% interval: {percent(overall.low, 1)} to {percent(overall.high, 1)}"
        measured = percent(scores.accuracy if scores.labels else None, 1)
        figures = [
            Figure(f"Estimated, for all {calls:,} samples", percent(overall.value, 1), interval),
            Figure(f"Measured, on the {scores.labels:,} with a label", measured),
        ]
        text = (
            "The measured figure reads too low when labels go to the hard samples. The estimate "
            "counts each labelled sample as right or wrong, and each other as its confidence, "
            "corrected by how far confidence was off where labels came."
        )
        if scores.called_share is not None:
            called = percent(summary.statuses.get("called", 0) / calls)
            text += f" Of all samples {called} were called, and of the labelled ones "
            text += f"{percent(scores.called_share)}."
        blocks += [Figures(figures), Text(text)]
    if summary.doubtful_labels:
        doubted = count_of(summary.doubtful_labels, "label")
        blocks.append(
            Text(
                f"The model now doubts {doubted}. A doubtful label is scored like any other, so a "
                "wrong one lowers these figures, but it counts for little in learning."
            )
        )
    return blocks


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


def calibration_chart(scores: Scores) -> Chart:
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
