"""The review list in words, and as the rows that every interface gives."""

import datetime
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import astuple

from oncodrift.engine.records import Status
from oncodrift.store.entries import Action, Reason, Reviewed, StoredSample
from oncodrift.store.reasons import open_reasons, worth_of

REASON_NAMES: dict[Reason, str] = {
    "control_failed": "Control failed",
    "duplicate": "Duplicate",
    "sex_mismatch": "Sex mismatch",
    "patient_discordant": "Patient's samples disagree",
    "doubtful": "Doubtful label",
    "disputed": "Label and call differ",
    "mixture": "Mixture",
    "new_class": "New class",
    "audit": "Chosen for audit",
    "not_called": "Not called",
}
ADVICE: dict[Reason, str] = {
    "control_failed": "Check the run before this result is released.",
    "duplicate": "Find out whose sample this is.",
    "sex_mismatch": "Check the request form, and whether samples were swapped.",
    "patient_discordant": "Rule out a swap before you take it for a second tumour.",
    "doubtful": "The model doubts this label, so it counts for little until it is confirmed.",
    "disputed": "Check that the label is this sample's.",
    "mixture": "Check the tissue's purity, and whether two samples were mixed.",
    "new_class": "The model was not trained on this subtype. Check its spelling and the evidence.",
    "audit": "It was drawn at random. Its label, found by other means, keeps the calls checked.",
    "not_called": "Give it a label if its subtype is known by other means.",
}
DONE: dict[Action, str] = {"confirm": "Confirmed", "relabel": "Relabelled", "dismiss": "Dismissed"}


def review_text(review: Reviewed) -> str:
    """A decision in one line."""
    subtype = "" if review.action == "dismiss" else f" as {review.label or 'unlabelled'}"
    note = f": {review.note}" if review.note else ""
    return f"{DONE[review.action]}{subtype} by {review.reviewer}{note}"


class ReviewItem(Struct, frozen=True, kw_only=True):
    """A listed sample, with the call that it got, the label that stands and its last review.

    ``reasons`` are those that nobody has dealt with, and ``reason`` is the call's own. ``value``
    is how much a label would teach the model.
    """

    sample_id: str
    reasons: list[Reason]
    source: str
    run: str | None
    patient_id: str | None
    date: datetime.date | None
    status: Status | None
    top: str | None
    confidence: float | None
    reason: str | None
    flags: list[str]
    risk_group: str | None
    label: str | None
    revision: int
    value: float
    position: int
    last_action: Action | None
    last_reviewer: str | None
    last_note: str | None


REVIEW_COLUMNS = ReviewItem.__struct_fields__


def review_item(sample: StoredSample) -> ReviewItem:
    assert sample.profile, "only a sample with its profile is listed"
    record, details, review = sample.profile.record, sample.profile.details, sample.reviewed
    call = None if record.reference else record.call
    return ReviewItem(
        sample_id=sample.sample_id,
        reasons=open_reasons(sample),
        source=details.source,
        run=details.run,
        patient_id=details.patient_id,
        date=details.date,
        status=call.status if call else None,
        top=call.top if call else None,
        confidence=call.confidence if call else None,
        reason=call.reason if call else None,
        flags=[*dict.fromkeys(each.flag for each in sample.flags)],
        risk_group=call.risk_group if call else None,
        label=sample.label,
        revision=sample.labelled.revision if sample.labelled else 0,
        value=worth_of(sample),
        position=record.position,
        last_action=review.action if review else None,
        last_reviewer=review.reviewer if review else None,
        last_note=review.note if review else None,
    )


def review_rows(samples: Iterable[StoredSample]) -> Iterator[list[object]]:
    """The rows under ``REVIEW_COLUMNS``, with lists joined by semicolons."""
    for sample in samples:
        yield [";".join(c) if isinstance(c, list) else c for c in astuple(review_item(sample))]
