"""One model's held-out probabilities, as scores and as calls with a status."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, cast

import numpy as np

from oncodrift.arrays import Floats
from oncodrift.engine.records import Call, Status
from oncodrift.evaluation.crossvalidation import HeldOut
from oncodrift.evaluation.scores import Scores, score
from oncodrift.evaluation.trial import Trial

_SURE = 0.9
LEAST_COVERAGE = 0.5


class Tally(NamedTuple):
    samples: int
    right: int


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """``calls`` are the first repeat's, one for each sample tested."""

    held_out: HeldOut
    scores: Scores
    calls: list[Call]
    by_status: dict[str, Tally]


def _status(
    chances: Floats, coverage: float, doubt: tuple[str, str] | None
) -> tuple[str, str | None]:
    second, best = np.sort(chances)[-2:]
    if coverage < LEAST_COVERAGE:
        return "unclassified", f"only {coverage:.1%} of the genes were measured"
    if doubt or best > _SURE:
        return doubt or ("called", None)
    if best + second >= _SURE:
        return "ambiguous", "two classes fit"
    return "unclassified", "no class fits well"


def _call(trial: Trial, held_out: HeldOut, row: int) -> Call:
    chances, coverage = held_out.probabilities[0, row], float(np.isfinite(trial.values[row]).mean())
    status, reason = _status(chances, coverage, held_out.doubts.get(row))
    return Call(
        top=trial.classes[chances.argmax()],
        confidence=float(chances.max()),
        status=cast(Status, status),
        reason=reason,
        coverage=coverage,
        model_version=int(trial.folds[0, row]) + 1,
        probabilities=dict(zip(trial.classes, chances.tolist(), strict=True)),
    )


def judge(trial: Trial, held_out: HeldOut, seed: int) -> Result:
    scored = trial.scored
    scores = score(
        held_out.probabilities[:, scored], trial.codes[scored], trial.patients[scored], seed
    )
    calls = [_call(trial, held_out, row) for row in np.flatnonzero(trial.tested).tolist()]
    outcomes: dict[str, list[bool]] = {"called": [], "ambiguous": [], "unclassified": []}
    for sample, call in zip(compress(trial.samples, trial.tested), calls, strict=True):
        if sample.label is not None:
            outcomes[call.status].append(call.top == sample.label)
    by_status = {status: Tally(len(right), sum(right)) for status, right in outcomes.items()}
    return Result(held_out, scores, calls, by_status)
