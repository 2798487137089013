"""One model's held-out probabilities, as scores and as calls with a status."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from oncodrift.engine.records import Call
from oncodrift.engine.settings import Settings
from oncodrift.engine.status import (
    Objection,
    method_objection,
    threshold_for,
    too_few_labels,
    too_unsure,
)
from oncodrift.evaluation.crossvalidation import HeldOut
from oncodrift.evaluation.scores import HeldOutScores, score
from oncodrift.evaluation.trial import Trial

LEAST_COVERAGE = 0.5
"""A batch model, unlike a stream's, cannot impute the genes that a profile lacks."""


class StatusCount(NamedTuple):
    """How many labelled samples got a status, and how many of those had the right top class."""

    samples: int
    right: int


@dataclass(frozen=True, slots=True, eq=False)
class ModelResult:
    """One model's evaluation. ``calls`` are the first repeat's, one for each sample tested."""

    held_out: HeldOut
    scores: HeldOutScores
    calls: list[Call]
    by_status: dict[str, StatusCount]


def _calls(trial: Trial, held_out: HeldOut) -> list[Call]:
    """The first repeat's calls, under the engine's status rule at the default level.

    Where a stream sets its threshold from its recent calls, a fold takes the other folds'.
    """
    probabilities, level, calls = held_out.probabilities[0], Settings().level, {}
    for fold, (train, test) in enumerate(trial.splits()):
        confidences = probabilities[train[trial.tested[train]]].max(axis=1)
        threshold = threshold_for(level, np.sort(confidences)[::-1])
        sizes = np.bincount(trial.codes[train], minlength=len(trial.classes)).tolist()
        for row in test.tolist():
            chances, doubt = probabilities[row], held_out.doubts.get(row)
            top, coverage = int(chances.argmax()), float(np.isfinite(trial.values[row]).mean())
            objection = (
                _too_few_genes(coverage)
                or too_few_labels(sizes, top)
                or (method_objection(*doubt) if doubt else None)
                or too_unsure(chances, trial.classes, threshold)
            )
            calls[row] = Call(
                top=trial.classes[top],
                confidence=float(chances[top]),
                status=objection.status if objection else "called",
                reason=objection.reason if objection else None,
                coverage=coverage,
                model_version=fold + 1,
                probabilities=dict(zip(trial.classes, chances.tolist(), strict=True)),
            )
    return [calls[row] for row in sorted(calls)]


def _too_few_genes(coverage: float) -> Objection | None:
    if coverage >= LEAST_COVERAGE:
        return None
    return Objection("few_genes", f"only {coverage:.1%} of the genes were measured")


def judge(trial: Trial, held_out: HeldOut, seed: int) -> ModelResult:
    """Score a model's held-out probabilities, and turn them into calls."""
    scored = trial.scored
    scores = score(
        held_out.probabilities[:, scored], trial.codes[scored], trial.patients[scored], seed
    )
    calls = _calls(trial, held_out)
    outcomes: dict[str, list[bool]] = {"called": [], "ambiguous": [], "unclassified": []}
    for sample, call in zip(compress(trial.samples, trial.tested), calls, strict=True):
        if sample.label is not None:
            outcomes[call.status].append(call.top == sample.label)
    by_status = {status: StatusCount(len(right), sum(right)) for status, right in outcomes.items()}
    return ModelResult(held_out, scores, calls, by_status)
