"""Risk as part of the stream: hold outcomes, refit by counts, and score what was really given."""

import datetime
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from oncodrift.arrays import Values
from oncodrift.survival.centring import MIN_PROFILES, RECENT_PROFILES, RiskProfile, SourceMean
from oncodrift.survival.cohorts import follow_up_of
from oncodrift.survival.fitting import PatientTable, fit_risk_model
from oncodrift.survival.followup import DAYS_PER_MONTH, usable_time
from oncodrift.survival.model import AGE, SUBTYPE, Risk, RiskModel, RiskSettings, with_subtype
from oncodrift.survival.patients import UNIT, Patient, Patients, lot_of
from oncodrift.survival.recalibration import recent_scale
from oncodrift.survival.ridge import NoFit
from oncodrift.survival.summary import RiskSummary, summarise

REFIT_GROWTH, REFERENCE_GROWTH = 0.1, 0.3
KEPT_SEGMENTS = 8  # of each source, the latest used: the earlier ones serve late outcomes


class Outcome(Struct, frozen=True, kw_only=True, eq=False):
    """A sample's follow-up so far, with what was known and ``given`` when the sample arrived."""

    key: int
    profile: RiskProfile
    time: float
    event: bool
    given: Risk
    patient_id: str | None = None
    covariates: Mapping[str, float | str] = {}
    subtype: str | None = None
    date: datetime.date | None = None


class RiskLearner(Struct, kw_only=True, eq=False):
    """What a stream has learned about risk: its sources' means, its outcomes, and the model.

    ``model`` is replaced whole, so other threads may score with it at any time.
    """

    settings: RiskSettings = field(default_factory=RiskSettings)
    model: RiskModel = field(default_factory=RiskModel)
    patients: Patients = field(default_factory=Patients)
    sources: dict[str, dict[int, SourceMean]] = {}
    panel: list[int] = []
    unusable: int = 0
    new_outcomes: int = 0
    new_events: int = 0
    new_genes: int = 0
    last_tried: tuple[int, int] = (0, 0)
    reference: bool = False
    """A reference cohort is being learned, whose refits serve only to find the risks' scale."""

    def widen(self, genes: int) -> None:
        """Go on with so many genes. The new ones come last, and nobody has measured them yet."""
        self.patients.widen(genes)

    def note_profile(self, profile: RiskProfile) -> None:
        """Add a profile to its segment's mean, after it was scored. It needs no outcome."""
        if profile.segment is None:
            return
        means = self.sources.setdefault(profile.source, {})
        mean = means[profile.segment] = means.pop(profile.segment, SourceMean())
        if len(means) > KEPT_SEGMENTS:
            del means[next(iter(means))]
        mean.add(profile.scores)
        due = mean.profiles - mean.published > REFIT_GROWTH * min(mean.published, RECENT_PROFILES)
        if due and mean.profiles >= MIN_PROFILES:
            mean.published = mean.profiles
            self.model = self.model.centred_on(profile.source, means)

    def learn(self, outcome: Outcome) -> None:
        """Take an outcome. It replaces what its key, or a later sample of its patient, had said."""
        if not usable_time(outcome.time):
            self.unusable += 1
            return
        lot = lot_of(outcome.key, outcome.patient_id)
        earlier = self.patients.held.get(lot)
        held_out = earlier.held_out if earlier else self._score(outcome)
        patient = self._patient(outcome, held_out)
        # A later sample may have been scored by a model that knew this patient's outcome.
        if earlier is not None and (earlier.key < outcome.key or earlier == patient):
            return
        self.patients.put(lot, patient, self._deviations(outcome.profile))
        if lot in self.patients.rows:
            self.new_outcomes += 1
            self.new_events += patient.event != (earlier is not None and earlier.event)
            self._refit_if_due()

    def set_panel(self, genes: Sequence[int]) -> None:
        """Name the discovered genes by their places in a profile, in order of discovery."""
        panel = list(dict.fromkeys(map(int, genes)))
        self.new_genes += len(set(panel) ^ set(self.panel))
        self.panel = panel
        if self.patients.held:
            self._refit_if_due()

    def refit(self) -> None:
        """Fit now. If that fails, the last good model stays and carries the reason."""
        patients, training = self._training_set()
        self.new_outcomes = self.new_events = self.new_genes = 0
        self.last_tried = len(patients), sum(patient.event for patient in patients)
        try:
            model = fit_risk_model(training, self.settings, self._scale())
        except NoFit as failure:
            self.model = replace(self.model, reason=str(failure))
        else:
            for source, means in self.sources.items():
                model = model.centred_on(source, means)
            self.model = replace(model, known_until=_known_until(self.patients.held.values()))

    def summary(self, genes: Sequence[str]) -> RiskSummary:
        """``genes`` names every place of a profile."""
        held = [self.patients.held[lot] for lot in self.patients.lots]
        training = self._training_set()[1]
        summary = summarise(
            self.model,
            self.settings,
            training,
            genes,
            [patient.given for patient in held],
            follow_up_of(held, self.settings),
            "prospective" if _is_prospective(held) else "held-out",
            np.union1d(training.panel, self.model.genes),
        )
        sampled = len(held) == self.patients.max_scored
        return replace(summary, unusable=self.unusable, sampled=sampled)

    def _score(self, outcome: Outcome) -> float | None:
        """The present model's standard score. A risk given long ago may be of a poorer model."""
        risk = self.model.score(outcome.profile, outcome.covariates).risk
        return None if risk is None else risk / self.model.scale

    def _deviations(self, profile: RiskProfile) -> Values:
        """A profile of a segment with no mean tells nothing of its genes, only of survival."""
        means = self.sources.get(profile.source, {})
        mean = None if profile.segment is None else means.get(profile.segment)
        return (mean or SourceMean()).deviations(profile)

    def _scale(self) -> float:
        by_arrival = sorted(self.patients.held.values(), key=lambda patient: patient.key)
        scores = np.array([patient.held_out for patient in by_arrival], np.float64)
        return recent_scale(scores, follow_up_of(by_arrival, self.settings))

    def _refit_if_due(self) -> None:
        patients, events = self.last_tried
        growth = REFERENCE_GROWTH if self.reference else REFIT_GROWTH
        if (
            self.new_outcomes > growth * patients
            or self.new_events > growth * events
            or self.new_genes > growth * len(self.panel)
        ):
            self.refit()

    def _patient(self, outcome: Outcome, held_out: float | None) -> Patient:
        wanted = {SUBTYPE, AGE, *map(str.casefold, self.settings.covariates)}
        known = with_subtype(outcome.covariates, outcome.subtype)
        return Patient(
            key=outcome.key,
            source=outcome.profile.source,
            time=float(outcome.time),
            event=bool(outcome.event),
            entered=outcome.date.toordinal() if outcome.date else None,
            covariates={name: value for name, value in known.items() if name in wanted},
            given=outcome.given,
            held_out=held_out,
        )

    def _training_set(self) -> tuple[list[Patient], PatientTable]:
        patients, values = self.patients.with_profiles()
        return patients, PatientTable(
            values,
            np.array(self.panel if patients else [], np.int64),
            follow_up_of(patients, self.settings),
            [patient.source for patient in patients],
            [patient.covariates for patient in patients],
            UNIT,
        )


def _known_until(patients: Iterable[Patient]) -> float | None:
    last = max((p.entered or math.inf) + p.time * DAYS_PER_MONTH for p in patients)
    return last if math.isfinite(last) else None


def _is_prospective(patients: Sequence[Patient]) -> bool:
    """Whether the dates prove that no risk drew on anything after the day its patient entered."""
    scored = [patient for patient in patients if patient.given.risk is not None]
    return bool(scored) and all(
        (patient.given.known_until or math.inf) < (patient.entered or 0) + 1 for patient in scored
    )
