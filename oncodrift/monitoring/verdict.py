"""The one verdict that the dashboard, the status, the metrics and the report all give."""

from copy import deepcopy
from statistics import fmean
from typing import Literal, get_args

from msgspec import Struct

from oncodrift.monitoring.accounts import account_of, ending_of, remedy_for
from oncodrift.monitoring.incidents import Incident, IncidentKind
from oncodrift.monitoring.label_watch import LEAST_LABELS, RECENT_LABELS
from oncodrift.monitoring.monitor import Monitor
from oncodrift.monitoring.observations import accuracy, commonest_refusal

Tone = Literal["neutral", "good", "warning", "bad"]
HealthState = Literal[
    "fault",
    "waiting",
    "warming_up",
    "one_subtype",
    "recovered",
    "settled",
    "unconfirmed",
    "healthy",
    IncidentKind,
]

RECOVERED_FOR = 200
"""For this many samples after an incident, the verdict says how it ended."""

SOURCE_LATELY = 30
"""A source's figures are of this many of its latest samples, and of its latest labels."""


class Verdict(Struct, frozen=True, kw_only=True):
    """The worst that is true of the stream now. ``state`` is stable; the sentences are not.

    ``source`` is None unless one source is affected. ``incident`` is the number of the incident
    that it tells of, which ``began`` around that sample. ``troubled`` has the gravest open kind
    for each source that has one.
    """

    state: HealthState
    tone: Tone
    title: str
    cause: str = ""
    remedy: str = ""
    source: str | None = None
    incident: int | None = None
    began: int | None = None
    troubled: dict[str, IncidentKind] = {}


class SourceHealth(Struct, frozen=True, kw_only=True):
    """A source's latest ``samples``, labelled or not, and its latest ``labels``.

    ``reason`` is the commonest for giving no call, which ``refused`` of the samples share.
    """

    samples: int
    last_position: int
    called: float
    unclassified: float
    usable: float
    coverage: float
    labels: int
    accuracy: float | None
    cause: str | None
    reason: str | None
    refused: int
    remedy: str | None


class Health(Struct, frozen=True, kw_only=True):
    """The verdict with what stands behind it. Open incidents come first, from the gravest."""

    verdict: Verdict
    incidents: list[Incident]
    sources: dict[str, SourceHealth]
    labels_late: bool
    frozen: bool


def fault_verdict(problem: str) -> Verdict:
    """A service that cannot store or receive, whatever its model's health."""
    return Verdict(
        state="fault",
        tone="bad",
        title="The service has a fault",
        cause=f"{problem[:1].upper()}{problem[1:].rstrip('.')}.",
        remedy="Mend that. The service keeps trying, and goes on by itself once it can.",
    )


def verdict_of(monitor: Monitor, classes: int, *, frozen: bool) -> Verdict:
    """The gravest open incident, or else how the stream stands. It is quick to work out."""
    if not (incidents := _by_gravity(monitor)):
        return _when_calm(monitor, classes)
    worst = incidents[0]
    return Verdict(
        state=worst.kind,
        tone=tone_of(worst),
        source=worst.source,
        incident=worst.number,
        began=worst.began,
        troubled={i.source: i.kind for i in reversed(incidents) if i.source is not None},
        **account_of(worst, frozen=frozen)._asdict(),
    )


def health_of(monitor: Monitor, classes: int, *, frozen: bool) -> Health:
    """A copy of the monitor's findings, which other threads may read."""
    return Health(
        verdict=verdict_of(monitor, classes, frozen=frozen),
        incidents=deepcopy([*_by_gravity(monitor), *reversed(monitor.log.ended)]),
        sources={source: _source_health(monitor, source) for source in monitor.sources},
        labels_late=monitor.labels_late,
        frozen=frozen,
    )


def tone_of(incident: Incident) -> Tone:
    return "bad" if incident.grave else "warning"


def _by_gravity(monitor: Monitor) -> list[Incident]:
    kinds = get_args(IncidentKind)
    return sorted(monitor.log.open, key=lambda i: (not i.grave, kinds.index(i.kind), i.number))


def _when_calm(monitor: Monitor, classes: int) -> Verdict:
    log, labels = monitor.log, monitor.label_watch.count
    if not monitor.sources:
        cause = "A trained model is ready." if classes else "Nothing has been learned yet."
        title = "Waiting for the first sample"
        return Verdict(state="waiting", tone="neutral", title=title, cause=cause)
    if classes == 1 and labels >= LEAST_LABELS:
        return Verdict(
            state="one_subtype",
            tone="warning",
            title="Every label names one subtype",
            cause="There is nothing to tell it apart from.",
            remedy="Send labelled samples of the other subtypes.",
        )
    if monitor.warm_at is None:
        return Verdict(
            state="warming_up",
            tone="neutral",
            title="Warming up: do not rely on the calls yet",
            cause=f"Judging the model takes {LEAST_LABELS} labels of samples that it has "
            f"classified, and regular calls. Labels so far: {labels}.",
            remedy="Keep sending labelled samples, or start from a reference: oncodrift train.",
        )
    lately, last = _accuracy_lately(monitor), log.ended[-1] if log.ended else None
    if last and last.ending != "lapsed" and log.position - (last.ended or 0) < RECOVERED_FOR:
        settled = last.ending == "settled"
        return Verdict(
            state="settled" if settled else "recovered",
            tone="warning" if settled else "good",
            title=ending_of(last),
            cause=account_of(last).cause if last.kind == "drift" else lately,
            remedy=f"Review the calls from sample {last.began:,} to {last.ended:,}.",
            source=last.source,
            incident=last.number,
            began=last.began,
        )
    if monitor.labels_late:
        return Verdict(
            state="unconfirmed",
            tone="neutral",
            title="No sign of trouble, but no recent labels confirm it",
            cause=lately,
            remedy="Send labels for some of the latest samples.",
        )
    title = "Healthy: the classifier is holding steady"
    return Verdict(state="healthy", tone="good", title=title, cause=lately)


def _accuracy_lately(monitor: Monitor) -> str:
    labels = monitor.label_watch.labels[-RECENT_LABELS:]
    if len(labels) < LEAST_LABELS:
        return f"Measuring accuracy takes {LEAST_LABELS} labels. So far: {len(labels)}."
    return (
        f"The most probable subtype was right for {accuracy(labels):.0%} of the last "
        f"{len(labels)} labelled samples, up to sample {labels[-1].position:,}."
    )


def _source_health(monitor: Monitor, source: str) -> SourceHealth:
    calls = monitor.sources[source].calls[-SOURCE_LATELY:]
    labels = monitor.label_watch.sources.get(source, [])[-SOURCE_LATELY:]
    refusal = commonest_refusal(calls)
    return SourceHealth(
        samples=len(calls),
        last_position=calls[-1].position,
        called=fmean(call.status == "called" for call in calls),
        unclassified=fmean(call.status == "unclassified" for call in calls),
        usable=fmean(call.usable for call in calls),
        coverage=fmean(call.coverage for call in calls),
        labels=len(labels),
        accuracy=accuracy(labels),
        cause=refusal.cause if refusal else None,
        reason=refusal.reason if refusal else None,
        refused=sum(c.status != "called" and c.cause == refusal.cause for c in calls if refusal),
        remedy=remedy_for(refusal.cause) if refusal else None,
    )
