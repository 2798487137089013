"""Controls, duplicates and a patient's samples, as a state takes, keeps and erases them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from oncodrift.engine.summary import summarise
from oncodrift.stream.check_results import check_results
from oncodrift.stream.checking import flag_names
from oncodrift.stream.messages import LabelMessage, OutcomeMessage
from oncodrift.stream.refusals import Conflict
from oncodrift.stream.state import open_learner, open_state
from tests.checks.lab import MATERIAL, control, label, patient
from tests.streams import feed, same_model, start

FIRST = [patient(row) for row in range(30)]
OTHER = next(row for row in range(40, 99) if label(row) != label(0))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with open_state(path := tmp_path_factory.mktemp("trained")) as state:
        start(state)
        feed(state, [*FIRST, *map(control, range(6))])
    return path


@pytest.fixture
def path(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "state")


@pytest.fixture
def state(path):
    with open_state(path) as state:
        yield state


def flags(state, sample_id):
    return flag_names(state.journal.sample(sample_id))


def learned(state):
    return sum(state.engine.label_counts.values())


def test_controls_and_duplicates_leave_the_model_as_it_would_be_without_them(state):
    copy = patient(3, "again", seed=1, patient_id="someone else", labelled="another class")
    later = [patient(row) for row in range(30, 45)]
    feed(state, [copy, OutcomeMessage("again", 5.0, True)])
    with open_learner(None) as plain:
        start(plain)
        feed(plain, FIRST)
        assert same_model(state.engine.model, plain.engine.model)
        assert summarise(state.engine).metrics == summarise(plain.engine).metrics
        assert [a.top for a in feed(state, later)] == [a.top for a in feed(plain, later)]
    assert state.journal.totals().samples == 46


@pytest.mark.parametrize(("bad", "cause"), [({"row": 50}, "swap"), ({"shift": 0.4}, "shift")])
def test_a_failed_control_flags_its_run_and_the_issued_calls_stand(state, bad, cause):
    before, after = patient(31, run="R6"), patient(32, run="R6")
    elsewhere = [patient(33, run="R5"), patient(34, run="R6", source="another lab")]
    first, failed, late, *others = feed(state, [before, control(6, **bad), after, *elsewhere])
    assert (first.flags, failed.flags, late.flags) == ((), *[("control_failed",)] * 2)
    assert not any(answer.flags for answer in others)
    assert flags(state, "S31") == ("control_failed",)
    assert feed(state, [before, control(6, **bad)]) == [first, failed]
    (event,) = state.journal.latest_events(kind="control_failed")
    assert event.evidence.items() >= {"run": "R6", "cause": cause, "samples": ["S31"]}.items()
    (good,) = feed(state, [control(7, control="POOL")])
    assert (good.flags, state.journal.sample("C7").comparison.earlier_runs) == ((), 6)


@pytest.mark.parametrize("control_first", [False, True])
def test_the_sample_that_traded_places_with_the_control_is_named(state, control_first):
    traded = patient(MATERIAL, "traded", run="R6", labelled=False)
    run = [patient(31, run="R6"), traded, control(6, row=50)]
    feed(state, run[::-1] if control_first else run)
    assert flags(state, "S31") == ("control_failed",)
    assert flags(state, "traded") == ("duplicate", "control_failed")
    duplicate, *_ = check_results(state.journal, state.journal.sample("traded"))
    assert "control material pool, and may have been swapped with C6" in duplicate.reason
    state.forget("C6")
    assert flags(state, "traded") == ()


def test_a_swap_is_seen_in_a_materials_second_run_and_a_failed_library_in_its_first(state):
    empty = control(22, control="third")
    runs = [control(20, control="new"), control(21, 60, control="new")]
    answers = feed(state, [*runs, replace(empty, values=empty.values * 0)])
    assert [bool(answer.flags) for answer in answers] == [False, True, True]


def test_one_run_with_few_genes_does_not_blunt_the_later_checks(state):
    few = control(6)
    feed(state, [replace(few, ids=few.ids[:32], values=few.values[:32]), control(7)])
    with_it = state.journal.sample("C7").comparison
    state.forget("C6", "C7")
    feed(state, [control(7)])
    assert state.journal.sample("C7").comparison == with_it


def test_runs_that_each_lack_other_genes_are_still_compared(state):
    def patchy(run):
        lacking = np.random.default_rng(int(run.sample_id[1:])).random(len(run.ids)) < 0.2
        return replace(run, values=np.where(lacking, np.nan, run.values))

    runs = [*map(control, range(6, 24)), control(24, row=50)]
    *good, swapped = feed(state, [*map(patchy, runs)])
    assert not any(answer.flags for answer in good)
    assert state.journal.sample(swapped.sample_id).comparison.cause == "swap"


def test_a_control_is_read_with_the_runs_around_it(state):
    feed(state, [control(6, control="another"), control(7)])
    around = state.journal.controls_around(state.journal.sample("C4").profile, 2, 2)
    assert [each.sample_id for each in around] == ["C2", "C3", "C4", "C5", "C7"]


def test_a_control_takes_no_label_before_or_after_it(state):
    feed(state, [LabelMessage("C9", "early"), control(9)])
    assert state.journal.totals().waiting == 0
    assert "is a control" in state.journal.rejections()[0].cause
    with pytest.raises(Conflict, match="is a control"):
        feed(state, [LabelMessage("C9", "late")])


def test_a_patients_own_rerun_is_not_flagged_and_is_learned_once_whichever_has_the_label(state):
    answers = feed(
        state, [patient(40, name, seed=n, labelled=False) for n, name in enumerate("ab")]
    )
    assert [answer.flags for answer in answers] == [(), ()]
    feed(state, [LabelMessage("b", label(40)), LabelMessage("a", label(40))])
    assert learned(state) == 31
    state.forget("b")
    assert learned(state) == 31


def test_a_patients_samples_that_disagree_are_flagged_until_they_agree(state):
    alike = next(row for row in range(42, 99) if label(row) == label(41))
    feed(state, [patient(41, "a", labelled="x", patient_id="P")])
    feed(state, [patient(alike, "b", labelled="y", patient_id="P", source="another lab")])
    assert flags(state, "a") == flags(state, "b") == ("patient_discordant",)
    feed(state, [LabelMessage("a", "y")])
    assert flags(state, "a") == flags(state, "b") == ()


def test_findings_outlast_a_rebuild_and_go_with_the_erased_sample(path):
    wrong = patient(OTHER, "erased-1", labelled=False, patient_id="P0", covariates={"sex": "?"})
    first = patient(35, "erased-2", patient_id="erased-patient", run="R6")
    failed = replace(control(6, 50), sample_id="erased-3")
    with open_state(path) as state:
        feed(state, [wrong, first, patient(36, run="R6"), failed])
    with open_state(path) as state:
        feed(state, [patient(35, name, seed=n, patient_id=name) for n, name in enumerate("ab")])
        assert learned(state) == 32
        held, model = state.journal.samples(), state.engine.model
    shutil.rmtree(path / "snapshots")
    with open_state(path) as state:
        assert state.journal.samples() == held
        assert same_model(state.engine.model, model)
        assert flags(state, "S0") == ("patient_discordant",)
        assert flags(state, "erased-2") == ("duplicate", "control_failed")
        state.forget("erased-1", "erased-2", "erased-3")
        assert flags(state, "S0") == flags(state, "S36") == ()
        assert [(f.flag, f.other) for f in state.journal.sample("b").flags] == [("duplicate", "a")]
        assert learned(state) == 32
        (again,) = feed(state, [replace(wrong, sample_id="new", details=FIRST[9].details)])
        assert "duplicate" not in again.flags
    for file in filter(lambda file: file.is_file(), path.rglob("*")):
        assert b"erased-" not in file.read_bytes(), file


def test_each_check_says_when_it_was_not_made(state):
    feed(state, [patient(37, patient_id=None), patient(38, run="R5", covariates={"sex": "F"})])
    outcomes = [
        [found.outcome for found in check_results(state.journal, state.journal.sample(name))]
        for name in ("S0", "S37", "S38")
    ]
    assert outcomes == [
        ["not_made"] * 4,
        ["passed", "not_made", "not_made", "not_made"],
        ["passed", "not_made", "passed", "passed"],
    ]
