"""Error bars and rules, as Plotly takes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def error_bars(
    values: Sequence[float], low: Sequence[float], high: Sequence[float], **style: float
) -> dict[str, Any]:
    above, below = np.subtract(high, values).tolist(), np.subtract(values, low).tolist()
    return {"array": above, "arrayminus": below, **style}


def vertical_rule(x: float, **line: float | str) -> dict[str, Any]:
    """A shape as high as the plot."""
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}
