"""Saving a review from the form, unless someone else has changed the label meanwhile."""

from msgspec import Struct

from oncodrift.stream.messages import ReviewMessage
from oncodrift.stream.reviews import Overtaken, record_review
from oncodrift.stream.state import State


class EditResult(Struct, frozen=True):
    """Whether the decision was ``saved``, and the ``label`` that stands either way.

    A sample stays ``listed`` if it got a reason that the reviewer had not seen.
    """

    saved: bool
    label: str | None
    listed: bool = True


def save_review(state: State, message: ReviewMessage) -> EditResult:
    """It runs on the learner's thread, so nothing comes between the look and the change."""
    try:
        receipt = record_review(state, message)
    except Overtaken:
        stored = state.journal.sample(message.sample_id)
        return EditResult(False, stored.label if stored else None)
    return EditResult(True, receipt.label, bool(receipt.reasons))
