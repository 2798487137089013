import json

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from scipy.stats import zscore

from oncodrift.profiles.synthetic import simulate
from tests.survival.simulated import cohort, names, outcomes

VALUES, FOLLOW_UP = cohort(patients=150, genes=30)
IDS = [f"S{row}" for row in range(150)]


@pytest.fixture
def analyse(oncodrift, tmp_path):
    """Write a cohort, run the command on it, and return its messages and what it wrote."""

    def run(*options, values=VALUES, genes=("GENE0", "GENE1", "GENE2"), status=0, **columns):
        folder, out = tmp_path / "cohort", tmp_path / "out"
        folder.mkdir(exist_ok=True)
        index = pd.Index(IDS, name="sample_id")
        pd.DataFrame(values, index, names(values)).to_csv(folder / "expression.csv")
        sheet = {"label": ["A", "B"] * 75, "time": FOLLOW_UP.time, "event": FOLLOW_UP.event * 1}
        pd.DataFrame(sheet | columns, index).to_csv(folder / "samples.csv")
        if genes:
            (tmp_path / "genes.txt").write_text("\n".join(genes))
            options += ("--genes", tmp_path / "genes.txt")
        arguments = "survival", folder, "--out", out, "--permutations", 19, *options
        said = oncodrift(*arguments, status=status).err
        if status:
            return said
        tables = {name: pd.read_csv(out / f"{name}.csv") for name in ("genes", "risks", "curves")}
        summary = json.loads((out / "summary.json").read_text())["survival"]
        return tables | {"said": said, "summary": summary}

    return run


def test_the_gene_table_and_the_concordance_are_what_lifelines_finds(analyse):
    found = analyse()
    table = pd.DataFrame({"GENE0": VALUES[:, 0], "time": FOLLOW_UP.time, "event": FOLLOW_UP.event})
    expected = (
        CoxPHFitter().fit(table, "time", "event").summary.loc["GENE0", ["coef", "se(coef)", "p"]]
    )
    gene = found["genes"].set_index("gene").loc["GENE0", ["coefficient", "standard_error", "p"]]
    assert gene.tolist() == pytest.approx(expected.tolist(), abs=1e-4)
    risks, validation = found["risks"], found["summary"]["validation"]
    concordance = concordance_index(risks.time, -risks.risk, risks.event)
    assert validation["concordance"]["value"] == pytest.approx(concordance)
    assert concordance > 0.65
    assert f"{concordance:.3f}" in found["said"]
    assert set(found["curves"].risk_group) == {"low", "high"}


def test_the_screen_needs_no_list_and_tables_every_gene(analyse):
    genes = analyse("--screen", genes=())["genes"]
    assert len(genes) == 30
    assert set(genes.gene[genes.weight.abs() > 0.25]) == {"GENE0", "GENE1"}
    assert (genes.weight == 0).sum() > 25


def test_a_seed_repeats_and_another_deals_other_folds(analyse):
    first, again, other = (analyse("--seed", seed)["risks"] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_repeated_patients_and_missing_outcomes_are_left_out(analyse):
    time = FOLLOW_UP.time.copy()
    time[:10] = np.nan
    event = np.where(np.isnan(time), "", FOLLOW_UP.event * 1)
    found = analyse(time=time, event=event, patient_id=[f"P{row % 100}" for row in range(150)])
    assert found["risks"].sample_id.tolist() == IDS[10:110]
    assert "Left out 50 samples" in found["said"]


def test_constant_absent_and_patchy_genes_are_named_and_harm_nothing(analyse):
    values = VALUES.copy()
    values[:, 2], values[:20, 3] = 5, np.nan
    found = analyse(values=values, genes=("GENE0", "GENE1", "GENE2", "GENE3", "NOSUCH"))
    assert "NOSUCH" in found["said"]
    assert found["genes"].set_index("gene").note.dropna().to_dict() == {"GENE2": "constant"}
    assert found["risks"].risk.notna().all()


def test_a_gene_listed_under_two_spellings_is_fitted_once(analyse):
    twice = analyse(genes=("GENE0", "GENE1", "gene0", "GENE2"))
    once = analyse()
    assert twice["genes"].equals(once["genes"])
    assert twice["risks"].equals(once["risks"])


def test_with_no_events_the_reason_is_shown(analyse):
    found = analyse(event=0)
    assert "needs 10 events" in found["said"]
    assert found["risks"].risk.isna().all()


def test_the_depth_of_counts_does_not_become_a_risk(analyse):
    generator = np.random.default_rng(0)
    shares = np.exp(generator.normal(4, 2, 1000) + generator.normal(0, 0.3, (150, 1000)))
    depth = np.where(FOLLOW_UP.time < 20, 10, 1)[:, None]
    found = analyse(values=generator.poisson(shares * depth), genes=[f"GENE{n}" for n in range(9)])
    assert found["summary"]["validation"]["concordance"]["value"] < 0.6


def test_covariates_horizons_and_sources_reach_the_model(analyse):
    options = "--covariate", "age", "--horizon", 6, "--horizon", 6, "--no-stratify"
    found = analyse(*options, genes=["GENE20"], age=60 + 10 * VALUES[:, 0], source=["x", "y"] * 75)
    assert found["summary"]["validation"]["concordance"]["value"] > 0.6
    assert found["summary"]["settings"]["stratify"] is False
    assert list(found["risks"].filter(like="survival")) == ["survival_6"]
    assert found["risks"].survival_6.between(0, 1).all()


def test_the_papers_rule_is_reported_both_ways(analyse):
    summary = analyse("--rule", "paper")["summary"]
    assert (summary["design"], summary["in_sample"]["design"]) == ("cross-validated", "in-sample")


@pytest.mark.parametrize(
    ("options", "change", "cause"),
    [
        ((), {"genes": ()}, "--genes"),
        ((), {"genes": ["NOSUCH"]}, "has none of the genes (NOSUCH)"),
        ((), {"time": "", "event": ""}, "has an outcome"),
        (("--covariate", "stage"), {"age": 50}, "covariate stage; the sample sheet has age"),
        (("--horizon", "0"), {}, "horizon"),
    ],
)
def test_bad_input_gets_one_message_that_names_the_cause(analyse, options, change, cause):
    assert cause in analyse(*options, status=2, **change).splitlines()[-1]


@pytest.fixture
def halves(oncodrift, tmp_path):
    """A synthetic cohort, and a state that has learned its first half under other sample ids."""
    made = simulate(samples=400, genes=120, classes=3, drift_at=None, seed=0).cohort
    index = pd.Index([sample.sample_id for sample in made.samples], name="sample_id")
    time, event, _ = outcomes(zscore(made.values[:, 7].astype(float)), np.random.default_rng(0))
    sheet = {"label": [sample.label for sample in made.samples], "time": time, "event": event * 1}
    for name, rows in (("first", 200), ("whole", 400)):
        (tmp_path / name).mkdir()
        pd.DataFrame(made.values, index, made.genes)[:rows].to_csv(
            tmp_path / name / "expression.csv"
        )
        pd.DataFrame(sheet, index).assign(source="lab")[:rows].to_csv(
            tmp_path / name / "samples.csv"
        )
    places = "--out", tmp_path / "replay", "--state", tmp_path / "state"
    oncodrift("replay", tmp_path / "first", *places, "--id-prefix", "old-")
    return tmp_path


def test_a_stored_model_is_tested_only_on_patients_that_it_has_not_learned(oncodrift, halves):
    options = "--state", halves / "state", "--out", halves / "out", "--permutations", 19
    said = oncodrift("survival", halves / "whole", *options).err
    summary = json.loads((halves / "out" / "summary.json").read_text())["survival"]
    stored = summary["stored"]
    assert (stored["known"], stored["validation"]["patients"] + stored["refused"]) == (200, 200)
    assert stored["validation"]["concordance"]["low"] > 0.55
    assert summary["validation"]["patients"] == 400
    assert "Left out: 200 whose outcomes it was given" in said


def test_a_replay_reports_the_concordance_of_the_risks_that_it_wrote(halves):
    calls = pd.read_csv(halves / "replay" / "predictions.csv").dropna(subset="risk")
    scored = calls.merge(
        pd.read_csv(halves / "first" / "samples.csv"),
        left_on=calls.sample_id.str[4:],
        right_on="sample_id",
    )
    summary = json.loads((halves / "replay" / "summary.json").read_text())["survival"]
    expected = concordance_index(scored.time, -scored.risk, scored.event)
    assert summary["design"] == "held-out"
    assert summary["validation"]["concordance"]["value"] == pytest.approx(expected, abs=1e-3)
