"""Whether a source's samples have stopped getting calls. It needs no labels."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from oncodrift.monitoring.cusum import changed_for
from oncodrift.monitoring.incidents import Incident, IncidentLog
from oncodrift.monitoring.observations import SeenCall, commonest_refusal

RECENT_CALLS = 100
ODDS_TO_OPEN, ODDS_TO_END = 10_000, 1000
SHUT_OUT = 20
"""With this many samples in a row not called, the incident is grave."""


class Sign(NamedTuple):
    """A way for a sample to fail, and its rates when an incident opens and when it ends.

    Each pair is from the old rate to the new. A steady rate between the two tests' turning points
    passes neither, so a source on the border does not go back and forth.
    """

    fails: Callable[[SeenCall], bool]
    opening: tuple[float, float]
    ending: tuple[float, float]


SIGNS = (
    Sign(lambda call: not call.usable, (0.1, 0.5), (0.3, 0.03)),
    Sign(lambda call: call.status == "unclassified", (0.35, 0.85), (0.6, 0.25)),
    Sign(lambda call: call.status != "called", (0.7, 0.98), (0.9, 0.55)),
)


class CallWatch(Struct):
    """A source's latest calls. Those up to ``judged_after`` are no evidence of new trouble."""

    first_position: int
    calls: list[SeenCall] = []
    judged_after: int = 0
    sign: int = 0

    @property
    def is_called_often(self) -> bool:
        """Whether 10 of its last 30 samples were called."""
        return sum(call.status == "called" for call in self.calls[-30:]) >= 10

    def add(self, call: SeenCall, source: str, log: IncidentLog, *, excused_until: int) -> None:
        """A usable sample up to ``excused_until`` has good cause to get no call, as in warm-up."""
        self.calls.append(call)
        del self.calls[:-RECENT_CALLS]
        if incident := log.find("no_calls", source):
            self._follow(incident, log, excused_until)
        elif call.status != "called" and (began := self._trouble(self.judged_after, excused_until)):
            self._describe(log.begin("no_calls", source, began))

    def _trouble(self, after: int, excused_until: int) -> int:
        """The position from which a sign shows, or 0."""
        for number, sign in enumerate(SIGNS):
            start = max(after, excused_until) if number else after
            calls = [call for call in self.calls if call.position > start]
            if count := changed_for([*map(sign.fails, calls)], *sign.opening, ODDS_TO_OPEN):
                self.sign = number
                return calls[-count].position
        return 0

    def _follow(self, incident: Incident, log: IncidentLog, excused_until: int) -> None:
        sign, calls = SIGNS[self.sign], [c for c in self.calls if c.position >= incident.began]
        well = changed_for([*map(sign.fails, calls)], *sign.ending, ODDS_TO_END)
        if well and not self._trouble(calls[-well].position, excused_until):
            self.judged_after = log.position
            log.end(incident)
        elif sign.fails(calls[-1]):
            self._describe(incident)

    def _describe(self, incident: Incident) -> None:
        calls = [call for call in self.calls if call.position >= incident.began]
        uncalled = [call.status != "called" for call in calls]
        incident.judged, incident.failed = len(calls), sum(uncalled)
        incident.grave |= not self.sign or sum(uncalled[-SHUT_OUT:]) == SHUT_OUT
        if refusal := commonest_refusal(calls):
            incident.cause, incident.reason = refusal.cause, refusal.reason
