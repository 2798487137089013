"""All that the validation of a locked model finds."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from oncodrift import __version__
from oncodrift.evaluation.tally import Scores
from oncodrift.pretrained.performance import (
    Agreement,
    Case,
    ClassPerformance,
    Overall,
    agreement,
    class_performance,
    overall,
    stream_scores,
)
from oncodrift.pretrained.thinning import Thinned


class ValidatedModel(Struct, frozen=True, kw_only=True):
    """Which model was scored. ``hash`` is the SHA-256 of its file."""

    name: str
    hash: str
    version: int
    level: float
    classes: tuple[str, ...]
    genes: int
    caveats: tuple[str, ...]


class ValidationSummary(Struct, frozen=True, kw_only=True):
    """The content of ``summary.json``. Only labelled ``samples`` are scored.

    ``learned`` is how many were left out as the model's own, or None if it cannot know them.
    ``reads_assumed`` says that some samples came normalised, so that their depth is not known.
    """

    model: ValidatedModel
    cohorts: tuple[str, ...]
    samples: int
    patients: int
    unlabelled: int
    learned: int | None
    overall: Overall
    classes: dict[str, ClassPerformance]
    statuses: dict[str, int]
    metrics: Scores
    agreement: Agreement
    thinning: list[Thinned]
    reads_assumed: bool
    seed: int
    oncodrift: str


def summarise_validation(
    model: ValidatedModel,
    cohorts: Sequence[str],
    cases: Sequence[Case],
    thinning: list[Thinned],
    *,
    learned: int | None,
    reads_assumed: bool,
    seed: int,
) -> ValidationSummary:
    labelled = [case for case in cases if case.label is not None]
    classes = list(dict.fromkeys([*model.classes, *(case.label or "" for case in labelled)]))
    return ValidationSummary(
        model=model,
        cohorts=tuple(cohorts),
        samples=len(labelled),
        patients=len({case.patient for case in labelled}),
        unlabelled=len(cases) - len(labelled),
        learned=learned,
        overall=overall(labelled),
        classes={name: class_performance(labelled, name) for name in classes},
        statuses=dict(Counter(case.call.status for case in labelled).most_common()),
        metrics=stream_scores(labelled, classes),
        agreement=agreement(cases),
        thinning=thinning,
        reads_assumed=reads_assumed,
        seed=seed,
        oncodrift=__version__,
    )
