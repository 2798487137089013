"""What the engine hands out: calls, the records that come back with labels, and events."""

from typing import Any, Literal

from msgspec import Struct

from oncodrift.engine.status import FAULTS, Cause
from oncodrift.engine.status import Status as Status
from oncodrift.evaluation.progressive import Guesses, log_loss
from oncodrift.evaluation.tally import ENGINE, NO_CALL, Scored
from oncodrift.survival.model import Risk

EventKind = Literal[
    "new_genes",
    "feature_drift",
    "source_shift",
    "accuracy_drop",
    "new_class",
    "new_group",
    "control_failed",
    "model_held",
    "model_released",
]
Flag = Literal["duplicate", "patient_discordant", "sex_mismatch", "mixture", "control_failed"]


class Call(Struct, frozen=True, kw_only=True):
    """The answer to one profile.

    ``reason`` says why the status is not ``called``, and ``risk_reason`` why there is no ``risk``
    or no ``survival``.
    ``survival`` maps a horizon in months to the probability of reaching it with no event.
    ``audit`` marks the random share of called samples that should get a label all the same.
    ``flags`` are findings about the sample itself, and ``group`` is the number of the unnamed group
    that it belongs to.
    """

    top: str | None
    confidence: float | None
    status: Status
    reason: str | None = None
    coverage: float
    risk: float | None = None
    risk_group: str | None = None
    risk_reason: str | None = None
    survival: dict[str, float] = {}
    model_version: int
    probabilities: dict[str, float] = {}
    audit: bool = False
    flags: tuple[Flag, ...] = ()
    group: int | None = None


class Record(Struct, frozen=True, kw_only=True):
    """A call with what is needed to score it later. The caller stores it for the label's arrival.

    ``position`` counts the samples seen so far, this one included. ``cause`` is the code of the
    call's reason. A profile of a ``reference`` cohort is learned but never scored.
    """

    position: int
    call: Call
    cause: Cause | None = None
    reference: bool = False
    guesses: Guesses
    risk: Risk
    distance: float | None = None
    """From the nearest subtype, as a multiple of the usual distance."""

    @property
    def usable(self) -> bool:
        """Whether the profile passed for a tumour's. A failed library is scored, not learned."""
        return self.cause not in FAULTS

    @property
    def grouped(self) -> bool:
        """Whether the sample was taken to be of an unnamed group, and so of no known subtype."""
        return self.cause == "in_group"

    @property
    def value(self) -> float:
        """How much a label would teach, from 0 to 1: one less the lead of the top class."""
        best, second, *_ = sorted([*self.call.probabilities.values(), 0, 0], reverse=True)
        if self.cause in ("may_be_new", "in_group"):
            return 1.0  # Its lead is among subtypes that it may not be.
        return self.usable * (1.0 - best + second)

    def scored(self, source: str, label: str) -> Scored:
        call, guesses = self.call, self.guesses
        tops = {
            ENGINE: call.top,
            "knowledge_base": guesses.knowledge_base,
            "majority_class": guesses.majority_class,
            "previous_label": guesses.previous_label,
        }
        return Scored(
            position=self.position,
            source=source,
            label=label,
            tops={who: top or NO_CALL for who, top in tops.items()},
            called=call.status == "called",
            confidence=call.confidence,
            loss=log_loss(call.probabilities, label),
            during_alarm=guesses.during_alarm,
            grouped=self.grouped,
        )


class DoubtfulLabel(Struct, frozen=True):
    """A label that the model left only ``probability``, where it preferred the class ``top``."""

    position: int
    label: str
    top: str
    probability: float


class Event(Struct, frozen=True, kw_only=True):
    """Something that the engine noticed after ``position`` samples, with its evidence."""

    kind: EventKind
    position: int
    evidence: dict[str, Any]
