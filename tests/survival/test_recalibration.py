import numpy as np
import pytest
from lifelines import CoxPHFitter

from oncodrift.survival.crossvalidation import assign_folds, held_out_risks
from oncodrift.survival.model import RiskSettings
from oncodrift.survival.recalibration import held_out_scale, recent_scale
from oncodrift.survival.validation import validate
from tests.survival.simulated import cohort, frame, outcomes, stream, training


@pytest.mark.parametrize("effect", [0.15, 1.2])
def test_with_many_events_the_scale_is_the_cox_coefficient(effect):
    generator = np.random.default_rng(0)
    scores = generator.normal(size=3000)
    follow_up = outcomes(effect * scores, generator, strata=2)
    fitter = CoxPHFitter().fit(frame(scores[:, None], follow_up), "time", "event", strata="stratum")
    assert held_out_scale(scores, follow_up) == pytest.approx(fitter.params_.item(), abs=0.01)


def test_a_streams_scale_follows_its_latest_patients():
    generator = np.random.default_rng(0)
    scores = generator.normal(size=1500)
    follow_up = outcomes(np.repeat([1.0, 0.3], [1000, 500]) * scores, generator)
    assert recent_scale(scores, follow_up) == pytest.approx(0.3, abs=0.12)
    assert held_out_scale(scores, follow_up) > 0.6


def test_risks_shrink_when_genes_that_were_prognostic_stop_being_so():
    values, _ = cohort(patients=900)
    effects = np.repeat([1.0, 0.1], [500, 400])
    _, given = stream(values, outcomes(effects * values[:, 0], np.random.default_rng(0)))
    spreads = [np.std([risk.risk for risk in given[end - 100 : end]]) for end in (500, 900)]
    assert spreads[1] < 0.3 < spreads[0] / 2


def test_cross_validated_risks_have_the_scale_of_a_log_hazard():
    slopes = []
    for seed in range(3):
        patients = training(*cohort(patients=800, genes=40, effect=0.5, seed=seed))
        given = held_out_risks(patients, RiskSettings(), assign_folds(800, 5, seed))
        slopes.append(validate(given, patients.follow_up).slope.value)
    assert np.mean(slopes) == pytest.approx(1, abs=0.2)
