"""What a reviewer's decision does to a sample."""

import hashlib
from typing import TYPE_CHECKING

from msgspec import UNSET
from msgspec.json import encode
from msgspec.structs import replace

from oncodrift.errors import InputError
from oncodrift.profiles.labels import class_key
from oncodrift.store.entries import Reviewed, StoredProfile, StoredSample
from oncodrift.store.reasons import (
    ABOUT_THE_LABEL,
    open_reasons,
    reasons_for,
    settled_reasons,
)
from oncodrift.stream.answers import ReviewReceipt
from oncodrift.stream.messages import LabelMessage, ReviewMessage
from oncodrift.stream.refusals import Conflict, Unknown, outside_the_stream

if TYPE_CHECKING:
    from oncodrift.stream.learner import Learner


class Overtaken(Conflict):
    """The label is no longer the one that the reviewer saw."""


def record_review(learner: "Learner", message: ReviewMessage) -> ReviewReceipt:
    """Journal a decision, with the label that it gives. One that came before does nothing."""
    journal = learner.journal
    sample = journal.sample(message.sample_id)
    if sample is None or sample.profile is None:
        raise Unknown(f"the state holds no profile of {message.sample_id!r}")
    if sample.is_standard:
        raise outside_the_stream(sample.sample_id, "review", locked=sample.locked)
    digest = hashlib.sha256(encode(message)).hexdigest()[:16]
    history = (logged.entry for logged in journal.history(sample.sample_id))
    if any(isinstance(entry, Reviewed) and entry.digest == digest for entry in history):
        return _receipt(message, sample, repeat=True)
    label = _label_after(message, sample, sample.profile)
    _check_seen(message, sample, label)
    shown = open_reasons(sample) if message.reasons is None else message.reasons
    seen = {*settled_reasons(sample), *shown}
    if class_key(label or "") != class_key(sample.label or ""):
        revision = (sample.labelled.revision if sample.labelled else 0) + 1
        learner.take(LabelMessage(sample.sample_id, label, revision))
        sample = journal.sample(sample.sample_id) or sample
        seen |= {*ABOUT_THE_LABEL}
    if message.action != "dismiss" and sample.labelled:
        sample.labelled = replace(sample.labelled, doubtful=False)
    settled = tuple(reason for reason in reasons_for(sample) if reason in seen)
    action, reviewer, note = message.action, message.reviewer, message.note
    sample.reviewed = Reviewed(
        sample.sample_id, action, reviewer, note, sample.label, settled, journal.last_seq(), digest
    )
    learner.enter(sample.reviewed)
    journal.save_sample(sample)
    return _receipt(message, sample)


def _label_after(
    message: ReviewMessage, sample: StoredSample, profile: StoredProfile
) -> str | None:
    if message.action == "relabel":
        if message.label is UNSET:
            raise InputError("to relabel, give the field label")
        return message.label
    label = sample.label
    if message.action == "confirm":
        label = label or (None if profile.reference else profile.record.call.top)
        if label is None:
            raise InputError(
                f"the sample {sample.sample_id!r} has no label and no most probable subtype to "
                "confirm: relabel or dismiss it"
            )
    if message.label and class_key(message.label) != class_key(label or ""):
        raise Conflict(
            f"to {message.action} {sample.sample_id!r} leaves it with {_quoted(label)}: to give it "
            f"{message.label!r}, use the action relabel"
        )
    return label


def _check_seen(message: ReviewMessage, sample: StoredSample, label: str | None) -> None:
    """Refuse a decision that was made before someone else changed the label, unless they agree."""
    if message.seen is UNSET:
        return
    acceptable = [message.seen, *([label] if message.label is not UNSET else [])]
    if class_key(sample.label or "") not in (class_key(each or "") for each in acceptable):
        raise Overtaken(
            f"the sample {sample.sample_id!r} has meanwhile been given {_quoted(sample.label)}, "
            "and that stands: look at it again"
        )


def _quoted(label: str | None) -> str:
    return f"the label {label!r}" if label else "no label"


def _receipt(
    message: ReviewMessage, sample: StoredSample, *, repeat: bool = False
) -> ReviewReceipt:
    return ReviewReceipt(
        sample.sample_id, message.action, sample.label, open_reasons(sample), repeat
    )
