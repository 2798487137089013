"""The files of an evaluation, other than its report."""

from collections.abc import Iterator, Mapping
from itertools import compress
from pathlib import Path

import msgspec

from oncodrift import __version__
from oncodrift.evaluation.studies import Studies
from oncodrift.evaluation.trial import Trial
from oncodrift.reports.evaluation_results import ModelResult
from oncodrift.reports.spreadsheet import save_csv
from oncodrift.stream.answers import answer_with, prediction_table


def _write_predictions(path: Path, trial: Trial, result: ModelResult) -> None:
    answers = (
        answer_with(call, sample.sample_id, sample.source, sample.label)
        for sample, call in zip(compress(trial.samples, trial.tested), result.calls, strict=True)
    )
    save_csv(path, *prediction_table(answers, trial.classes))


def repeat_table(
    trial: Trial, results: Mapping[str, ModelResult]
) -> tuple[list[str], Iterator[list[object]]]:
    """Every held-out answer of every model and repeat, from which the scores follow."""
    columns = ["model", "repeat", "fold", "sample_id", "label", "top"]

    def rows() -> Iterator[list[object]]:
        for name, result in results.items():
            for repeat, probabilities in enumerate(result.held_out.probabilities):
                for row in trial.tested.nonzero()[0].tolist():
                    sample, chances = trial.samples[row], probabilities[row]
                    place = name, repeat + 1, int(trial.folds[repeat, row]) + 1
                    top = trial.classes[chances.argmax()]
                    yield [*place, sample.sample_id, sample.label, top, *chances.tolist()]

    return [*columns, *(f"p_{name}" for name in trial.classes)], rows()


def _summary(trial: Trial, result: ModelResult) -> dict[str, object]:
    return {
        "metrics": {name: estimate.value for name, estimate in result.scores.overall.items()},
        "intervals": {name: (e.low, e.high) for name, e in result.scores.overall.items()},
        "by_class": dict(zip(trial.classes, result.scores.by_class, strict=True)),
        "confusion": result.scores.confusion,
        "by_status": {status: tally._asdict() for status, tally in result.by_status.items()},
        "fit_seconds": result.held_out.fit_seconds,
        "call_seconds": result.held_out.call_seconds,
    }


def write_files(
    out: Path, trial: Trial, results: Mapping[str, ModelResult], studies: Studies | None, seed: int
) -> None:
    """Write the tables and the summary.

    predictions.csv is the first model's. Of several models, each also has a file of its own.
    """
    save_csv(out / "repeats.csv", *repeat_table(trial, results))
    _write_predictions(out / "predictions.csv", trial, next(iter(results.values())))
    for name, result in results.items() if len(results) > 1 else ():
        _write_predictions(out / f"predictions-{name}.csv", trial, result)
    summary = {
        "version": __version__,
        "design": "cross-validation" if trial.tested.all() else "outside test",
        "folds": int(trial.folds.max()) + 1,
        "repeats": len(trial.folds),
        "seed": seed,
        "classes": trial.classes,
        "notes": trial.notes,
        "models": {name: _summary(trial, result) for name, result in results.items()},
        "studies": studies,
    }
    (out / "summary.json").write_bytes(msgspec.json.format(msgspec.json.encode(summary)))
