"""The report of an evaluation: models side by side, each in detail, and RanBALL's studies."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import astuple

from oncodrift.evaluation.scores import CLASS_MEASURES
from oncodrift.evaluation.studies import Studies
from oncodrift.evaluation.trial import Trial
from oncodrift.profiles.ranks import score_rows
from oncodrift.reports.confusion import confusion_chart
from oncodrift.reports.evaluation_results import ModelResult
from oncodrift.reports.marks import error_bars
from oncodrift.reports.page import Block, Cell, Chart, Section, Table, Text
from oncodrift.reports.sample_map import make_map, map_chart
from oncodrift.reports.study_charts import studies_section
from oncodrift.reports.style import axes
from oncodrift.stats.intervals import Estimate

TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "mcc": "MCC",
    "ppv": "PPV",
    "npv": "NPV",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
}


def _interval(estimate: Estimate | None) -> str | None:
    return None if estimate is None else "{:.3f} ({:.2f} to {:.2f})".format(*astuple(estimate))


def _unbroken(interval: str | None) -> str | None:
    """An interval with spaces that do not break.

    A narrow column then wraps before the interval, and not inside it.
    """
    return interval and interval.replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}")


def design_text(trial: Trial) -> str:
    scored = np.count_nonzero(trial.scored)
    if not trial.tested.all():
        return f"Trained on {len(trial.splits()[0][0])} samples and tested on {scored} others."
    repeats = "once" if len(trial.folds) == 1 else f"{len(trial.folds)} times"
    folds = trial.folds.max() + 1
    return f"Stratified {folds}-fold cross-validation of {scored} samples, run {repeats}."


def comparison_table(results: Mapping[str, ModelResult]) -> Table:
    measures = list(next(iter(results.values())).scores.overall)
    rows: list[list[Cell]] = [
        [
            name,
            *map(_interval, result.scores.overall.values()),
            f"{result.held_out.fit_seconds:.2f}",
            f"{1000 * result.held_out.call_seconds:.2f}",
        ]
        for name, result in results.items()
    ]
    columns = ["Model", *(TITLES[measure] for measure in measures), "Fit, s", "Call, ms"]
    return Table("Held-out performance, with 95% intervals", columns, rows)


def _comparison(trial: Trial, results: Mapping[str, ModelResult]) -> Section:
    text = (
        f"{design_text(trial)} Scaling, gene selection and resampling saw the training samples "
        "alone, and no patient is on both sides."
    )
    blocks: list[Block] = [Text(text), comparison_table(results)]
    if len(results) > 1:
        value, low, high = zip(
            *(astuple(r.scores.overall["balanced_accuracy"]) for r in results.values()), strict=True
        )
        points = {"type": "scatter", "mode": "markers", "y": list(results), "x": value}
        layout = axes("Balanced accuracy", "Model", yaxis={"autorange": "reversed"}, height=300)
        note = "The best of several models looks a little better here than it will on new samples."
        blocks.append(
            Chart(
                "Models compared",
                [points | {"error_x": error_bars(value, low, high, thickness=1)}],
                layout,
                note,
            )
        )
    return Section("Summary", [*blocks, *(Text(f"Note: {note}.") for note in trial.notes)])


def _model(name: str, trial: Trial, result: ModelResult) -> Section:
    scores = result.scores
    rows: list[list[Cell]] = [
        [label, round(sum(counts)), *(_unbroken(_interval(measures[m])) for m in CLASS_MEASURES)]
        for label, counts, measures in zip(
            trial.classes, scores.confusion, scores.by_class, strict=True
        )
    ]
    columns = ["Class", "Samples", *(TITLES[measure] for measure in CLASS_MEASURES)]
    statuses = [(status, *tally) for status, tally in result.by_status.items()]
    return Section(
        f"Model: {name}",
        [
            Table("Each class against the rest, with 95% intervals", columns, rows),
            confusion_chart(scores.confusion, trial.classes, "Means over the repeats"),
            Table("Calls of the first repeat", ["Status", "Samples", "Right"], statuses),
        ],
    )


def _map(trial: Trial, result: ModelResult, weight: float | None, seed: int) -> Section:
    rows = np.flatnonzero(trial.tested)
    scores = score_rows(trial.values[rows], copy=False)
    predicted = None if weight is None else result.held_out.probabilities[0, rows].argmax(axis=1)
    samples = [trial.samples[row] for row in rows.tolist()]
    chart = map_chart(
        make_map(scores, predicted, weight or 1.0, seed),
        [sample.label or "" for sample in samples],
        [*trial.classes, ""],
        [
            f"{s.sample_id}: called {call.top}"
            for s, call in zip(samples, result.calls, strict=True)
        ],
    )
    for trace in chart.data:
        trace["name"] = trace["name"] or "no label"
    return Section("Map", [chart])


def evaluation_sections(
    trial: Trial,
    results: Mapping[str, ModelResult],
    studies: Studies | None = None,
    map_weight: float | None = None,
    seed: int = 0,
) -> list[Section]:
    """The sections of the report.

    With a ``map_weight``, the first model's calls are mixed into the map.
    """
    return [
        _comparison(trial, results),
        *(_model(name, trial, result) for name, result in results.items()),
        _map(trial, next(iter(results.values())), map_weight, seed),
        *([studies_section(studies)] if studies else []),
    ]
