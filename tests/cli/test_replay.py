import json
import os
import subprocess
import sys

import pytest

from oncodrift.store.folder import Folder
from oncodrift.stream.answers import COLUMNS
from tests import streams


@pytest.fixture
def data(tmp_path):
    return streams.save(tmp_path / "lab")


@pytest.fixture
def replayed(oncodrift, tmp_path):
    def run(*arguments):
        oncodrift("replay", *arguments, "--out", tmp_path / "out")
        return streams.table((tmp_path / "out/predictions.csv").read_text())

    return run


def calls(rows):
    return [{name: cell for name, cell in row.items() if name[:2] != "p_"} for row in rows]


def test_a_replay_writes_files_that_agree_and_nothing_else(oncodrift, data, tmp_path):
    said = oncodrift("replay", data, "--out", out := tmp_path / "out")
    rows = streams.table((out / "predictions.csv").read_text())
    summary = json.loads((out / "summary.json").read_text())
    events = [json.loads(line) for line in (out / "events.jsonl").read_text().splitlines()]
    assert (list(rows[0])[:10], rows[0]["status"], rows[0]["top"]) == ([*COLUMNS], "untrained", "")
    assert summary["metrics"]["accuracy"] == sum(r["top"] == r["label"] for r in rows) / 60 > 0.7
    assert summary["versions"]["river"]
    assert [e["position"] for e in events if e["kind"] == "new_genes" and e["genes"]] == [50]
    assert said.out == ""
    assert f"{summary['metrics']['balanced_accuracy']:.3f}" in said.err
    assert sorted(file.name for file in tmp_path.rglob("*.*") if data not in file.parents) == [
        "checks.csv",
        "events.jsonl",
        "group_members.csv",
        "groups.csv",
        "predictions.csv",
        "report.html",
        "review.csv",
        "summary.json",
    ]


@pytest.mark.parametrize("options", [(), ("--preset", "paper"), ("--label-delay", 5)])
def test_the_first_calls_do_not_depend_on_later_samples(replayed, data, tmp_path, options):
    start = streams.save(tmp_path / "start", rows=range(35))
    whole, part = (replayed(path, "--window", 10, *options) for path in (data, start))
    assert calls(whole[:35]) == calls(part)
    assert part[-1]["top"]


def test_a_replay_in_two_parts_with_a_state_equals_one_without(replayed, data, tmp_path):
    state = "--state", tmp_path / "state"
    replayed(streams.save(tmp_path / "start", rows=range(35)), *state)
    assert replayed(data, *state) == replayed(data)
    assert Folder(tmp_path / "state").engine().validation.total.labels == 60


def test_a_delayed_label_is_unknown_until_its_turn_and_all_are_scored(replayed, data, tmp_path):
    rows = replayed(data, "--label-delay", 10)
    assert [row["status"] == "untrained" for row in rows[:13]] == [True] * 11 + [False] * 2
    assert all(row["label"] for row in rows)
    assert json.loads((tmp_path / "out/summary.json").read_text())["metrics"]["labels"] == 60


def test_a_shuffle_stays_within_each_cohort_and_follows_the_seed(replayed, tmp_path):
    both = [streams.save(tmp_path / str(n), rows=range(n, n + 10)) for n in (0, 10)]
    one, again, other = (replayed(*both, "--shuffle", "--seed", seed) for seed in (1, 1, 2))
    order = [row["sample_id"] for row in one]
    assert one == again
    assert sorted(order) != order != [row["sample_id"] for row in other]
    assert max(order[:10]) < min(order[10:])


def test_a_reference_is_a_trained_state_and_stays_out_of_the_score(replayed, oncodrift, tmp_path):
    known = streams.save(tmp_path / "known", rows=range(45))
    new = streams.save(tmp_path / "new", rows=range(45, 60))
    oncodrift("train", known, "--state", tmp_path / "state")
    rows = replayed(new, "--reference", known)
    assert rows == replayed(new, "--state", tmp_path / "state")
    assert rows == replayed(new, "--state", tmp_path / "state", "--reference", known)
    assert rows[0]["top"] == rows[0]["label"]
    assert json.loads((tmp_path / "out/summary.json").read_text())["metrics"]["labels"] == 15


def test_a_clash_of_ids_is_found_before_anything_is_learned(replayed, oncodrift, tmp_path):
    state = "--state", tmp_path / "state"
    replayed(streams.save(tmp_path / "end", rows=[58, 59]), *state)
    other = streams.save(tmp_path / "other", streams.cohort(seed=1))
    said = oncodrift("replay", other, "--out", tmp_path / "out", *state, status=2)
    assert "'SYN000059' is already held" in said.err
    assert Folder(tmp_path / "state").engine().position == 2


def test_a_missing_file_makes_no_state(oncodrift, tmp_path):
    oncodrift(
        "replay", tmp_path / "no", "--out", tmp_path / "o", "--state", tmp_path / "s", status=2
    )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("model", ["ranball", "centroid", "lvtrees", "svm"])
def test_a_trained_model_calls_new_samples_alike_alone_and_in_a_file(oncodrift, tmp_path, model):
    state = "--state", tmp_path / "state"
    oncodrift("train", streams.save(tmp_path / "known", rows=range(45)), *state, "--model", model)
    files = {file: file.read_bytes() for file in state[1].rglob("*.*")}
    many, one = (
        streams.table(oncodrift("classify", path, *state, "--genes", 3).out)
        for path in (
            streams.save(tmp_path / "many", rows=range(45, 60)),
            streams.save(tmp_path / "one", rows=[50]),
        )
    )
    assert one == [many[5]]
    assert sum(row["top"] == row["label"] for row in many) >= 12
    assert len(set(one[0]["genes"].split(";")) & set(streams.cohort().genes)) == 3
    assert files == {file: file.read_bytes() for file in state[1].rglob("*.*")}


def test_classify_needs_only_the_model_and_no_heavy_library(oncodrift, data, tmp_path):
    oncodrift("train", data, "--state", state := tmp_path / "state")
    Folder(state).journal.unlink()
    arguments = "classify", data, "--state", state, "--report", tmp_path / "report.html"
    done = subprocess.run(
        [sys.executable, "-m", "oncodrift", *arguments],
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "scipy", "river", "lifelines", "numba", "pandas", "fastapi"}
    assert "SYN000060" in (tmp_path / "report.html").read_text()


def test_training_needs_two_classes_and_a_state_that_has_made_no_calls(oncodrift, data, tmp_path):
    state, blank = ("--state", tmp_path / "state"), streams.save(tmp_path / "b", label=[""] * 60)
    assert "two classes" in oncodrift("train", blank, *state, status=2).err
    assert not (tmp_path / "state").exists()
    oncodrift("replay", streams.save(tmp_path / "a", rows=[0]), "--out", tmp_path / "out", *state)
    assert "has made calls" in oncodrift("train", data, *state, status=2).err


def test_a_covariate_is_used_once_a_sample_has_it_and_a_typo_is_refused(oncodrift, tmp_path):
    data = streams.save(tmp_path / "lab", age=[""] * 20 + list(range(30, 70)))
    words = "replay", data, "--out", tmp_path / "out", "--kb", "centroid", "--covariate"
    assert "covariate 'agee'" in oncodrift(*words, "agee", status=2).err
    oncodrift(*words, "age", "--state", tmp_path / "state")
    [term] = Folder(tmp_path / "state").model().voters[0].predictor.covariates
    assert term.name == "age"
