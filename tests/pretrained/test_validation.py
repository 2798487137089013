"""``validate``, and the other commands that take a model file."""

import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import oncodrift
from oncodrift import InputError
from oncodrift.pretrained.model_file import bundled_files
from oncodrift.pretrained.thinning import with_fewer_reads
from tests.pretrained.conftest import changed, from_lab


@pytest.fixture(scope="module")
def breast():
    return oncodrift.simulate(samples=12, pretrained="breast-intrinsic")


def test_each_classs_rates_are_those_of_classify_with_wilsons_intervals(trained, synthetic):
    cohort = from_lab(synthetic[90:150], "lab-c", 1.2)
    result, calls = (
        oncodrift.validate(cohort, trained[1]),
        oncodrift.load(trained[1]).classify(cohort),
    )
    pd.testing.assert_frame_equal(result.predictions, calls)
    called = calls["status"] == "called"
    assert 0 < called.mean() < 1
    for row in result.classes.to_dict("records"):
        own, given = calls["label"] == row["class"], called & (calls["top"] == row["class"])
        rates = {"sensitivity": given[own], "ppv": own[given], "no_call_rate": ~called[own]}
        for name, hits in (rates | {"specificity": ~given[~own]}).items():
            low, high = binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
            found = [row[name + end] for end in ("", "_low", "_high")]
            assert found == pytest.approx([hits.mean(), low, high])
    assert result.summary.learned is None


def test_what_a_state_learned_is_left_out_by_id_values_or_patient(trained, synthetic):
    renamed = changed(synthetic[:3], sample_id=["a", "b", "c"], patient_id=["P1", None, None])
    rescaled = replace(synthetic[3:5], values=synthetic.values[3:5] + 1)
    relapse = changed(synthetic[90:91], patient_id="P1")
    result = oncodrift.validate([renamed, rescaled, relapse, synthetic[91:99]], trained[0])
    assert (result.summary.learned, result.summary.samples) == (6, 8)
    with pytest.raises(InputError, match="has learned every labelled sample"):
        oncodrift.validate(synthetic[:20], trained[0])


def test_a_patients_samples_are_compared_and_count_once(trained, synthetic):
    cohort = synthetic[90:130]
    ones, twos = (cohort[cohort.labels == name] for name in ("subtype-1", "subtype-2"))
    pairs = [changed(ones[:6], patient_id=list("AABBCD")), changed(twos[:2], patient_id=list("CE"))]
    result = oncodrift.validate(pairs, trained[1])
    summary = result.summary
    assert (summary.agreement.patients, summary.agreement.same_top.value) == (3, 2 / 3)
    low = binomtest(5, 5).proportion_ci(method="wilson").low
    assert (summary.overall.accuracy.value, summary.overall.accuracy.low) == (1, pytest.approx(low))
    assert "Patients whose samples differ" in result.to_html()


def test_labels_are_matched_to_the_models_classes(trained, synthetic):
    cohort = synthetic[90:100]
    labels = [None, "other", *cohort.labels.str.upper().iloc[2:]]
    summary = oncodrift.validate(changed(cohort, label=labels), trained[1]).summary
    assert (summary.samples, summary.unlabelled, summary.overall.accuracy.value) == (9, 1, 8 / 9)
    for label, cause in ((None, "no sample has a label"), ("Luminal A", "none of the labels")):
        with pytest.raises(InputError, match=cause):
            oncodrift.validate(changed(cohort, label=label), trained[1])


def test_reads_are_thinned_binomially():
    counts = np.array([*[400] * 5000, 0, np.nan], np.float32)
    kept = with_fewer_reads(counts, counts.astype(float), 0.25, np.random.default_rng(0))
    assert (kept[:-2].mean(), kept[:-2].var()) == pytest.approx((100, 75), rel=0.05)
    assert kept[-2] == 0
    assert np.isnan(kept[-1])


def test_calls_fall_away_as_genes_go_whatever_the_samples_order(trained, synthetic):
    table = oncodrift.validate(synthetic[90:110], trained[1]).thinning
    assert table["left"].tolist() == [200, 100, 50, 20, 6, 2]
    assert set(table["what"]) == {"genes"}
    assert table["called_share"].iloc[0] > 0.8
    assert table["called_share"].iloc[-1] == 0
    assert table.equals(oncodrift.validate(synthetic[90:110][::-1], trained[1]).thinning)


def test_the_commands_take_a_counts_file_and_the_bundled_model(oncodrift, breast, tmp_path):
    counts, sheet, model = (
        tmp_path / "c.tsv",
        tmp_path / "s.csv",
        ("--pretrained", "breast-intrinsic"),
    )
    breast.to_frame().astype(int).T.to_csv(counts, sep="\t")
    breast.labels.to_csv(sheet)
    printed = oncodrift("classify", counts, *model, "--genes", 3, "--report", tmp_path / "r.html")
    calls = list(csv.DictReader(printed.out.splitlines()))
    assert sum(c["top"] == label for c, label in zip(calls, breast.labels, strict=True)) >= 8
    assert all(len(call["genes"].split(";")) == 3 for call in calls)

    oncodrift("explain", counts, *model, "--out", tmp_path / "explained")
    matches = pd.read_csv(tmp_path / "explained" / "matches.csv").groupby("sample_id")
    assert matches["class"].first().tolist() == [call["top"] for call in calls]
    assert matches["distance"].first().mean() < matches["distance"].last().mean()

    out = tmp_path / "validated"
    oncodrift("validate", counts, "--samples", sheet, *model, "--out", out)
    summary = json.loads((out / "summary.json").read_text())
    assert summary["model"]["hash"] in oncodrift("models", "breast-intrinsic").out
    assert summary["model"]["hash"] in (out / "report.html").read_text()
    reads = [row["left"] for row in summary["thinning"] if row["what"] == "reads"]
    assert reads[0] == pytest.approx(np.median(breast.values.sum(axis=1)))
    assert not summary["reads_assumed"]


def test_the_bundled_model_is_small_and_carries_its_credit(oncodrift):
    assert bundled_files()["breast-intrinsic"].stat().st_size < 2_000_000
    assert oncodrift("models").out.startswith("breast-intrinsic\n")
    card = " ".join(oncodrift("models", "breast-intrinsic").out.split())
    assert "TCGA Research Network" in card
    assert "Permission is hereby granted" in card


def test_a_model_that_is_named_wrongly_gets_the_remedy(oncodrift, trained):
    state, file = trained
    for options, remedy in {
        (): "with --state or --pretrained",
        ("--state", state, "--pretrained", file): "not both",
        ("--state", file): "goes after --pretrained",
        ("--pretrained", state): "a state goes after --state",
        ("--pretrained", "breast"): "nor a bundled model: breast-intrinsic",
    }.items():
        assert remedy in oncodrift("classify", "new.csv", *options, status=2).err
