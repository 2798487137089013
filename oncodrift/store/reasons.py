"""Why a sample is on the review list, worked out from what is stored of it."""

from collections.abc import Iterable
from typing import Literal, get_args

from oncodrift.store.entries import Reason, StoredSample

REASONS: tuple[Reason, ...] = get_args(Reason)
ABOUT_THE_LABEL: tuple[Reason, ...] = ("doubtful", "disputed", "new_class")
"""A review settles these only for as long as the label stays what it was."""

Mark = Literal[Reason, "unlabelled", "reviewed"]
BITS: dict[Mark, int] = {mark: 1 << bit for bit, mark in enumerate(reversed(get_args(Mark)))}
"""A sample's marks are stored as one number, which is higher the more it needs a person."""

LISTED = BITS[REASONS[-1]]
"""The lowest number of a sample that is on the review list."""


def reasons_for(sample: StoredSample) -> list[Reason]:
    """All that speaks for a look at a sample, reviewed or not, the most pressing first."""
    if sample.profile is None:
        return []
    call, label = sample.profile.record.call, sample.label
    holds: dict[Reason, bool] = {
        "doubtful": sample.doubtful,
        **{each.flag: True for each in sample.flags},
    }
    if not sample.profile.reference:
        called = call.status == "called"
        # A label that came with the profile is no answer to its call.
        unanswered = not label or (sample.labelled_beforehand and call.status != "untrained")
        holds |= {
            "disputed": called and label not in (None, call.top),
            "new_class": sample.new_class,
            "audit": call.audit and not label,
            "not_called": not called and unanswered,
        }
    return [reason for reason in REASONS if holds.get(reason)]


def settled_reasons(sample: StoredSample) -> list[Reason]:
    """The reasons that reviewers have dealt with. New evidence opens one again."""
    if (review := sample.reviewed) is None:
        return []
    renewed: set[Reason] = {each.flag for each in sample.flags if each.raised > review.after}
    if review.label != sample.label:
        renewed |= {*ABOUT_THE_LABEL}
    return [reason for reason in review.settled if reason not in renewed]


def open_reasons(sample: StoredSample) -> list[Reason]:
    """Why a sample is on the review list. With none, it is not."""
    settled = settled_reasons(sample)
    return [reason for reason in reasons_for(sample) if reason not in settled]


def marks_of(sample: StoredSample) -> int | None:
    """The number by which a sample is listed and counted. Without its profile, it has none."""
    if sample.profile is None:
        return None
    marks = as_number(open_reasons(sample)) + BITS["reviewed"] * (sample.reviewed is not None)
    return marks + BITS["unlabelled"] * (not sample.label and not sample.profile.reference)


def as_number(marks: Iterable[Mark]) -> int:
    return sum(BITS[mark] for mark in marks)


def worth_of(sample: StoredSample) -> float:
    """How much a label would teach, from 0 to 1. A sample that has one teaches no more."""
    return sample.profile.record.value if sample.profile and not sample.label else 0.0
