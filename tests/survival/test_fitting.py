import numpy as np
import pytest
from lifelines import CoxPHFitter
from lifelines.statistics import logrank_test

from oncodrift.errors import InputError
from oncodrift.survival.centring import RiskProfile
from oncodrift.survival.insample import paper_analysis
from oncodrift.survival.model import RiskSettings
from tests.survival.simulated import cohort, fitted, frame, names, outcomes, training

PAPER = RiskSettings(rule="paper")


def test_risk_is_zero_at_the_median_patient_and_high_above_it():
    values, follow_up = cohort()
    model, centred = fitted(values * 3 + 7, follow_up, RiskSettings())
    given = [model.score(profile) for profile in centred]
    assert np.median([risk.risk for risk in given]) == pytest.approx(0, abs=1e-6)
    assert [risk.group == "high" for risk in given] == [risk.risk > 0 for risk in given]


def test_survival_probabilities_agree_with_lifelines_for_each_source():
    values, follow_up = cohort(strata=2)
    model, centred = fitted(values, follow_up, RiskSettings(horizons=(12, 36)))
    given = list(map(model.score, centred))
    table = frame(np.array([[risk.risk] for risk in given]), follow_up)
    # With no step taken, lifelines keeps the coefficient at 1 and fits only the baselines.
    fitter = CoxPHFitter().fit(
        table,
        "time",
        "event",
        strata="stratum",
        initial_point=np.array([table.GENE0.std()]),
        fit_options={"step_size": 1e-12, "precision": 1e9},
    )
    assert fitter.params_.item() == pytest.approx(1)
    for stratum in range(2):
        row = int(np.argmax(follow_up.stratum == stratum))
        expected = fitter.predict_survival_function(table.iloc[[row]]).asof([12, 36]).iloc[:, 0]
        assert list(given[row].survival.values()) == pytest.approx(expected.tolist(), abs=1e-4)


def test_no_probability_is_given_beyond_the_follow_up():
    model, centred = fitted(*cohort(), RiskSettings(horizons=(6.5, 240)))
    assert list(model.score(centred[0]).survival) == ["6.5"]


def test_a_profile_that_lacks_the_models_genes_gets_no_risk():
    model, centred = fitted(*cohort(), RiskSettings())
    with_main, without_main = (
        model.score(RiskProfile(np.where(measured, centred[0].scores, np.nan), "lab0"))
        for measured in (np.arange(8) < 4, np.arange(8) >= 2)
    )
    assert with_main.risk is not None
    assert "too few" in without_main.reason


def test_covariates_enter_the_risk_and_a_missing_one_counts_as_average():
    generator = np.random.default_rng(0)
    values, _ = cohort(patients=1500)
    age, male = generator.normal(60, 10, 1500), generator.random(1500) < 0.5
    follow_up = outcomes(0.05 * (age - 60) + 0.6 * male, generator)
    known = [{"age": a, "sex": "FM"[m]} for a, m in zip(age.tolist(), male.tolist(), strict=True)]
    known[0]["age"] = 6500.0
    settings = RiskSettings(covariates=("Age", "sex"))
    model, _ = fitted(values, follow_up, settings, covariates=known)

    def risk(**covariates):
        return model.score(RiskProfile(values[0], "lab0"), covariates).risk

    clean = frame(np.column_stack([age, male]), follow_up).drop(columns="stratum")
    per_year, for_men = CoxPHFitter().fit(clean, "time", "event").params_
    assert risk(age=70) - risk(age=50) == pytest.approx(20 * per_year, rel=0.1)
    assert risk(sex="M") - risk(sex="F") == pytest.approx(for_men, rel=0.1)
    assert risk(sex="F") < risk() == risk(age="unknown") == risk(age=np.nan) < risk(sex="M")


def test_the_papers_analysis_is_what_lifelines_gives_gene_by_gene():
    values, follow_up = cohort(effect=0.4, genes=5)
    scores = (values - values.mean(axis=0)) / values.std(axis=0)
    table = frame(scores, follow_up)
    fits = [CoxPHFitter().fit(table[[g, "time", "event"]], "time", "event") for g in names(values)]
    beta, p = np.array([fit.summary[["coef", "p"]].iloc[0] for fit in fits]).T
    risk = scores @ (beta * (np.abs(beta) > 0.2) * (p < 0.01))
    high, (time, event, _) = risk > np.median(risk), follow_up
    found = paper_analysis(training(values, follow_up), names(values))
    assert (found.design, found.genes) == ("in-sample", ["GENE0", "GENE1"])
    expected = logrank_test(time[high], time[~high], event[high], event[~high]).p_value
    assert found.log_rank_p == pytest.approx(expected)


def test_when_no_gene_passes_any_more_the_papers_analysis_uses_the_last_that_did():
    earlier = fitted(*cohort(), PAPER)[0]
    values, follow_up = cohort(effect=0)
    assert paper_analysis(training(values, follow_up), names(values)) is None
    found = paper_analysis(training(values, follow_up), names(values), earlier)
    assert (found.current, found.genes) == (False, ["GENE0", "GENE1"])


def test_the_papers_rule_says_so_when_no_gene_passes():
    assert "no gene has" in fitted(*cohort(effect=0), PAPER)[0].reason


@pytest.mark.parametrize(
    "wrong",
    [
        {"horizons": (0,)},
        {"rule": "lasso"},
        {"horizons": (np.nan,)},
        {"rule": "paper", "covariates": ("age",)},
    ],
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(InputError):
        RiskSettings(**wrong)


def test_a_category_is_one_level_in_any_letter_case():
    values, follow_up = cohort()
    clean = [{"sex": "M" if gene > 0 else "F"} for gene in values[:, 0]]
    typed = clean[:100] + [{"sex": known["sex"].lower()} for known in clean[100:]]
    settings = RiskSettings(covariates=("sex",), screen=False)
    models = [fitted(values, follow_up, settings, [5], known)[0] for known in (clean, typed)]
    risks = [
        m.score(RiskProfile(values[0], "lab0"), {"sex": sex}).risk for m in models for sex in "Mm"
    ]
    assert risks == pytest.approx([risks[0]] * 4)
