"""The charts of RanBALL's studies, in the report of an evaluation."""

from collections.abc import Sequence
from typing import Any

from oncodrift.evaluation.studies import Spread, Studies
from oncodrift.reports.marks import error_bars
from oncodrift.reports.page import Chart, Section, Text
from oncodrift.reports.style import axes


def _accuracy_line(name: str, x: Sequence[int], spreads: Sequence[Spread]) -> dict[str, Any]:
    mean = [spread.mean for spread in spreads]
    bars = error_bars(mean, [s.lowest for s in spreads], [s.highest for s in spreads], thickness=1)
    return {"type": "scatter", "name": name, "x": x, "y": mean, "error_y": bars}


def studies_section(studies: Studies) -> Section:
    widths = [row.dimensions for row in studies.distances]
    sizes = [row.members for row in studies.by_members]
    reductions = {
        "projection": "Random projection",
        "pca_unseen": "PCA, new samples",
        "pca_seen": "PCA, its own samples",
    }
    kept = [
        {
            "type": "scatter",
            "name": name,
            "x": widths,
            "y": [getattr(row, field) for row in studies.distances],
        }
        for field, name in reductions.items()
    ]
    by_width = [
        _accuracy_line(
            f"Ensemble of {size}", widths, [s for s in studies.by_dimensions if s.members == size]
        )
        for size in sorted({spread.members for spread in studies.by_dimensions})
    ]
    dimensions = {"type": "log", "tickvals": widths}
    ranges = "Bars span the ensembles drawn from one pool of members, on the first repeat's folds."
    return Section(
        "RanBALL's studies",
        [
            Text("These use the method as published, which projects every gene and weighs none."),
            Chart(
                "Distances kept by a reduction",
                kept,
                axes("Dimensions", "Correlation with the full distances", xaxis=dimensions),
                "PCA learned from half of the samples. The projection is scored on the other half.",
            ),
            Chart(
                "Accuracy against dimensions",
                by_width,
                axes("Dimensions", "Accuracy", xaxis=dimensions),
                ranges,
            ),
            Chart(
                f"Accuracy against ensemble size, at {studies.by_members[0].dimensions} dimensions",
                [_accuracy_line("", sizes, studies.by_members)],
                axes("Members", "Accuracy"),
                ranges,
            ),
        ],
    )
