"""How far calls and labels can be trusted, from calls on samples that the model had not learned."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Floats
from oncodrift.engine.memory import Doubt, Row
from oncodrift.engine.novelty import Example, Misfit, UsualMisfit
from oncodrift.engine.status import LEAST_SAMPLES
from oncodrift.ensemble.calibration import Ballot, Calibration, Calibrator
from oncodrift.groups.mixtures import Mixing, mixture_limit

RECENT_CALLS = 500
"""The threshold and the usual misfit rest on this many calls."""

ESTABLISHED = 5
"""A label is doubted only once this many other samples of its class are learned."""

CONFIDENT = 0.7
INHERITED_LABELS = 50


class HeldOutCall(Struct, frozen=True, eq=False):
    """A labelled profile, with what a model that had not learned it made of it."""

    row: Row
    ballot: Ballot
    misfit: Misfit | None = None
    mixing: Mixing | None = None


class TrackRecord(Struct, eq=False):
    """What recent calls say of the model's confidence. ``counts`` are always as in Calibration."""

    calibrator: Calibrator = field(default_factory=Calibrator)
    confidences: list[float] = []
    examples: list[Example] = []
    inherited_misfit: UsualMisfit | None = None
    inherited_limit: float | None = None
    mixture_scores: list[float] = []

    @classmethod
    def inherited(
        cls, calibration: Calibration, misfit: UsualMisfit | None, limit: float | None
    ) -> "TrackRecord":
        """A pretrained model's, which local labels soon outweigh."""
        confidences = np.random.default_rng(0).permutation(calibration.confidences).tolist()
        calibrator = Calibrator.near(calibration, INHERITED_LABELS)
        return cls(calibrator, confidences, [], misfit, limit)

    @classmethod
    def of(cls, calls: Sequence[HeldOutCall], counts: Floats) -> "TrackRecord":
        """From many held-out calls at once. Each row's label is judged anew."""
        record = cls()
        for call in calls:
            record.calibrator.learn(call.ballot, call.row.code, counts)
        calibration = record.calibration(counts)
        for call in calls:
            record.note_call(float(calibration.probabilities(call.ballot).max()))
            record._judge(call, calibration, counts[call.row.code] - 2)
        return record

    def note_call(self, confidence: float) -> None:
        self.confidences.append(round(confidence, 2))  # An exact one could single out a patient.
        del self.confidences[:-RECENT_CALLS]

    def note_label(self, call: HeldOutCall, calibration: Calibration, others: int) -> None:
        """Judge a new label by the model that made the call, which had ``others`` of its class."""
        self._judge(call, calibration, others)
        self.calibrator.learn(call.ballot, call.row.code, calibration.counts)

    def calibration(self, counts: Floats) -> Calibration:
        return self.calibrator.fitted(counts, self.confidences)

    def usual_misfit(self, classes: int) -> UsualMisfit | None:
        inherited = self.inherited_misfit
        usable = inherited if inherited and len(inherited.means) == classes else None
        return UsualMisfit.of(self.examples, classes) or usable

    def mixture_limit(self) -> float | None:
        return mixture_limit(self.mixture_scores) or self.inherited_limit

    def _judge(self, call: HeldOutCall, calibration: Calibration, others: float) -> None:
        row, ballot = call.row, call.ballot
        row.doubt = None
        if others < 1:
            return
        chance = float(calibration.probabilities(ballot)[row.code])
        if call.misfit and row.code == ballot.top and chance > CONFIDENT:
            self.examples.append((row.code, *call.misfit))
            del self.examples[:-RECENT_CALLS]
        if call.mixing:
            self.mixture_scores = [*self.mixture_scores[1 - RECENT_CALLS :], call.mixing.score]
        judged = others >= ESTABLISHED and self.calibrator.labels >= LEAST_SAMPLES
        if judged and not row.confirmed and calibration.doubts(ballot, row.code):
            row.doubt = Doubt(ballot.top, chance)
