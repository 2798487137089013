"""The monitor, which the engine tells of each call, label and alarm."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from msgspec import Struct, field

from oncodrift.monitoring.call_watch import RECENT_CALLS, CallWatch
from oncodrift.monitoring.incidents import IncidentLog
from oncodrift.monitoring.label_watch import LEAST_LABELS, RECENT_LABELS, LabelWatch
from oncodrift.monitoring.observations import SeenCall, SeenLabel, accuracy

LATE_AFTER = 200
"""Labels are late once this many samples have come since the last labelled one."""

SILENT_AFTER = 1000
"""A source's incidents lapse once this many samples have come from the others alone."""

SHIFT_LASTS = 30
"""A shift is over after this many more samples from its source."""

LONGEST_WARM_UP = 150
CONFIDENCE_FALL = 0.1


class Monitor(Struct, kw_only=True):
    """The health of a stream, as a function of what it was told. Its size is bounded.

    It is told nothing of a reference cohort. ``warm_at`` is the position at which warm-up ended.
    """

    log: IncidentLog = field(default_factory=IncidentLog)
    sources: dict[str, CallWatch] = {}
    label_watch: LabelWatch = field(default_factory=LabelWatch)
    confidences: list[float] = []
    warm_at: int | None = None
    labels_late: bool = True

    def note_call(
        self,
        position: int,
        source: str,
        *,
        status: str,
        cause: str | None,
        reason: str | None,
        confidence: float | None,
        coverage: float,
        usable: bool,
    ) -> None:
        """Take in a call. ``cause`` is the stable code of its ``reason``."""
        log = self.log
        log.position = position
        if confidence is not None and usable:
            self.confidences.append(confidence)
            del self.confidences[:-RECENT_CALLS]
        call = SeenCall(position, status, cause, reason, confidence, coverage, usable)
        watch = self.sources.setdefault(source, CallWatch(position))
        watch.add(call, source, log, excused_until=self._excused_until(watch))
        if (stopped := log.find("no_calls", source)) and stopped.noticed == position:
            self.label_watch.reconsider_drift(stopped, log)
        shift = log.find("shift", source)
        if shift and watch.calls[-SHIFT_LASTS:][0].position > shift.alarms[-1][1]:
            log.end(shift)
        for incident in [i for i in log.open if i.source is not None]:
            if position - self.sources[incident.source or ""].calls[-1].position > SILENT_AFTER:
                log.end(incident, "lapsed")
        self._test_lateness()

    def note_label(
        self,
        position: int,
        source: str,
        label: str,
        *,
        top: str | None,
        status: str,
        usable: bool,
        frozen: bool,
    ) -> None:
        """Take in the first label of the call at ``position``."""
        if top is None or not usable:
            return
        watch = self.label_watch
        seen = SeenLabel(position, source, label, top, status == "called")
        watch.add(seen, self.log, frozen=frozen)
        if self.warm_at is None and watch.count >= LEAST_LABELS:
            calling = any(source.is_called_often for source in self.sources.values())
            self.warm_at = self.log.position if calling or watch.count > LONGEST_WARM_UP else None
        self._test_lateness()

    def note_correction(self, position: int, source: str, label: str | None) -> None:
        """Take in a new label for the call at ``position``, or with None, its withdrawal."""
        self.label_watch.correct(position, source, label, self.log)

    def note_event(self, kind: str, evidence: Mapping[str, Any], window: int) -> None:
        """Take in an event, if it is an alarm. ``window`` is the number of labels in a window."""
        log = self.log
        if kind in ("accuracy_drop", "feature_drift"):
            self.label_watch.alarm(kind, evidence, window, log)
        elif kind == "source_shift" and (source := evidence["source"]) in self.sources:
            shift = log.find("drift") or log.find("shift", source)
            shift = shift or log.begin("shift", source, evidence["since"])
            shift.alarms = [*shift.alarms[-9:], (kind, log.position)]

    def note_reference(self, position: int) -> None:
        """A reference cohort has been learned, so there is no warm-up."""
        self.log.position = position
        self.warm_at = position if self.warm_at is None else self.warm_at

    def _excused_until(self, watch: CallWatch) -> int:
        """A model that is warming up, or learning its way out of a drift, rightly holds back.

        A drift is no excuse for a source that came with it: that source may be its cause.
        """
        log = self.log
        if self.warm_at is None or log.find("inaccurate"):
            return log.position
        drift = log.find("drift") or log.last_ended("drift")
        if drift and watch.first_position < drift.began - RECENT_CALLS:
            return max(self.warm_at, drift.ended or log.position)
        return self.warm_at

    def _test_lateness(self) -> None:
        """While labels are late, the model's own confidence is all that there is to go by."""
        log, labels = self.log, self.label_watch.labels
        lag = log.position - labels[-1].position if len(labels) >= LEAST_LABELS else None
        patience = 0.75 * LATE_AFTER if self.labels_late else LATE_AFTER
        self.labels_late = lag is None or lag > patience
        unsure = log.find("unsure")
        if lag is None or not (self.labels_late or unsure) or not self.confidences:
            return
        usual, expected = accuracy(labels[-RECENT_LABELS:]) or 0, fmean(self.confidences)
        if unsure and (not self.labels_late or expected > usual - CONFIDENCE_FALL / 2):
            log.end(unsure)
        elif unsure or expected < usual - 1.5 * CONFIDENCE_FALL:
            unsure = unsure or log.begin("unsure", None, log.position - len(self.confidences) + 1)
            unsure.usual, unsure.lowest = usual, expected
