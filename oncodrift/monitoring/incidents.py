"""Incidents: each spell of trouble, with its beginning, its cause and its end."""

from typing import Literal

from msgspec import Struct

KEPT_INCIDENTS = 50
"""Of those that have ended. Open ones are all kept, and a source has at most one of a kind."""

IncidentKind = Literal["drift", "inaccurate", "labels", "no_calls", "shift", "unsure"]
"""From the gravest. ``labels``, ``no_calls`` and ``shift`` are of one source."""

Ending = Literal["recovered", "corrected", "settled", "lapsed"]
"""``settled`` is at a lower accuracy. An incident has ``lapsed`` when its source fell silent."""


class Incident(Struct, kw_only=True):
    """A spell of trouble. Its dates are counts of samples.

    It ``began`` by the evidence, was ``noticed`` later, and is open until it has ``ended``. Of the
    latest ``judged`` calls or labels in it, ``failed`` went wrong. ``usual`` is the accuracy to
    compare with: that before a drift, or that of the other sources.
    """

    number: int
    kind: IncidentKind
    source: str | None
    began: int
    noticed: int
    ended: int | None = None
    ending: Ending | None = None
    grave: bool = False
    judged: int = 0
    failed: int = 0
    usual: float | None = None
    lowest: float | None = None
    regained: float | None = None
    cause: str | None = None
    reason: str | None = None
    alarms: list[tuple[str, int]] = []
    gained: list[str] = []
    lost: list[str] = []


class IncidentLog(Struct):
    """The incidents of a stream, oldest first, and the stream's ``position``."""

    position: int = 0
    open: list[Incident] = []
    ended: list[Incident] = []
    count: int = 0

    def find(self, kind: IncidentKind, source: str | None = None) -> Incident | None:
        """The open incident of a kind."""
        return next((i for i in self.open if i.kind == kind and i.source == source), None)

    def last_ended(self, kind: IncidentKind, source: str | None = None) -> Incident | None:
        found = (i for i in reversed(self.ended) if i.kind == kind and i.source == source)
        return next(found, None)

    def begin(self, kind: IncidentKind, source: str | None, began: int) -> Incident:
        self.count += 1
        self.open.append(
            Incident(
                number=self.count, kind=kind, source=source, began=began, noticed=self.position
            )
        )
        return self.open[-1]

    def end(self, incident: Incident, ending: Ending = "recovered") -> None:
        incident.ended, incident.ending = self.position, ending
        self.open.remove(incident)
        self.ended = [*self.ended[1 - KEPT_INCIDENTS :], incident]

    def merge(self, incident: Incident, into: Incident) -> None:
        """What looked like trouble of its own has turned out to be part of another."""
        self.open.remove(incident)
        into.alarms = sorted(into.alarms + incident.alarms, key=lambda alarm: alarm[1])
        into.gained, into.lost = into.gained or incident.gained, into.lost or incident.lost
