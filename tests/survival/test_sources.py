"""Risks when labs differ: in their values, their patients' survival, and their genes."""

import numpy as np
import pytest

from oncodrift.survival.centring import RECENT_PROFILES, RiskProfile, SourceMean
from oncodrift.survival.learner import Outcome, RiskLearner
from oncodrift.survival.model import RiskSettings
from oncodrift.survival.risksets import FollowUp
from oncodrift.survival.validation import validate
from tests.survival.simulated import cohort, names, outcomes, stream


def arrive(learner, source, values, follow_up=None, measured=True, first_key=10_000, **platform):
    """Patients from one source, which has the ``measured`` genes."""
    given = []
    for row, scores in enumerate(values):
        profile = RiskProfile(np.where(measured, scores, np.nan), source, **platform)
        given.append(learner.model.score(profile))
        learner.note_profile(profile)
        if follow_up:
            time, event, _ = follow_up.take(row)
            told = {"time": time, "event": event, "given": given[-1]}
            learner.learn(Outcome(key=first_key + row, profile=profile, **told))
    return given


def high_share(given):
    return np.mean([risk.group == "high" for risk in given if risk.group])


@pytest.fixture
def learner():
    return stream(*cohort())[0]


def test_a_lab_with_an_offset_gets_no_risk_at_first_and_then_even_groups(learner):
    values, _ = cohort(seed=1)
    values[:, 0] += 3
    given = arrive(learner, "other", values)
    assert [risk.risk is None for risk in given] == [row < 10 for row in range(300)]
    assert "10 profiles of this one; it knows lab0" in given[0].reason
    assert high_share(given) == pytest.approx(0.5, abs=0.08)


def test_a_lab_whose_values_move_is_followed(learner):
    values, _ = cohort(patients=500, seed=1)
    values[:, 0] += 1
    assert high_share(arrive(learner, "lab0", values)[300:]) == pytest.approx(0.5, abs=0.1)


def test_a_new_protocol_gets_a_mean_of_its_own_and_the_labs_baseline(learner):
    values, _ = cohort(patients=100, seed=1)
    plain = arrive(learner, "lab0", values, segment=1)
    squeezed = arrive(learner, "lab0", values / 4 + 3, segment=2, gain=np.full(8, 4, np.float32))
    assert "since this one changed its platform or protocol" in squeezed[9].reason
    assert [r.risk for r in squeezed[10:]] == pytest.approx([r.risk for r in plain[10:]], abs=1e-4)
    assert squeezed[-1].survival


def test_survival_probabilities_wait_for_the_labs_own_events_and_then_hold(learner):
    values, _ = cohort(patients=500, seed=1)
    signal = 0.7 * (values[:, 0] - values[:, 1]).astype(float)
    follow_up = outcomes(signal - 2, np.random.default_rng(1))
    given = arrive(learner, "healthier", values, follow_up)
    tenth = np.flatnonzero(follow_up.event)[9]
    assert not any(risk.survival for risk in given[: tenth + 1])
    assert given[tenth].risk is not None
    assert "10 events among this source's own patients" in given[tenth].reason
    assert given[-1].reason is None
    rows = validate(given, follow_up).calibration
    assert len(rows) == 6
    for row in rows:
        assert row.predicted == pytest.approx(row.observed.value, abs=0.08)


def test_without_strata_every_lab_shares_one_baseline():
    learner = RiskLearner(settings=RiskSettings(stratify=False), panel=[0, 1])
    stream(*cohort(), learner)
    assert arrive(learner, "other", cohort(patients=12, seed=1)[0])[-1].survival


def test_genes_that_join_later_were_not_measured_in_the_patients_before(learner):
    before = learner.model
    learner.widen(10)
    values, _ = cohort(genes=10, seed=1)
    values[:, 9] += 5
    follow_up = outcomes(values[:, 9] - 5.0, np.random.default_rng(1))
    assert learner.model.score(RiskProfile(values[0], "lab0")) == before.score(
        RiskProfile(values[0, :8], "lab0")
    )
    given = arrive(learner, "wider", values, follow_up)
    assert validate(given[150:], follow_up.take(np.arange(150, 300))).concordance.low > 0.55
    effect = next(gene for gene in learner.summary(names(values)).genes if gene.gene == "GENE9")
    # One standard deviation of those who measured it is one unit, and multiplies the hazard by e.
    assert effect.hazard_ratio.low < np.e < effect.hazard_ratio.high


def test_a_lab_with_few_genes_keeps_its_risks_beside_one_with_many():
    generator = np.random.default_rng(0)
    learner, few = RiskLearner(panel=list(range(200))), np.arange(1000) < 20
    given, told = {"few": [], "many": []}, {"few": [], "many": []}
    for batch, source in enumerate(["few", "many"] * 4):
        values = generator.normal(size=(100, 1000)).astype(np.float32)
        values[:, 20:200] += generator.normal(size=(100, 1)).astype(np.float32)
        signal = 0.8 * values[:, 0] + (source == "many") * values[:, 20:200].mean(axis=1)
        told[source].append(outcomes(signal.astype(float), generator))
        measured = few if source == "few" else True
        given[source] += arrive(learner, source, values, told[source][-1], measured, 100 * batch)
    for source in given:
        follow_up = FollowUp(*map(np.concatenate, zip(*told[source][1:], strict=True)))
        found = validate(given[source][100:], follow_up)
        assert found.patients == 300
        assert found.concordance.low > 0.6
        assert high_share(given[source]) == pytest.approx(0.5, abs=0.1)
    lacking = arrive(learner, "new and few", values[:12], measured=few)[-1]
    assert lacking.reason == "too few of the risk model's genes were measured"


def test_a_gene_that_a_lab_stops_measuring_leaves_its_mean():
    mean = SourceMean()
    for row in range(400):
        mean.add(np.float32([1, 2 if row < 100 else np.nan]))
    np.testing.assert_array_equal(mean.centre(np.arange(2)), [1, np.nan])


def test_a_sources_mean_is_exact_until_it_starts_to_fade():
    values = np.random.default_rng(0).normal(size=(RECENT_PROFILES, 3)).astype(np.float32)
    values[::2, 1], values[5:, 2] = np.nan, np.nan
    mean = SourceMean()
    for profile in values:
        mean.add(profile)
    expected = [*np.nanmean(values[:, :2], axis=0), np.nan, np.nan]
    np.testing.assert_allclose(mean.centre(np.arange(4)), expected, atol=1e-6)
