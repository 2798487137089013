"""Whether the labels bear out the calls, and if not, whether one source or all are at fault."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.monitoring.cusum import changed_for
from oncodrift.monitoring.incidents import Incident, IncidentLog
from oncodrift.monitoring.observations import SeenLabel, accuracy, lead_over_guessing, remember

KEPT_LABELS, RECENT_LABELS, LEAST_LABELS = 500, 100, 30
LEAST_WITNESSES = 10
"""One source is blamed only if the others have this many labels to compare it with."""

CONTRADICTED = 0.2, 0.75
"""The rates at which labels contradict `called` samples: at worst when sound, and when not."""

BORNE_OUT = 0.5, 0.1
ODDS_TO_OPEN, ODDS_TO_END = 5000, 200
LEAST_FALL = 0.15
"""Accuracy has fallen when it is this far under its usual level."""

GUESSING, PAST_GUESSING = 0.15, 0.35
"""Of Cohen's kappa."""

NEW_NORMAL_AFTER = 1000
KEPT_ALARMS = 10


class LabelWatch(Struct):
    """The latest labels, of the whole stream and of each source, and the incidents they show."""

    labels: list[SeenLabel] = []
    sources: dict[str, list[SeenLabel]] = {}
    count: int = 0

    def add(self, seen: SeenLabel, log: IncidentLog, *, frozen: bool) -> None:
        self.count += 1
        remember(self.labels, seen, KEPT_LABELS)
        remember(self.sources.setdefault(seen.source, []), seen, RECENT_LABELS)
        if incident := log.find("labels", seen.source):
            self._follow_source(incident, log)
            return
        if seen.called and seen.missed:
            self._test_source(seen.source, log)
        if drift := log.find("drift"):
            self._follow_drift(drift, log, frozen=frozen)
        elif self.count % 10 == 0:
            self._test_guessing(log)

    def correct(self, position: int, source: str, label: str | None, log: IncidentLog) -> None:
        """Replace or withdraw a label. An incident ends once its evidence has been corrected."""
        for labels in (self.labels, self.sources.get(source, [])):
            for index in [n for n, seen in enumerate(labels) if seen.position == position]:
                labels[index : index + 1] = [replace(labels[index], label=label)] if label else []
        self.count -= label is None and self.count > 0
        for incident in [i for i in log.open if i.began <= position]:
            if incident.kind == "labels" and incident.source == source:
                evidence = [seen for seen in self.sources[source] if seen.called]
            elif incident.kind in ("drift", "inaccurate") and incident.grave:
                evidence = self.trusted(log)
            else:
                continue
            _describe(incident, evidence := _since(evidence, incident.began))
            right = accuracy(evidence)
            if right is None or right >= (incident.usual or 0.85) - LEAST_FALL / 2:
                incident.regained = right
                log.end(incident, "corrected")

    def alarm(self, kind: str, facts: Mapping[str, Any], window: int, log: IncidentLog) -> None:
        """Give an alarm about accuracy or genes to the incident that explains it."""
        labels = self.labels[-facts.get("samples", window) :]
        began = facts.get("since") or (labels[0].position if labels else log.position)
        past = log.last_ended("drift")
        suspects = [i for i in log.open if self._explains(i, began, log)]
        if kind == "feature_drift" and past and began < (past.ended or 0):
            # The window that closes after a recovery still holds samples from before it.
            incident = log.find("drift") or past
        elif suspects and not log.find("drift"):
            incident = suspects[-1]
        else:
            incident = log.find("drift") or self._begin_drift(self._onset(began, log), log)
            incident.grave |= kind == "accuracy_drop"
        incident.alarms = [*incident.alarms[1 - KEPT_ALARMS :], (kind, log.position)]
        if incident.kind == "drift":
            incident.gained = [*dict.fromkeys(incident.gained + facts.get("gained", []))][:20]
            incident.lost = [*dict.fromkeys(incident.lost + facts.get("lost", []))][:20]

    def trusted(self, log: IncidentLog) -> list[SeenLabel]:
        """The labels of every source whose labels are not in question."""
        suspects = {incident.source for incident in log.open if incident.kind == "labels"}
        return [s for s in self.labels if s.source not in suspects] if suspects else self.labels

    def reconsider_drift(self, incident: Incident, log: IncidentLog) -> None:
        """Fold an open drift into a source's new incident, if that explains it."""
        if (drift := log.find("drift")) and self._explains(incident, drift.began, log):
            log.merge(drift, incident)
            incident.gained, incident.lost = [], []

    def _explains(self, incident: Incident, began: int, log: IncidentLog) -> bool:
        """Whether a source's trouble accounts for a fall: without its labels, there is none."""
        others = [seen for seen in self.trusted(log) if seen.source != incident.source]
        # Calls also stop in a drift of all sources, so the others must show that they are sound.
        witnessed = incident.kind == "no_calls" and len(_since(others, began)) >= LEAST_WITNESSES
        return (incident.kind == "labels" or witnessed) and not _fell(others, began)

    def _test_source(self, source: str, log: IncidentLog) -> None:
        closed = (log.last_ended("labels", source), log.last_ended("drift"))
        start = max((past.ended or 0 for past in closed if past), default=0)
        own = [seen for seen in self.sources[source] if seen.called and seen.position > start]
        if not (count := changed_for([s.missed for s in own], *CONTRADICTED, ODDS_TO_OPEN)):
            return
        began, drift = own[-count].position, log.find("drift")
        others = [seen for seen in self.trusted(log) if seen.source != source]
        witnesses = _since(others, began) if drift else others
        if len(witnesses) < LEAST_WITNESSES or _fell(others, began):
            if not drift:
                self._begin_drift(began, log).grave = True
            return
        incident = log.begin("labels", source, began)
        incident.grave = True
        incident.usual = accuracy([seen for seen in others if seen.called][-RECENT_LABELS:])
        _describe(incident, own[-count:])
        self.reconsider_drift(incident, log)

    def _follow_source(self, incident: Incident, log: IncidentLog) -> None:
        own = _since([s for s in self.sources[incident.source or ""] if s.called], incident.began)
        if well := changed_for([seen.missed for seen in own], *BORNE_OUT, ODDS_TO_END):
            incident.regained = accuracy(own[-well:])
            log.end(incident)
        elif own and own[-1].missed:
            _describe(incident, own)

    def _onset(self, earliest: int, log: IncidentLog) -> int:
        """Where the misses began to mount, if they have since ``earliest``."""
        labels = self.trusted(log)
        usual = min(max(1 - (_level_before(labels, earliest) or 0), 0.05), 0.8)
        later = _since(labels, earliest)
        count = changed_for([seen.missed for seen in later], usual, (1 + usual) / 2, ODDS_TO_END)
        return later[-count].position if count else earliest

    def _begin_drift(self, began: int, log: IncidentLog) -> Incident:
        # A change that reaches every source shows first in the one that sends the most labels.
        early = [i for i in log.open if i.kind == "labels" and i.began > began - RECENT_LABELS]
        drift = log.begin("drift", None, min([began, *(incident.began for incident in early)]))
        for incident in [*early, *filter(None, [log.find("inaccurate")])]:
            log.merge(incident, drift)
        labels = self.trusted(log)
        drift.usual = _level_before(labels, drift.began)
        _describe(drift, _since(labels, drift.began))
        return drift

    def _follow_drift(self, drift: Incident, log: IncidentLog, *, frozen: bool) -> None:
        labels = _since(self.trusted(log), drift.began)
        _describe(drift, labels)
        drift.grave = drift.grave or _fell(self.trusted(log), drift.began)
        # Only calls made since the drift was noticed can show that it has been followed.
        later = _since(labels, drift.noticed + 1)
        if len(later) < LEAST_LABELS:
            return
        usual = min(max(1 - (drift.usual or 0.8), 0.03), 0.7)
        well = changed_for([s.missed for s in later], usual + LEAST_FALL, usual, ODDS_TO_END)
        if not drift.grave or well >= LEAST_LABELS:
            drift.regained = accuracy(later[-well:])
            log.end(drift)
        elif not frozen and later[-1].position - drift.noticed > NEW_NORMAL_AFTER:
            drift.regained = accuracy(later[-RECENT_LABELS:])
            log.end(drift, "settled")

    def _test_guessing(self, log: IncidentLog) -> None:
        labels = self.trusted(log)[-2 * LEAST_LABELS :]
        lead, incident = lead_over_guessing(labels), log.find("inaccurate")
        if lead is None or len(labels) < 2 * LEAST_LABELS:
            return
        if incident and lead > PAST_GUESSING:
            incident.regained = accuracy(labels)
            log.end(incident)
        elif incident or lead < GUESSING:
            incident = incident or log.begin("inaccurate", None, labels[0].position)
            incident.grave = True
            _describe(incident, labels)


def _since(labels: list[SeenLabel], position: int) -> list[SeenLabel]:
    return labels[bisect_left(labels, position, key=attrgetter("position")) :]


def _level_before(labels: list[SeenLabel], position: int) -> float | None:
    earlier = labels[: len(labels) - len(_since(labels, position))][-RECENT_LABELS:]
    return accuracy(earlier) if len(earlier) >= LEAST_LABELS / 2 else None


def _fell(labels: list[SeenLabel], position: int) -> bool:
    """Whether the calls from ``position`` on were missed more often than chance would explain."""
    later, usual = _since(labels, position), _level_before(labels, position) or 0.8
    excess = sum(seen.missed for seen in later) - (1 - usual) * len(later)
    return excess > max(LEAST_FALL * len(later), 2 * (usual * (1 - usual) * len(later)) ** 0.5, 1.5)


def _describe(incident: Incident, labels: Sequence[SeenLabel]) -> None:
    latest = labels[-LEAST_LABELS:]
    incident.judged, incident.failed = len(latest), sum(seen.missed for seen in latest)
    if (right := accuracy(latest)) is not None:
        full = len(latest) == LEAST_LABELS and incident.lowest is not None
        incident.lowest = min(right, incident.lowest or 0) if full else right
