"""The verdict and the other open incidents, as they head the overview."""

from collections.abc import Mapping

from oncodrift.monitoring.accounts import account_of
from oncodrift.monitoring.incidents import Incident
from oncodrift.monitoring.verdict import Health, Verdict, tone_of
from oncodrift.reports.incident_list import incident_place
from oncodrift.reports.page import Block, Headline, Link

SHOWN_INCIDENTS = 5


def headline(verdict: Verdict, *remarks: str | Link) -> Headline:
    """Who is affected, why, and what to do next."""
    reasons = [verdict.cause, verdict.remedy and f"Next: {verdict.remedy}", *remarks]
    if verdict.incident:
        reasons.append(Link("See the evidence", incident_place(verdict.incident)))
    return Headline(verdict.tone, verdict.title, [*filter(None, reasons)])


def verdict_blocks(
    verdict: Verdict, health: Health | None, landmarks: Mapping[int, str] = {}, *remarks: str
) -> list[Block]:
    """The headline, and one for each other open incident.

    ``landmarks`` say which sample stands at a position, and ``remarks`` end the headline.
    """
    incidents = health.incidents if health else []
    if verdict.began:
        began = f"It began around sample {verdict.began:,}. " if verdict.source else ""
        remarks = f"{began}{landmarks.get(verdict.began, '')}".strip(), *remarks
    past = incidents and incidents[0].ended and not verdict.incident
    blocks: list[Block] = [
        headline(verdict, *remarks, *([_reminder(incidents[0])] if past else []))
    ]
    others = [i for i in incidents if i.ended is None and i.number != verdict.incident]
    for incident in others[:SHOWN_INCIDENTS]:
        title, cause, remedy = account_of(incident, frozen=bool(health and health.frozen))
        link = Link("See the evidence", incident_place(incident.number))
        blocks.append(Headline(tone_of(incident), title, [cause, f"Next: {remedy}", link]))
    if len(others) > SHOWN_INCIDENTS:
        blocks.append(Link(f"Other open incidents: {len(others) - SHOWN_INCIDENTS}", "alarms"))
    return blocks


def _reminder(incident: Incident) -> Link:
    text = f"The last incident lasted from sample {incident.began:,} to {incident.ended:,}"
    return Link(text, incident_place(incident.number))
