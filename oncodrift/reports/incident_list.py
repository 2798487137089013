"""The incidents, each opening to its beginning, its cause and its end."""

from collections.abc import Mapping

from oncodrift.monitoring.accounts import account_of, ending_of
from oncodrift.monitoring.incidents import Incident
from oncodrift.monitoring.verdict import Health, tone_of
from oncodrift.reports.alarm_list import alarm_place, alarm_title
from oncodrift.reports.page import Block, Fold, Link, Section, Text


def incident_place(number: int) -> str:
    return f"alarms/incident-{number}"


def incident_section(health: Health | None, landmarks: Mapping[int, str] = {}) -> Section:
    """The open incidents from the gravest, and then the ended ones from the latest.

    ``landmarks`` say which sample stands at a position.
    """
    if health is None or not health.incidents:
        return Section("Incidents", [Text("There has been no incident.")], "incidents")
    folds = [_fold(incident, landmarks, frozen=health.frozen) for incident in health.incidents]
    return Section("Incidents", folds, "incidents")


def _fold(incident: Incident, landmarks: Mapping[int, str], *, frozen: bool) -> Fold:
    title, cause, remedy = account_of(incident, frozen=frozen)
    dates = f"It began around sample {incident.began:,}, and was noticed at {incident.noticed:,}."
    blocks: list[Block] = [Text(cause)]
    if incident.ended is None:
        blocks.append(Text(f"Next: {remedy}"))
    else:
        blocks.append(Text(f"{ending_of(incident)}."))
    if incident.regained is not None and incident.kind != "drift":
        blocks.append(Text(f"By its end, {incident.regained:.0%} of the labels agreed."))
    if incident.began in landmarks:
        blocks.append(Text(landmarks[incident.began]))
    blocks += [Link(alarm_title(*alarm), alarm_place(*alarm)) for alarm in incident.alarms]
    place = incident_place(incident.number)
    if incident.ended is None:
        return Fold(place, f"Open. {title}", dates, blocks, tone_of(incident))
    return Fold(place, f"Ended at sample {incident.ended:,}. {title}", dates, blocks)
