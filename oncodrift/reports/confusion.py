"""The confusion matrix, of a stream or of an evaluation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from oncodrift.reports.page import Chart
from oncodrift.reports.style import SHADES, axes, named_cells, short_names


def confusion_chart(
    confusion: ArrayLike, classes: Sequence[str], counted: str = "Numbers of samples"
) -> Chart:
    """Labels by most probable subtypes. There may be a last column for no call."""
    counts, names = np.array(confusion), short_names(classes)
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
    room = 6 * max(map(len, names), default=0)
    layout = axes(
        "Most probable subtype",
        "Label",
        xaxis=named_cells([*names, "(none)"][: counts.shape[1]]),
        yaxis=named_cells(names) | {"autorange": "reversed"},
        height=max(380, 120 + room + 26 * len(names)),
    )
    note = f"{counted}. The shade is the share of the row."
    return Chart("Confusion matrix", [trace], layout, note, 100 + room + 30 * len(names))
