"""A stored sample's page: its call, its history and what the review form needs."""

import functools
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.engine.model import Model
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.profile import Profile
from oncodrift.reports.page import Block, Link, Links, Notice, Section, Table, Text
from oncodrift.reports.review import ADVICE, REASON_NAMES, review_text
from oncodrift.reports.sample import driver_chart, with_drivers
from oncodrift.reports.sheet import (
    ModelFacts,
    reference_of,
    sheet_section,
    stored_call,
    stored_sheet,
)
from oncodrift.reports.style import sentence
from oncodrift.server.dashboard.addresses import ViewQuery, place, run_link, sample_link
from oncodrift.server.dashboard.sample_list import sample_place
from oncodrift.server.dashboard.timeline import clock_time
from oncodrift.server.service import Service
from oncodrift.store.browsing import browse
from oncodrift.store.entries import (
    Called,
    FollowedUp,
    Labelled,
    Logged,
    Reason,
    Reviewed,
    StoredProfile,
    StoredSample,
)
from oncodrift.store.packing import Damaged, hash_of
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
    journal: Queries, query: ViewQuery, service: Service, classes: Sequence[str]
) -> tuple[list[Section], SampleFacts | None]:
    stored, title = journal.sample(query.id), f"Sample {query.id}"
    if stored is None or (arrival := stored.profile) is None:
        return [Section(title, [Text("No profile is held under this id.")])], None
    history, details = journal.history(query.id), arrival.details
    if arrival.reference or stored.locked:
        cohort = "the gate's locked cohort" if stored.locked else "the training cohort"
        texts = [f"This sample is of {cohort}, so it has no call. Its label is {stored.label}."]
        texts += [sentence(flagged.reason) for flagged in stored.flags]
        sheet = Section(title, [*map(Text, texts), Notice()])
    else:
        received = next(clock_time(e.received) for e in history if e.seq == arrival.seq)
        sheet = _sheet(journal, stored, received, service, classes)
    named = dict.fromkeys(flagged.other for flagged in stored.flags if flagged.other)
    links = [Link(f"Sample {other}", sample_link(other).place) for other in named]
    if details.run:
        links.append(Link(f"Run {details.run}", run_link(details.source, details.run).place))
    if (group := arrival.record.call.group) is not None:
        links.append(Link(f"Group {group}", place("groups", id=str(group))))
    if not stored.is_standard:
        links.append(Link("Show on the map", place("map", id=query.id)))
    sections = [sheet, Section("History", [Links(links), _history(history)], printed=False)]
    return sections, None if stored.is_standard else _facts(journal, stored, arrival, query)


def _facts(
    journal: Queries, stored: StoredSample, arrival: StoredProfile, query: ViewQuery
) -> SampleFacts:
    following = browse(journal, query.show, query.only, query.cursor, 2)
    reasons = open_reasons(stored)
    advice = [(REASON_NAMES[reason], ADVICE[reason]) for reason in reasons]
    return SampleFacts(
        stored.sample_id,
        arrival.seq,
        stored.label,
        stored.label or (None if arrival.reference else arrival.record.call.top),
        reasons,
        advice if arrival.record.usable else [*advice, ("Unusable", UNUSABLE)],
        next((sample_place(f, query) for f in following if f.stored.sample_id != query.id), None),
    )


def _sheet(
    journal: Queries, stored: StoredSample, received: str, service: Service, classes: Sequence[str]
) -> Section:
    """A sample's sheet, with the call that was issued.

    The genes come from the model that made it if that is retained, and else from the present one.
    """
    assert stored.profile, "only a sample with its profile has a sheet"
    sample = replace(stored_call(stored), called_at=received)
    issued = sample.call.model_version
    model = service.model
    if model.version != issued:
        with suppress(Damaged, OSError):
            model = service.folder.models.load(issued, Model)
    digest = stored.model_hash or (hash_of(model) if model.version == issued else None)
    facts = ModelFacts(issued, digest, reference_of(journal))
    more: list[Block] = []
    if model.genes:
        profile = stored_profile(journal, stored.profile, model)
        now, note = model.classify(profile), ""
        if model.version != issued:
            learned = ", which may have learned this sample" if sample.label else ""
            note = f"They come from the present model, version {model.version}{learned}."
        explained = with_drivers(sample, model, profile, model.drivers(profile))
        explained = replace(explained, drivers_note=note)
        if now.top == sample.call.top:
            sample = explained
        elif now.top:
            more.append(Text(f"The present model finds {now.top} most probable ({now.status})."))
            more += [driver_chart(explained, now.top, classes)] if explained.drivers else []
    sheet = stored_sheet(journal, stored, sample, facts)
    return sheet_section(sheet, classes, *more, link=sample_link)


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
