"""Naming an unnamed group, which makes it a class, or dismissing it."""

import datetime
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from oncodrift.errors import InputError
from oncodrift.groups.members import GroupSummary
from oncodrift.phrases import some
from oncodrift.profiles.labels import class_key
from oncodrift.store.entries import Decided, StoredSample
from oncodrift.store.queries import Queries
from oncodrift.stream.learner import Learner
from oncodrift.stream.messages import LabelMessage
from oncodrift.stream.refusals import Conflict, Unknown


class OpenGroup(GroupSummary, frozen=True, kw_only=True):
    """A group that waits for a decision. ``samples`` are its members' ids, the earliest first."""

    samples: list[str]


class Decision(Struct, frozen=True, kw_only=True):
    """A group that was named or, with no ``name``, dismissed.

    ``samples`` are those that got the name, or all the members of a dismissed group.
    """

    group: int
    name: str | None
    samples: list[str]
    decided: datetime.datetime


def with_samples(groups: Iterable[GroupSummary], journal: Queries) -> list[OpenGroup]:
    return [OpenGroup(**asdict(g), samples=journal.sample_ids_at(g.positions)) for g in groups]


def decisions(journal: Queries, number: int | None = None) -> list[Decision]:
    """Those on all groups, or on one, the latest first."""
    return [
        Decision(
            group=entry.group,
            name=entry.name,
            samples=journal.sample_ids_at(entry.picked if entry.name else entry.positions),
            decided=logged.received,
        )
        for logged in reversed(journal.changes("group"))
        if isinstance(entry := logged.entry, Decided) and number in (None, entry.group)
    ]


def name_group(
    learner: Learner, number: int, name: str, members: Sequence[str] | None = None
) -> Decision:
    """Label the picked members, or all, and refit. The caller opens the transaction."""
    if (label := learner.engine.check_label(name)) is None:
        raise InputError(f"{name!r} means no label, so it cannot name a group")
    picked = None if members is None else {sample_id.strip() for sample_id in members}
    if (group := _open_group(learner, number)) is None:
        return _repeated(learner.journal, number, label, picked)
    samples = _picked(learner.journal.samples_at(group.positions), picked, number)
    positions = tuple(sample.profile.record.position for sample in samples if sample.profile)
    learner.enter(Decided(number, tuple(group.positions), label, positions))
    for sample in samples:
        revision = sample.labelled.revision if sample.labelled else 0
        learner.take(LabelMessage(sample.sample_id, label, revision + 1))
    learner.relearn()
    return decisions(learner.journal, number)[0]


def dismiss_group(learner: Learner, number: int) -> Decision:
    """Say that a group is no subtype. The caller opens the transaction."""
    if (group := _open_group(learner, number)) is None:
        return _repeated(learner.journal, number, None, None)
    learner.enter(Decided(number, tuple(group.positions)))
    return decisions(learner.journal, number)[0]


def _open_group(learner: Learner, number: int) -> GroupSummary | None:
    return next((group for group in learner.engine.groups() if group.group == number), None)


def _picked(members: list[StoredSample], ids: set[str] | None, number: int) -> list[StoredSample]:
    if ids is None:
        return members
    if not ids:
        raise InputError("no member is picked: pick one at least, or dismiss the group")
    if strangers := sorted(ids - {member.sample_id for member in members}):
        raise Conflict(f"these samples are not, or no longer, in group {number}: {some(strangers)}")
    return [member for member in members if member.sample_id in ids]


def _repeated(journal: Queries, number: int, name: str | None, ids: set[str] | None) -> Decision:
    """The first answer to a decision that is sent again, as after a cut link."""
    if not (earlier := decisions(journal, number)):
        raise Unknown(f"no group {number} is open")
    first = earlier[0]
    if class_key(first.name or "") == class_key(name or "") and ids in (None, set(first.samples)):
        return first
    if first.name is None:
        raise Conflict(f"group {number} has been dismissed: label its samples one by one")
    raise Conflict(
        f"group {number} has been named {first.name!r}: to change that, correct its samples' labels"
    )
