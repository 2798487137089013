"""A sample's row in the journal, with the call that it was issued.

The engine's record is copied field by field, so that the engine's structs are not stored.
"""

from typing import Self, cast

from msgspec import Struct
from msgspec.json import encode
from msgspec.structs import asdict

from oncodrift.engine.records import Call, Flag, Record, Status
from oncodrift.engine.status import Cause
from oncodrift.evaluation.progressive import Guesses
from oncodrift.store.entries import (
    ControlResult,
    Details,
    Flagged,
    FollowedUp,
    Labelled,
    Reviewed,
    Sought,
    StoredProfile,
    StoredSample,
)
from oncodrift.store.reasons import marks_of, worth_of
from oncodrift.survival.model import Risk

_COLUMNS = (
    "seq, position, reference, source, run, patient_id, status, top, distance, worth, "
    "label, marks, body"
)
_PLACES = ", ".join(f"?{place}" for place in range(2, 15))
SAVE_SAMPLE = (
    f"INSERT INTO samples (sample_id, {_COLUMNS}) VALUES (?1, {_PLACES}) "
    f"ON CONFLICT DO UPDATE SET ({_COLUMNS}) = ({_PLACES})"
)


class IssuedCall(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="call"):
    """What a profile was told, and what is needed to score that when its label or outcome comes."""

    position: int
    reference: bool
    cause: str | None = None
    model_version: int
    top: str | None
    confidence: float | None
    status: Status
    reason: str | None
    coverage: float
    probabilities: dict[str, float]
    distance: float | None
    audit: bool = False
    flags: tuple[str, ...] = ()
    group: int | None = None

    majority_class: str | None
    previous_label: str | None
    knowledge_base: str | None
    during_alarm: bool

    risk: float | None
    risk_group: str | None
    risk_reason: str | None
    survival: dict[str, float]
    clinical_risk: float | None
    combined_risk: float | None
    known_until: float | None

    @classmethod
    def of(cls, record: Record) -> Self:
        call, guesses = record.call, record.guesses
        return cls(
            position=record.position,
            reference=record.reference,
            cause=record.cause,
            model_version=call.model_version,
            top=call.top,
            confidence=call.confidence,
            status=call.status,
            reason=call.reason,
            coverage=call.coverage,
            probabilities=call.probabilities,
            distance=record.distance,
            audit=call.audit,
            flags=call.flags,
            group=call.group,
            majority_class=guesses.majority_class,
            previous_label=guesses.previous_label,
            knowledge_base=guesses.knowledge_base,
            during_alarm=guesses.during_alarm,
            risk=call.risk,
            risk_group=call.risk_group,
            risk_reason=call.risk_reason,
            survival=call.survival,
            clinical_risk=record.risk.clinical,
            combined_risk=record.risk.combined,
            known_until=record.risk.known_until,
        )

    def record(self) -> Record:
        call = Call(
            top=self.top,
            confidence=self.confidence,
            status=self.status,
            reason=self.reason,
            coverage=self.coverage,
            risk=self.risk,
            risk_group=self.risk_group,
            risk_reason=self.risk_reason,
            survival=self.survival,
            model_version=self.model_version,
            probabilities=self.probabilities,
            audit=self.audit,
            flags=cast("tuple[Flag, ...]", self.flags),
            group=self.group,
        )
        guesses = Guesses(
            majority_class=self.majority_class,
            previous_label=self.previous_label,
            knowledge_base=self.knowledge_base,
            during_alarm=self.during_alarm,
        )
        risk = Risk(
            risk=self.risk,
            group=self.risk_group,
            reason=self.risk_reason,
            survival=self.survival,
            clinical=self.clinical_risk,
            combined=self.combined_risk,
            known_until=self.known_until,
        )
        return Record(
            position=self.position,
            call=call,
            cause=cast("Cause | None", self.cause),
            reference=self.reference,
            guesses=guesses,
            risk=risk,
            distance=self.distance,
        )


class SampleRow(Struct, frozen=True, omit_defaults=True, tag="sample"):
    """The ``body`` of a sample's row. ``profile`` is its entry's number, details and call."""

    sample_id: str
    profile: tuple[int, Details, IssuedCall] | None
    labelled: Labelled | None
    outcome: FollowedUp | None
    flags: tuple[Flagged, ...] = ()
    sought: Sought | None = None
    copy_of: str | None = None
    redundant: bool = False
    comparison: ControlResult | None = None
    locked: bool = False
    reviewed: Reviewed | None = None
    labelled_beforehand: bool = False
    new_class: bool = False
    model_hash: str | None = None

    @classmethod
    def of(cls, sample: StoredSample) -> Self:
        fields = asdict(sample)
        if profile := sample.profile:
            fields["profile"] = profile.seq, profile.details, IssuedCall.of(profile.record)
        return cls(**fields)

    def sample(self) -> StoredSample:
        profile = None
        if self.profile:
            seq, details, issued = self.profile
            profile = StoredProfile(seq, details, issued.record())
        fields = asdict(self)
        fields["profile"] = profile
        return StoredSample(**fields)


def standard_columns(sample: StoredSample) -> tuple[object, ...]:
    """The row of a control or a locked sample."""
    assert sample.profile is not None
    details, body = sample.profile.details, encode(SampleRow.of(sample), enc_hook=float)
    place = sample.profile.seq, details.source, details.run, details.control
    return sample.sample_id, *place, sample.comparison and sample.comparison.outcome, body


def columns_of(sample: StoredSample) -> tuple[object, ...]:
    """The parameters of ``SAVE_SAMPLE``. All but the id and the body are there for queries."""
    row = SampleRow.of(sample)
    known: tuple[object, ...] = (None,) * 10
    if sample.profile and row.profile:
        seq, details, call = row.profile
        known = seq, call.position, call.reference, details.source, details.run, details.patient_id
        known += call.status, call.top, call.distance, worth_of(sample)
    return sample.sample_id, *known, sample.label, marks_of(sample), encode(row, enc_hook=float)
