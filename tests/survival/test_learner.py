import datetime
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncodrift.profiles.cohort import Sample
from oncodrift.store.packing import from_bytes, to_bytes
from oncodrift.survival import ridge
from oncodrift.survival.centring import RiskProfile
from oncodrift.survival.followup import reveal_outcomes
from oncodrift.survival.learner import Outcome, RiskLearner
from oncodrift.survival.model import Risk, RiskSettings
from oncodrift.survival.patients import UNIT, Patients
from oncodrift.survival.risksets import FollowUp
from oncodrift.survival.summary import RiskSummary
from tests.survival.simulated import cohort, names, outcomes, stream

FEATURES = np.ones(8, np.float32)


def told(learner, key, time, event, features=FEATURES, **more):
    more = {"given": Risk(), "profile": RiskProfile(features)} | more
    learner.learn(Outcome(key=key, time=time, event=event, **more))


def test_risks_hold_on_later_patients_on_the_scale_of_a_log_hazard():
    values, follow_up = cohort(patients=900)
    learner, _ = stream(values, follow_up)
    found = learner.summary(names(values)).validation
    assert found.concordance.low > 0.68
    assert found.slope.low < 1 < found.slope.high
    assert found.hazard_ratio.low > 2
    assert len(found.calibration) == 6
    for row in found.calibration:
        assert row.predicted == pytest.approx(row.observed.value, abs=0.07)


def test_there_is_no_risk_until_the_tenth_event_and_the_reason_counts_them():
    values, follow_up = cohort()
    _, given = stream(values, follow_up)
    tenth = np.flatnonzero(follow_up.event)[9]
    assert [risk.risk is None for risk in given] == [row <= tenth for row in range(300)]
    assert given[0].reason == "no outcomes are known yet"
    assert given[tenth].reason == "a risk needs 10 events to learn from, and there are 9"


def test_a_stored_learner_goes_on_exactly_as_one_that_never_stopped():
    values, follow_up = cohort(strata=2)
    ages = [{"age": 40.0 + row % 30} for row in range(300)]
    whole, expected = stream(values, follow_up, covariates=ages)
    learner, first = stream(values, follow_up, stop=130, covariates=ages)
    learner = from_bytes(to_bytes(learner), RiskLearner)
    learner, rest = stream(values, follow_up, learner, start=130, covariates=ages)
    assert first + rest == expected
    assert learner.summary(names(values)) == whole.summary(names(values))


def test_a_longer_follow_up_replaces_the_earlier_one():
    learner = RiskLearner()
    told(learner, 1, 5, False)
    told(learner, 1, 9, True)
    assert [(p.time, p.event) for p in learner.patients.held.values()] == [(9, True)]


@pytest.mark.parametrize("keys", [(1, 2, 3), (3, 1, 2)])
def test_a_patient_counts_once_by_their_earliest_sample(keys):
    learner = RiskLearner()
    learner.note_profile(RiskProfile(0 * FEATURES))
    for key in keys:
        told(learner, key, 10 * key, True, patient_id="P1", features=FEATURES * key)
    patients, profiles = learner.patients.with_profiles()
    assert [patient.time for patient in patients] == [10]
    assert (profiles * UNIT).tolist() == [FEATURES.tolist()]


def test_memory_is_bounded_and_who_stays_does_not_depend_on_outcomes_or_their_order():
    kept = []
    for order, event in ((range(400), True), (range(400)[::-1], False)):
        learner = RiskLearner(patients=Patients(max_scored=60, max_profiles=25))
        learner.note_profile(RiskProfile(-UNIT * FEATURES))
        for key in [*order, *order]:
            told(learner, key, 1 + key, event, features=FEATURES * key * UNIT)
        patients, profiles = learner.patients.with_profiles()
        assert (len(learner.patients.held), len(learner.patients.profiles)) == (60, 25)
        assert profiles[:, 0].tolist() == [patient.key + 1 for patient in patients]
        kept.append((sorted(patient.key for patient in patients), learner.patients.lots))
    assert kept[0] == kept[1]


def test_new_genes_in_the_panel_enter_the_model():
    values, follow_up = cohort()
    learner, given = stream(values, follow_up, RiskLearner(settings=RiskSettings(screen=False)))
    assert given[-1].reason == "no genes have been discovered yet"
    learner.set_panel([5, 1])
    assert learner.model.genes.tolist() == [5, 1]


def test_a_fit_that_does_not_converge_leaves_the_last_good_model_with_the_reason(monkeypatch):
    values, follow_up = cohort()
    learner, _ = stream(values, follow_up, stop=150)
    before = learner.model.main
    monkeypatch.setattr(ridge, "MAX_STEPS", 1)
    stream(values, follow_up, learner, start=150)
    assert learner.model.main is before
    assert learner.summary(names(values)).reason == "the Cox fit did not converge"


def test_a_time_of_zero_is_used_and_impossible_ones_are_counted():
    learner = RiskLearner()
    for key, time in enumerate([0, -1, np.nan, np.inf]):
        told(learner, key, time, True)
    summary = learner.summary(list("ABCDEFGH"))
    assert (summary.patients, summary.unusable) == (1, 3)


@given(
    rule=st.sampled_from(["ridge", "paper"]),
    times=st.sampled_from([[0], [3, 3, -2], [0, 1e-9, 5, 1e9], list(range(40))]),
    events=st.sampled_from([[False], [True], [True, True, False]]),
    levels=st.sampled_from([[0], [1, 1, 1, 1, 1e30], list(range(40)), [0] * 39 + [9]]),
    sources=st.sampled_from([1, 3, 40]),
)
def test_degenerate_outcomes_put_no_nan_in_any_result(rule, times, events, levels, sources):
    values = np.resize(np.float32(levels), 40)[:, None].repeat(2, axis=1)
    follow_up = FollowUp(np.resize(times, 40) * 1.0, np.resize(events, 40), np.arange(40) % sources)
    ages = [{"age": age} for age in np.resize([50.0, np.nan, 1e300, 60.0], 40).tolist()]
    learner = RiskLearner(settings=RiskSettings(rule=rule), panel=[0, 1])
    learner, given = stream(values, follow_up, learner, covariates=ages)
    results = learner.summary(["A", "B"]), given
    # JSON turns NaN and infinity into null, so only finite results come back unchanged.
    kind = tuple[RiskSummary, list[Risk]]
    assert msgspec.json.decode(msgspec.json.encode(results), type=kind) == results


@pytest.mark.parametrize(("effect", "adds"), [(0.0, False), (0.8, True)])
def test_genes_that_only_track_age_add_nothing_to_it(effect, adds):
    generator = np.random.default_rng(1)
    values = generator.normal(size=(600, 2)).astype(np.float32)
    age = values[:, 0] + generator.normal(0, 0.3, 600)
    follow_up = outcomes(age + effect * values[:, 1], generator)
    learner, _ = stream(values, follow_up, covariates=[{"Age": 60 + 10 * z} for z in age.tolist()])
    found = learner.summary(["A", "B"]).validation
    assert found.concordance.low > 0.65
    assert (found.added_value.gain.low > 0) == adds


@pytest.mark.parametrize(
    ("days", "by_calendar", "design"),
    [
        (range(0, 3000, 10), True, "prospective"),
        (range(0, 3000, 10), False, "held-out"),
        ([*range(0, 3000, 20)] * 2, True, "held-out"),
    ],
)
def test_validation_is_prospective_only_if_no_risk_drew_on_the_future(days, by_calendar, design):
    values, (time, event, _) = cohort()
    dates = [datetime.date(2000, 1, 1) + datetime.timedelta(day) for day in days]
    samples = [
        Sample(str(row), "", date=day if by_calendar else None, time=time[row], event=event[row])
        for row, day in enumerate(dates)
    ]
    learner, given = RiskLearner(panel=[0, 1]), []
    for after, row, *outcome in reveal_outcomes(samples):
        for profile in map(RiskProfile, values[len(given) : after]):
            given.append(learner.model.score(profile))
            learner.note_profile(profile)
        told(learner, row, *outcome, features=values[row], given=given[row], date=dates[row])
    summary = learner.summary(names(values))
    assert (summary.design, summary.events) == (design, event.sum())
    assert summary.validation.concordance.low > 0.6


def test_with_outcomes_that_genes_cannot_predict_the_test_keeps_its_rate(monkeypatch):
    # Two or three refits are enough to pool risks across models, and keep this quick.
    monkeypatch.setattr("oncodrift.survival.learner.REFIT_GROWTH", 0.9)
    significant = 0
    for seed in range(200):
        values, follow_up = cohort(patients=90, genes=20, effect=0, seed=seed)
        learner, _ = stream(values, follow_up)
        significant += learner.summary(names(values)).validation.log_rank_p < 0.05
    assert 4 <= significant <= 17  # the central 98% of a binomial(200, 0.05)


def test_learning_and_scoring_import_no_slow_library():
    code = "import sys, oncodrift.survival.learner; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pandas", "lifelines"} & set(modules)
