"""A stored sample's page: its call, its history and what the label form needs."""

from collections.abc import Sequence
from urllib.parse import urlencode

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.engine.model import Model
from oncodrift.profiles.profile import Profile
from oncodrift.reports.page import Block, Link, Section, Table, Text
from oncodrift.reports.sample import SampleCall, driver_chart, sample_section
from oncodrift.server.dashboard.timeline import clock_time
from oncodrift.store.entries import Arrived, Called, FollowedUp, Held, Labelled
from oncodrift.store.queries import Queries
from oncodrift.stream.messages import profile_of

SHOWN_ENTRIES = 25


class Labelling(Struct):
    """What the form needs to give a label that supersedes the standing one."""

    sample_id: str
    label: str | None
    # As text, because JavaScript's numbers cannot hold every revision.
    next_revision: str


def stored_profile(journal: Queries, arrived: Arrived) -> Profile:
    return profile_of(arrived.details, journal.values(arrived.seq))


def sample_page(
    journal: Queries, sample_id: str, model: Model, classes: Sequence[str]
) -> tuple[list[Section], Labelling | None]:
    held, title = journal.sample(sample_id), f"Sample {sample_id}"
    if held is None or (arrived := held.profile) is None:
        return [Section(title, [Text("No profile is held under this id.")])], None
    blocks: list[Block] = [Text("This sample was part of the training cohort, so it has no call.")]
    if not arrived.reference:
        blocks = _call_blocks(held, arrived, stored_profile(journal, arrived), model, classes)
    blocks += [
        _history(journal, sample_id),
        Link("Show on the map", f"map?{urlencode({'id': sample_id})}"),
    ]
    revision = held.labelled.revision if held.labelled else 0
    return [Section(title, blocks)], Labelling(sample_id, held.label, str(revision + 1))


def _call_blocks(
    held: Held, arrived: Arrived, profile: Profile, model: Model, classes: Sequence[str]
) -> list[Block]:
    """The call is the one issued. Its model is gone, so the genes come from the present one."""
    call, now, drivers = arrived.record.call, model.classify(profile), model.drivers(profile)
    sample = SampleCall(
        sample_id=held.sample_id, source=arrived.details.source, call=call, label=held.label,
        run=arrived.details.run,
    )  # fmt: skip
    note = ""
    if now.model_version != call.model_version:
        learned = ", which may have learned this sample" if held.label else ""
        note = f"They come from the present model, version {now.model_version}{learned}."
    if now.top == call.top:
        return [
            *sample_section(replace(sample, drivers=drivers, drivers_note=note), classes).blocks
        ]
    blocks = [*sample_section(sample, classes).blocks]
    if now.top:
        blocks.append(Text(f"The present model finds {now.top} most probable ({now.status})."))
        blocks += [driver_chart(drivers, now.top, classes, note)] if drivers else []
    return blocks


def _history(journal: Queries, sample_id: str) -> Table:
    rows = []
    for logged in journal.history(sample_id)[-SHOWN_ENTRIES:]:
        match logged.entry:
            case Called():
                told = "Profile received"
            case Labelled(label=label, effect=effect):
                told = f"Label {label} ({effect})" if label else f"No label ({effect})"
            case FollowedUp(time=months, event=event, effect=effect):
                told = f"{'Event' if event else 'No event'} at {months:.1f} months ({effect})"
        rows.append([clock_time(logged.received), told])
    return Table("History", ["Time", "What came"], rows)
