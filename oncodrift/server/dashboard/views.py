"""What each view of the dashboard shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Query
from msgspec import Struct

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.reports.accuracy import accuracy_section
from oncodrift.reports.alarms import SHOWN_ALARMS, TITLES, alarm_section
from oncodrift.reports.members import member_section
from oncodrift.reports.page import Headline, Section, Text
from oncodrift.reports.panel import gene_section
from oncodrift.reports.survival import survival_section
from oncodrift.server.dashboard.intake import intake_section
from oncodrift.server.dashboard.live_map import LiveMap
from oncodrift.server.dashboard.overview import overview_section, service_headline
from oncodrift.server.dashboard.rejections import rejection_section
from oncodrift.server.dashboard.sample_page import Labelling, sample_page
from oncodrift.server.dashboard.samples import list_section
from oncodrift.server.dashboard.timeline import landmarks
from oncodrift.server.dashboard.upload import MOST_BYTES
from oncodrift.server.service import Service
from oncodrift.store.queries import LAST, Only, Queries

SUMMARY_PATIENCE = 2

ViewName = Literal[
    "overview", "alarms", "accuracy", "sources", "genes", "members", "survival", "map", "samples",
    "sample", "classify", "rejected",
]  # fmt: skip


@dataclass(frozen=True)
class Asked:
    """The query of a view's address."""

    id: str = ""
    text: Annotated[str, Query(max_length=200)] = ""
    only: Only = ""
    before: Annotated[int, Query(ge=0, le=LAST)] = LAST
    mixed: bool = False


class View(Struct):
    """Beside the sections, what the page needs for its banner and its forms."""

    health: Headline
    classes: Sequence[str]
    sources: Sequence[str]
    most_bytes: int
    sections: Sequence[Section] = ()
    sample: Labelling | None = None


def view(name: ViewName, asked: Asked, service: Service, live_map: LiveMap) -> View:
    summary, status, model = service.summary(SUMMARY_PATIENCE), service.status(), service.model
    # Colours go by the order of the classes, and each of these lists begins as the others do.
    classes = max(model.classes, summary.classes if summary else (), key=len)
    offered = [*classes, *(summary.settings.classes if summary else ())]
    with service.journal() as journal:
        alarms = _alarms(journal)
        health = service_headline(summary, alarms, status, journal)
        sources = dict.fromkeys(known.source for known in model.sources)
        shown = View(health, [*dict.fromkeys(offered)], [*sources], MOST_BYTES)
        match name:
            case "overview":
                shown.sections = [overview_section(health, summary, alarms, status, journal)]
            case "alarms":
                arrivals = landmarks(journal, [alarm.position for alarm in alarms[-SHOWN_ALARMS:]])
                shown.sections = [alarm_section(alarms, classes, arrivals)]
            case "sources":
                shown.sections = [intake_section(journal, summary)]
            case "samples":
                shown.sections = [
                    list_section(journal, asked.text, asked.only, asked.before, classes)
                ]
            case "sample":
                shown.sections, shown.sample = sample_page(journal, asked.id, model, classes)
            case "rejected":
                shown.sections = [rejection_section(journal)]
            case "accuracy" | "genes" | "members" | "survival":
                shown.sections = [_report_section(name, summary, alarms)]
    if name == "map":
        shown.sections = [live_map.section(classes, asked.id, mixed=asked.mixed)]
    return shown


def _alarms(journal: Queries) -> list[Event]:
    found = [event for kind in TITLES for event in journal.latest_events(SHOWN_ALARMS + 1, kind)]
    return [event.plain() for event in sorted(found, key=lambda event: event.id)]


def _report_section(name: str, summary: Summary | None, alarms: list[Event]) -> Section:
    if summary is None:
        return Section(name.capitalize(), [Text("There is nothing to show yet.")])
    match name:
        case "accuracy":
            return accuracy_section(summary, alarms)
        case "genes":
            return gene_section(summary)
        case "members":
            return member_section(summary)
    return survival_section(summary.survival)
