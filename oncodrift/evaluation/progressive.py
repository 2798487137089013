"""Progressive validation: scoring the calls that were really made, as their labels arrive."""

import math

from msgspec import Struct, field

from oncodrift.evaluation.estimate import Strata
from oncodrift.evaluation.tally import Scored, Tally, balanced_accuracies, pairs_of

ROLLING = 200
CURVE_POINTS = 400
LEAST_PROBABILITY = 1e-4
"""Log-loss takes this for a true class that the call gave less, or did not know."""

LEAST_FOR_ESTIMATE = 30
UNMEASURED_AFTER = 20
"""The curve has a gap where no label came for this many samples, or for a whole step."""


class Guesses(Struct, frozen=True, kw_only=True):
    """What the baselines said at the time of a call, and whether an alarm was on."""

    majority_class: str | None
    previous_label: str | None
    knowledge_base: str | None
    during_alarm: bool


class Point(Struct, frozen=True, kw_only=True):
    """Balanced accuracy of the engine and the baselines after ``position`` samples.

    ``estimate`` is from confidences alone, and is to be compared with the plain ``accuracy``.
    """

    position: int
    cumulative: dict[str, float]
    rolling: dict[str, float]
    accuracy: float | None
    estimate: float | None


class Validation(Struct, kw_only=True):
    """A stream's score: counts, the last calls, and a curve that thins as it grows."""

    total: Tally = field(default_factory=Tally)
    sources: dict[str, Tally] = {}
    recent: list[Scored] = []
    statuses: dict[str, int] = {}
    confidences: list[float] = []
    curve: list[Point] = []
    step: int = 5
    strata: Strata = field(default_factory=Strata)
    calls_since_label: int = 0
    estimate_gaps: float = 0.0
    estimate_checks: int = 0

    def note_call(self, status: str, confidence: float | None, *, grouped: bool = False) -> None:
        self.statuses[status] = self.statuses.get(status, 0) + 1
        self.strata.note_call(status == "called", confidence, grouped=grouped)
        self.calls_since_label += 1
        if confidence is not None:
            self.confidences.append(confidence)
            del self.confidences[:-ROLLING]

    def estimate(self, during_alarm: bool) -> float | None:
        """Current accuracy from calibrated confidences. During an alarm they are unsound."""
        if during_alarm or len(self.confidences) < LEAST_FOR_ESTIMATE:
            return None
        return math.fsum(self.confidences) / len(self.confidences)

    def add(self, scored: Scored) -> None:
        self._count(scored, 1)
        self.calls_since_label = 0
        self.recent.append(scored)
        del self.recent[:-ROLLING]
        if self.total.labels % ROLLING == 0:
            self._check_estimate()

    def correct(self, wrong: Scored, right: Scored | None) -> None:
        """Replace, or withdraw, a label that was scored before."""
        self._count(wrong, -1)
        if right:
            self._count(right, 1)
        replaced = (right if old.position == wrong.position else old for old in self.recent)
        self.recent = [scored for scored in replaced if scored]

    def rolling(self) -> Tally:
        return Tally.of(self.recent)

    def point(self, position: int, during_alarm: bool) -> Point:
        measured = self.calls_since_label <= max(UNMEASURED_AFTER, self.step)
        recent = self.recent if measured else []
        return Point(
            position=position,
            cumulative=balanced_accuracies(self.total.pairs if measured else {}),
            rolling=balanced_accuracies(pairs_of(recent)),
            accuracy=sum(scored.hit for scored in recent) / len(recent) if recent else None,
            estimate=self.estimate(during_alarm),
        )

    def trace(self, position: int, during_alarm: bool) -> None:
        if position % self.step == 0:
            self.curve.append(self.point(position, during_alarm))
            if len(self.curve) > CURVE_POINTS:
                self.step *= 2
                self.curve = [point for point in self.curve if point.position % self.step == 0]

    def _count(self, scored: Scored, sign: int) -> None:
        self.total.add(scored, sign)
        self.strata.note_label(
            scored.called, scored.confidence, scored.hit, sign, grouped=scored.grouped
        )
        self.sources.setdefault(scored.source, Tally()).add(scored, sign)

    def _check_estimate(self) -> None:
        """Compare each block of labelled calls with what their confidences had promised."""
        block = [s for s in self.recent if s.confidence is not None and not s.during_alarm]
        if len(block) >= ROLLING // 2:
            self.estimate_gaps += abs(sum((s.confidence or 0) - s.hit for s in block)) / len(block)
            self.estimate_checks += 1


def log_loss(probabilities: dict[str, float], label: str) -> float:
    return -math.log(max(probabilities.get(label, 0), LEAST_PROBABILITY))
