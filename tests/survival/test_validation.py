import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from lifelines.statistics import logrank_test
from lifelines.utils import concordance_index

from oncodrift.survival.concordance import concordance
from oncodrift.survival.curves import MAX_POINTS, kaplan_meier
from oncodrift.survival.model import Risk
from oncodrift.survival.risksets import FollowUp
from oncodrift.survival.validation import validate
from tests.survival.simulated import cohort, outcomes


def risks(scores):
    return [
        Risk(risk=score, group="high" if score > 0 else "low", clinical=0.0, combined=score)
        for score in scores.tolist()
    ]


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 6), st.booleans()), max_size=40))
def test_concordance_agrees_with_lifelines_under_ties_of_both_kinds(rows):
    risk, time, event = map(np.array, zip((3, 0, True), (5, 9, False), *rows, strict=True))
    found = concordance(risk * 1.0, FollowUp(time * 1.0, event, np.zeros(len(risk), int)))
    assert found.value == pytest.approx(concordance_index(time, -risk, event))


def test_concordance_has_no_value_when_no_pair_can_be_ordered():
    follow_up = FollowUp(np.ones(6), np.ones(6, bool), np.zeros(6, int))
    assert concordance(np.arange(6.0), follow_up) is None


def test_kaplan_meier_holds_its_last_step_between_events():
    time, event = np.array([0.0, 2, 3, 5]), np.array([True, True, False, True])
    survival, low, high = kaplan_meier(time, event, np.array([0, 1.9, 2, 4, 9]))
    assert survival == pytest.approx([0.75, 0.75, 0.5, 0.5, 0])
    assert ((low <= survival) & (survival <= high)).all()


@pytest.mark.parametrize("seed", range(8))
def test_kaplan_meier_and_its_limits_agree_with_lifelines(seed):
    rng = np.random.default_rng(seed)
    time, event = rng.integers(0, 12, 25).astype(float), rng.random(25) < seed / 7
    fitted = KaplanMeierFitter().fit(time, event)
    expected = np.hstack([fitted.survival_function_, fitted.confidence_interval_]).T
    np.testing.assert_allclose(kaplan_meier(time, event, fitted.timeline), expected, atol=1e-12)


def test_the_log_rank_test_and_the_numbers_at_risk_agree_with_lifelines():
    values, follow_up = cohort(effect=0.3)
    time, event, _ = follow_up
    high = values[:, 0] > 0
    found = validate(risks(values[:, 0]), follow_up)
    expected = logrank_test(time[high], time[~high], event[high], event[~high])
    assert found.log_rank_p == pytest.approx(expected.p_value)
    table = KaplanMeierFitter().fit(time[high], event[high]).event_table.at_risk
    curve = found.curves[1]
    assert curve.at_risk == table.reindex(curve.ticks, method="bfill").fillna(0).tolist()


def test_a_risk_that_only_tells_the_sources_apart_earns_nothing():
    values, follow_up = cohort(patients=900, effect=0, strata=3)
    given = risks(follow_up.stratum - 1 + values[:, 0] / 2)
    pooled = follow_up._replace(stratum=np.zeros(900, int))
    found = validate(given, follow_up).concordance
    assert found.low < 0.5 < found.high < validate(given, pooled).concordance.low


def test_an_effect_that_reverses_fails_the_check_of_proportional_hazards():
    generator = np.random.default_rng(0)
    score = generator.normal(size=800)
    early, late = outcomes(score, generator), outcomes(-score, generator)
    survived = early.time >= 15
    crossing = early._replace(
        time=np.where(survived, 15 + late.time, early.time),
        event=np.where(survived, late.event, early.event),
    )
    found = validate(risks(score), crossing)
    assert (
        found.proportional_hazards_p
        < 1e-6
        < 0.05
        < validate(risks(score), early).proportional_hazards_p
    )
    assert found.periods[0].hazard_ratio.low > 1 > found.periods[-1].hazard_ratio.high


def test_patients_who_were_given_no_risk_are_not_scored():
    values, follow_up = cohort()
    given = risks(values[:, 0])
    found = validate([Risk(reason="too early")] * 100 + given[100:], follow_up)
    assert found == validate(given[100:], follow_up.take(np.arange(100, 300)))


def test_a_curve_stays_small_however_many_patients_it_has():
    values, follow_up = cohort(patients=3000)
    follow_up = follow_up._replace(time=follow_up.time + np.linspace(0, 1, 3000))
    assert [len(c.months) for c in validate(risks(values[:, 0]), follow_up).curves] == [
        MAX_POINTS
    ] * 2
