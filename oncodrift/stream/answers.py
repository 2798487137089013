"""What goes out: calls as messages and as rows of predictions.csv, and receipts."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from oncodrift.engine.records import Call
from oncodrift.store.entries import Action, Effect, Reason

COLUMNS = (
    "sample_id",
    "source",
    "label",
    "top",
    "confidence",
    "status",
    "coverage",
    "risk",
    "risk_group",
    "model_version",
)


class Answer(Call, frozen=True, kw_only=True):
    """A call. ``drivers`` maps genes to the log odds that they gave the top class."""

    sample_id: str | None
    source: str
    label: str | None
    request_id: str | UnsetType = UNSET
    drivers: dict[str, float] | UnsetType = UNSET


class StandingOutcome(Struct, frozen=True):
    """Follow-up in months, and whether it ended in the event."""

    time: float
    event: bool


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What a label or an outcome did. A `doubtful` label counts for little until it is confirmed.

    A `repeat` of a message that has since been replaced says what is `standing`, with a `note`.
    """

    sample_id: str
    effect: Effect
    revision: int
    doubtful: bool = False
    repeat: bool = False
    standing: str | StandingOutcome | UnsetType | None = UNSET
    note: str | UnsetType = UNSET


class ReviewReceipt(Struct, frozen=True):
    """The `label` that a review left, and the `reasons` for which the sample is still listed.

    A `repeat` of an earlier message did nothing.
    """

    sample_id: str
    action: Action
    label: str | None
    reasons: list[Reason]
    repeat: bool


class Registered(Struct, frozen=True):
    """The hash that later profiles name a gene list by."""

    gene_list: str


Reply = Answer | Receipt | ReviewReceipt | Registered


def answer_with(call: Call, sample_id: str | None, source: str, label: str | None) -> Answer:
    return Answer(**asdict(call), sample_id=sample_id, source=source, label=label)


def prediction_table(
    answers: Iterable[Answer], classes: Sequence[str], *, drivers: bool = False
) -> tuple[list[str], Iterator[list[object]]]:
    """The columns and rows of predictions.csv.

    A class that the model did not know yet has a probability of 0.
    """
    answers = list(answers)
    horizons = sorted({months for answer in answers for months in answer.survival}, key=float)

    def row(answer: Answer) -> list[object]:
        cells = [getattr(answer, name) for name in COLUMNS]
        cells += [answer.probabilities.get(name, 0.0 if answer.top else None) for name in classes]
        genes = [";".join(answer.drivers or ())] if drivers else []
        survival = [answer.survival.get(months) for months in horizons]
        findings = [";".join(answer.flags), answer.group]
        cells += [answer.reason, *genes, answer.audit, answer.risk_reason]
        return [*cells, *findings, *survival]

    columns = [*COLUMNS, *(f"p_{name}" for name in classes), "reason"]
    columns += [*["genes"] * drivers, "audit", "risk_reason", "flags", "group"]
    return columns + [f"survival_{months}" for months in horizons], map(row, answers)
