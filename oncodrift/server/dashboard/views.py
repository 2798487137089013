"""What each view of the dashboard shows."""

from collections.abc import Sequence

from msgspec import Struct

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.reports.accuracy import accuracy_section
from oncodrift.reports.alarm_list import SHOWN_ALARMS, TITLES, alarm_section
from oncodrift.reports.incident_list import incident_section
from oncodrift.reports.members import member_section
from oncodrift.reports.page import Section, Text
from oncodrift.reports.panel import gene_section
from oncodrift.reports.survival import survival_section
from oncodrift.server.dashboard.addresses import ViewName, ViewQuery
from oncodrift.server.dashboard.group_view import GroupFacts, group_view, waiting_groups
from oncodrift.server.dashboard.live_map import LiveMap
from oncodrift.server.dashboard.overview import overview_section
from oncodrift.server.dashboard.rejections import rejection_section
from oncodrift.server.dashboard.run_view import gate_sections, run_sections, runs_sections
from oncodrift.server.dashboard.sample_list import ListFacts, list_view
from oncodrift.server.dashboard.sample_page import SampleFacts, sample_page
from oncodrift.server.dashboard.source_view import source_sections
from oncodrift.server.dashboard.timeline import landmarks
from oncodrift.server.dashboard.upload import MOST_BYTES
from oncodrift.server.service import Service
from oncodrift.store.queries import Queries

SUMMARY_PATIENCE = 2
FROM_THE_JOURNAL = ("samples", "sample", "runs", "run", "classify", "groups", "rejected", "map")
"""These views need no fresh summary, so they never wait for the learner."""


class View(Struct):
    """A view's sections, and what the page needs for its forms. ``state`` tells states apart."""

    state: str
    classes: Sequence[str]
    sources: Sequence[str]
    most_bytes: int
    sections: Sequence[Section] = ()
    sample: SampleFacts | None = None
    listing: ListFacts | None = None
    group: GroupFacts | None = None


def view(name: ViewName, query: ViewQuery, service: Service, live_map: LiveMap) -> View:
    summary = service.summary(0 if name in FROM_THE_JOURNAL else SUMMARY_PATIENCE)
    model = service.model
    # Colours go by the order of the classes, and each of these lists begins as the others do.
    classes = max(model.classes, summary.classes if summary else (), key=len)
    offered = [*classes, *(summary.settings.classes if summary else ())]
    sources = dict.fromkeys(known.source for known in model.sources)
    with service.journal() as journal:
        shown = View(journal.identity(), [*dict.fromkeys(offered)], [*sources], MOST_BYTES)
        match name:
            case "overview":
                status = service.status()
                shown.sections = [overview_section(summary, _alarms(journal), status, journal)]
                shown.sections = [*shown.sections, *waiting_groups(service.groups)]
            case "alarms":
                shown.sections = _incident_sections(journal, summary, classes)
            case "sources":
                shown.sections = source_sections(journal, summary)
            case "runs":
                shown.sections = runs_sections(journal)
            case "run":
                shown.sections = run_sections(journal, query, classes)
            case "samples":
                section, shown.listing = list_view(journal, query, classes)
                shown.sections = [section]
            case "sample":
                shown.sections, shown.sample = sample_page(journal, query, service, classes)
            case "groups":
                sections, shown.group = group_view(query.id, service, journal, live_map, classes)
                shown.sections = sections
            case "rejected":
                shown.sections = [rejection_section(journal)]
            case "accuracy" | "genes" | "members" | "survival":
                shown.sections = [_report_section(name, summary, journal)]
    if name == "map":
        shown.sections = [live_map.section(classes, query)]
    return shown


def _alarms(journal: Queries) -> list[Event]:
    return journal.events_of(TITLES, SHOWN_ALARMS + 1)


def _incident_sections(
    journal: Queries, summary: Summary | None, classes: Sequence[str]
) -> list[Section]:
    alarms, health = _alarms(journal), summary.health if summary else None
    incidents = health.incidents if health else []
    positions = [alarm.position for alarm in alarms[-SHOWN_ALARMS:]]
    arrivals = landmarks(journal, positions + [incident.began for incident in incidents])
    return [
        incident_section(health, arrivals),
        alarm_section(alarms, classes, incidents, arrivals),
        *gate_sections(journal),
    ]


def _report_section(name: str, summary: Summary | None, journal: Queries) -> Section:
    if summary is None:
        return Section(name.capitalize(), [Text("There is nothing to show yet.")])
    match name:
        case "accuracy":
            return accuracy_section(summary, _alarms(journal))
        case "genes":
            return gene_section(summary)
        case "members":
            return member_section(summary)
    return survival_section(summary.survival)
