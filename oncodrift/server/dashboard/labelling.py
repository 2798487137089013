"""Saving a label from the form, unless someone else has changed it meanwhile."""

from msgspec import Struct

from oncodrift.profiles.labels import class_key
from oncodrift.stream.messages import LabelMessage, Name, Text
from oncodrift.stream.refusals import Unknown
from oncodrift.stream.state import State


class LabelEdit(Struct, frozen=True):
    """A person's choice, and the label that they had ``seen`` when they made it."""

    sample_id: Name
    label: Text | None
    seen: Text | None
    confirm: bool = False


class EditResult(Struct, frozen=True):
    """Whether the choice was ``saved``, and the ``label`` that stands either way."""

    saved: bool
    label: str | None
    doubtful: bool


def save_label(state: State, edit: LabelEdit) -> EditResult:
    """Save an edit, if the label that stands is the one that its sender saw.

    It runs on the learner's thread, so nothing comes between the look and the change. An edit may
    be sent twice, as after a cut link: the second changes nothing.
    """
    if (stored := state.journal.sample(edit.sample_id)) is None:
        raise Unknown(f"the sample {edit.sample_id!r} is no longer held")
    standing = class_key(stored.label or "")
    if standing not in (class_key(edit.seen or ""), class_key(edit.label or "")):
        return EditResult(False, stored.label, stored.doubtful)
    # The same label with a higher revision confirms it.
    if standing != class_key(edit.label or "") or (edit.confirm and stored.doubtful):
        revision = (stored.labelled.revision if stored.labelled else 0) + 1
        state.take(LabelMessage(edit.sample_id, edit.label, revision))
        stored = state.journal.sample(edit.sample_id) or stored
    return EditResult(True, stored.label, stored.doubtful)
