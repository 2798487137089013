"""A stored sample's page: its call, its history and what the review form needs."""

import functools
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.engine.model import Model
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.profile import Profile
from oncodrift.reports.page import Block, Link, Notice, Section, Table, Text
from oncodrift.reports.review import ADVICE, REASON_NAMES, review_text
from oncodrift.reports.sample import SampleCall, driver_chart, sample_section
from oncodrift.server.dashboard.addresses import ViewQuery, place
from oncodrift.server.dashboard.sample_list import sample_place
from oncodrift.server.dashboard.timeline import clock_time
from oncodrift.store.browsing import browse
from oncodrift.store.entries import (
    Called,
    FollowedUp,
    Labelled,
    Logged,
    Reason,
    Reviewed,
    StoredProfile,
)
from oncodrift.store.queries import Queries
from oncodrift.store.reasons import open_reasons

SHOWN_ENTRIES = 25

UNUSABLE = "This profile cannot be used, so its label is kept and scored, but teaches nothing."


class SampleFacts(Struct):
    """What the review form needs.

    ``subtype`` is the one that a reviewer would confirm, ``advice`` has a line for each of the
    open ``reasons``, and ``following`` is the address of the next sample in the list.
    """

    sample_id: str
    entry: int
    label: str | None
    subtype: str | None
    reasons: list[Reason]
    advice: list[tuple[str, str]]
    following: str | None


def stored_profile(journal: Queries, stored: StoredProfile, model: Model) -> Profile:
    """A stored sample's profile, in the order of a model's genes."""
    return stored.details.profile(journal.values(stored.seq, _gene_index(model.genes)))


_gene_index = functools.lru_cache(2)(GeneIndex)


def sample_page(
    journal: Queries, query: ViewQuery, model: Model, classes: Sequence[str]
) -> tuple[list[Section], SampleFacts | None]:
    stored, title = journal.sample(query.id), f"Sample {query.id}"
    if stored is None or (arrival := stored.profile) is None:
        return [Section(title, [Text("No profile is held under this id.")])], None
    history = journal.history(query.id)
    if arrival.reference:
        text = "This sample was part of the training cohort, so it has no call."
        sheet = Section(title, [Text(text), Notice()])
    else:
        sample = SampleCall(
            sample_id=stored.sample_id,
            details=arrival.details,
            call=arrival.record.call,
            label=stored.label,
            doubtful=stored.doubtful,
            received=next(clock_time(e.received) for e in history if e.seq == arrival.seq),
        )
        sheet = _sheet(sample, stored_profile(journal, arrival, model), model, classes)
    following = browse(journal, query.show, query.only, query.cursor, 2)
    reasons = open_reasons(stored)
    advice = [(REASON_NAMES[reason], ADVICE[reason]) for reason in reasons]
    facts = SampleFacts(
        stored.sample_id,
        arrival.seq,
        stored.label,
        stored.label or (None if arrival.reference else arrival.record.call.top),
        reasons,
        advice if arrival.record.usable else [*advice, ("Unusable", UNUSABLE)],
        next((sample_place(f, query) for f in following if f.stored.sample_id != query.id), None),
    )
    blocks: list[Block] = [_history(history), Link("Show on the map", place("map", id=query.id))]
    return [sheet, Section("History", blocks, printed=False)], facts


def _sheet(sample: SampleCall, profile: Profile, model: Model, classes: Sequence[str]) -> Section:
    """A sample's printable sheet.

    The call is the one issued. Its model is gone, so the genes come from the present one.
    """
    now, drivers, note = model.classify(profile), model.drivers(profile), ""
    if now.model_version != sample.call.model_version:
        learned = ", which may have learned this sample" if sample.label else ""
        note = f"They come from the present model, version {now.model_version}{learned}."
    levels = model.gene_levels(profile, [*drivers])
    explained = replace(sample, drivers=drivers, levels=levels, drivers_note=note)
    if now.top == sample.call.top:
        return sample_section(explained, classes)
    more: list[Block] = []
    if now.top:
        more.append(Text(f"The present model finds {now.top} most probable ({now.status})."))
        more += [driver_chart(explained, now.top, classes)] if drivers else []
    return sample_section(sample, classes, *more)


def _history(history: Sequence[Logged]) -> Table:
    rows = []
    for logged in history[-SHOWN_ENTRIES:]:
        match logged.entry:
            case Called():
                told = "Profile received"
            case Labelled(label=label, effect=effect):
                told = f"Label {label} ({effect})" if label else f"No label ({effect})"
            case FollowedUp(time=months, event=event, effect=effect):
                told = f"{'Event' if event else 'No event'} at {months:.1f} months ({effect})"
            case Reviewed() as review:
                told = review_text(review)
        rows.append([clock_time(logged.received), told])
    return Table("What came for this sample", ["Time", "Message"], rows)
