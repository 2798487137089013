"""One troubled run, through the commands, Python and HTTP."""

import json

import pytest

import oncodrift as package
from tests.checks import lab
from tests.checks.lab import control, label, patient
from tests.services import client_of, metrics_of
from tests.streams import table

OTHER = next(row for row in range(60, 99) if label(row) == "subtype-2" != label(31))
HISTORY = [*(patient(row) for row in range(30)), *map(control, range(5))]
RUN = [
    patient(30, run="R5", labelled=False, covariates={"sex": "M"}),
    patient(31, run="R5"),
    control(5, row=50),
    patient(31, "again", seed=1, patient_id="Q", labelled=False),
    patient(OTHER, "second", patient_id="P31", labelled=False),
]
ISSUED = ["sex_mismatch", "", "control_failed", "duplicate", "patient_discordant"]
FLAGGED = {
    *(("S30", "sex"), ("S30", "control"), ("C5", "control"), ("again", "duplicate")),
    *(("S31", "duplicate"), ("S31", "patient"), ("S31", "control"), ("second", "patient")),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("lab")
    labels = [arrival.label or "Control" for arrival in HISTORY]
    controls = [arrival.details.control or "No" for arrival in HISTORY]
    outcomes = {"time_months": range(1, 36), "event": [1, 1, 1, 1, 0] * 7}
    lab.save(root / "history", HISTORY, label=labels, control=controls, **outcomes)
    lab.save(root / "run", RUN)
    package.train(root / "history", state=root / "state")
    return root


def flagged(rows):
    return {(row["sample_id"], row["check"]) for row in rows if row["outcome"] == "flagged"}


def test_replay_writes_the_issued_flags_and_those_that_came_later(root, oncodrift, tmp_path):
    said = oncodrift("replay", root / "run", "--reference", root / "history", "--out", tmp_path)
    assert [row["flags"] for row in table((tmp_path / "predictions.csv").read_text())] == ISSUED
    assert flagged(table((tmp_path / "checks.csv").read_text())) == FLAGGED
    assert table((tmp_path / "review.csv").read_text())[0]["sample_id"] == "S31"
    assert "The control C5 failed" in said.err
    event = json.loads((tmp_path / "events.jsonl").read_text().splitlines()[-1])
    assert (event["kind"], event["run"], event["samples"]) == (
        "control_failed",
        "R5",
        ["S30", "S31"],
    )


def test_classify_reports_what_a_file_shows_and_leaves_each_call_as_it_is_alone(root, oncodrift):
    said = oncodrift("classify", root / "run", "--state", root / "state")
    assert [row["flags"] for row in table(said.out)] == ["sex_mismatch", "", "", "", ""]
    assert "The control C5 failed" in said.err
    assert "Check again: it is a re-run of the sample S31 (patient P31)" in said.err
    model, cohort = package.load(root / "state"), package.read_cohort(root / "run")
    assert flagged(model.report(cohort).checks.to_dict("records")) == FLAGGED
    together = model.classify(cohort).fillna("")
    for row in range(len(cohort)):
        assert list(model.classify(cohort[[row]]).fillna("").iloc[0]) == list(together.iloc[row])


def test_a_rerun_among_a_files_first_rows_is_found_by_the_spacing_of_the_rest(root, tmp_path):
    model = package.TrainedModel(package.load(root / "state").engine_model)
    rows = [patient(40), patient(40, "again", seed=1, patient_id="Q"), *map(patient, range(41, 55))]
    checks = model.report(lab.save(tmp_path / "run", rows), genes=0).checks
    found = checks[checks["check"] == "duplicate"]
    assert list(found["outcome"]) == ["flagged"] * 2 + ["passed"] * 14


def test_a_failed_run_is_one_warning_and_the_table_has_every_check(root, oncodrift, tmp_path):
    run = [patient(row, run="R5") for row in range(40, 52)]
    traded = patient(lab.MATERIAL, "traded", run="R5")
    given = lab.save(tmp_path / "run", [*run, traded, control(5, row=60)])
    table_file = tmp_path / "new" / "checks.csv"
    for _ in range(2):
        said = oncodrift("classify", given, "--state", root / "state", "--checks", table_file)
    assert said.err.count("C5") == 3
    assert "Check 13 samples (S40, " in said.err
    assert "Check traded: it is a re-run of the control material pool" in said.err
    assert len(flagged(table(table_file.read_text()))) == 15


def test_the_table_of_checks_replaces_no_other_file(root, oncodrift, tmp_path):
    (kept := tmp_path / "counts.csv").write_text("gene,S1\n")
    said = oncodrift(
        "classify", root / "run", "--state", root / "state", "--checks", kept, status=2
    )
    assert "give --checks another file" in said.err
    assert kept.read_text() == "gene,S1\n"


def test_a_message_may_state_the_sex_as_a_field_of_its_own(tmp_path):
    with client_of(tmp_path) as http:
        answers = [
            http.post("/v1/profiles", json=lab.message(patient(row)) | {"sex": sex}).json()
            for row, sex in ((0, "male"), (2, "F"), (4, 1), (6, None))
        ]
        assert [answer["flags"] for answer in answers] == [["sex_mismatch"], [], [], []]
        assert http.get("/v1/samples/S2").json()["covariates"] == {"sex": "F"}


def test_classify_finds_a_duplicate_in_the_state_but_no_sample_is_its_own(root):
    given = lab.save(root / "old", [patient(2), patient(3, "new", seed=1, patient_id="Q")])
    checks = package.load(root / "state").report(given).checks
    assert flagged(checks.to_dict("records")) == {("new", "duplicate")}


def test_a_control_is_no_patient_in_any_analysis(root):
    history = package.read_cohort(root / "history")
    assert len(package.load(root / "state").classes) == 3
    assert len(package.evaluate(history, models=["centroid"], folds=2, repeats=1).predictions) == 30
    model = package.train(lab.save(root / "more", [patient(row) for row in range(100, 115)]))
    assert package.validate(history, model).summary.samples == 30
    with pytest.raises(package.InputError, match="every sample of history is a control"):
        package.find_markers(history[30:])
    with pytest.raises(package.InputError, match="every sample of history is a control"):
        package.evaluate_survival(history[30:], genes=list(history.genes[:3]))


def test_the_service_answers_with_flags_and_keeps_them_up_to_date(tmp_path):
    with client_of(tmp_path) as http:
        http.post("/v1/profiles", json=list(map(lab.message, HISTORY))).raise_for_status()
        answers = http.post("/v1/profiles", json=list(map(lab.message, RUN))).json()
        assert [";".join(answer["flags"]) for answer in answers] == ISSUED
        assert http.post("/v1/classify", json=lab.message(RUN[0])).json()["flags"] == ISSUED[:1]
        sample = http.get("/v1/samples/S31").json()
        assert sample["flags"] == ["duplicate", "patient_discordant", "control_failed"]
        assert sample["issued_flags"] == []
        assert "the control C5 of its run R5 failed" in sample["checks"][-1]["reason"]
        (material,) = http.get("/v1/controls").json()
        assert [run["outcome"] for run in material["runs"]] == [
            "not_made",
            *["passed"] * 4,
            "failed",
        ]
        assert metrics_of(http)["oncodrift_controls_failed_total",] == 1
        assert http.post("/v1/labels", json={"sample_id": "C5", "label": "x"}).status_code == 409
        http.delete("/v1/samples/C5").raise_for_status()
        assert http.get("/v1/samples/S30").json()["flags"] == ["sex_mismatch"]
