"""Risks as the engine gives them, when a second lab joins the one that it learned from."""

import numpy as np
import pytest
from scipy.stats import zscore

from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.synthetic import simulate
from tests.survival.simulated import outcomes

COHORT = simulate(samples=500, genes=150, classes=3, drift_at=None, seed=0).cohort
PROGNOSTIC = slice(100, 110)


def streamed(first_lab_only=False):
    """The second lab reads the prognostic genes higher, and its patients live much longer."""
    generator, values = np.random.default_rng(0), COHORT.values.copy()
    tumours = generator.normal(size=500)
    values[:, PROGNOSTIC] += tumours[:, None].astype(np.float32)
    values[250:, PROGNOSTIC] += 2
    time, event, _ = outcomes(zscore(tumours) - 2 * (np.arange(500) >= 250), generator)
    engine, calls = Engine.start(COHORT.genes, make_settings({})), []
    for row, sample in enumerate(COHORT.samples[: 250 if first_lab_only else 500]):
        profile = Profile(values[row], "ours" if row < 250 else "theirs")
        record = engine.call(profile)
        calls.append(record.call)
        engine.learn(profile, record, sample.label)
        if row < 250:
            engine.follow_up(profile, record, time[row], event[row])
    return engine, values, calls


def test_a_second_lab_gets_even_groups_and_not_the_first_labs_survival():
    _, _, calls = streamed()
    given = [call for call in calls[250:] if call.risk is not None]
    assert len(given) > 220
    assert np.mean([call.risk_group == "high" for call in given]) == pytest.approx(0.5, abs=0.1)
    assert not any(call.survival for call in given)
    assert calls[249].survival


def test_classifying_withholds_the_risk_of_a_lab_that_the_model_has_not_met():
    engine, values, _ = streamed(first_lab_only=True)
    ours = engine.model.classify(Profile(values[0], "ours"))
    theirs = engine.model.classify(Profile(values[300], "theirs"))
    assert (ours.risk is None, ours.risk_reason) == (False, None)
    assert (theirs.risk, theirs.risk_group, theirs.survival) == (None, None, {})
    assert "it knows ours" in theirs.risk_reason
