"""Correcting, withdrawing, repeating and confirming labels."""

import shutil
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from oncodrift.engine.fddes import Engine
from oncodrift.engine.summary import summarise
from oncodrift.server.service import open_service
from oncodrift.store.folder import Folder
from oncodrift.store.reasons import open_reasons
from oncodrift.stream import state as states
from oncodrift.stream.answers import StandingOutcome
from oncodrift.stream.messages import LabelMessage, OutcomeMessage
from oncodrift.stream.state import open_learner, open_state
from tests.services import wait_for
from tests.streams import SETTINGS, feed, messages, same_model, start

ARRIVALS = messages(samples=160)[::2]
LEARNED, LATER = ARRIVALS[:60], ARRIVALS[60:]
SHIFTED = [replace(a, label=b.label) for a, b in zip(LEARNED, ARRIVALS[1:], strict=False)]
CORRECTIONS = [LabelMessage(each.sample_id, each.label, 1) for each in LEARNED]
FIRST = replace(ARRIVALS[0], label=None)
ID = FIRST.sample_id


@pytest.fixture
def state(tmp_path):
    with open_state(tmp_path) as state:
        start(state)
        yield state


def performance(model):
    """The accuracy and the called share on later samples."""
    calls = [model.classify(each.details.profile(each.values)) for each in LATER]
    right = [call.top == each.label for call, each in zip(calls, LATER, strict=True)]
    return np.mean(right), np.mean([call.status == "called" for call in calls])


def assert_as_good_as_with_right_labels(model):
    with open_learner(None) as learner:
        start(learner)
        feed(learner, LEARNED)
        (accuracy, called), found = performance(learner.engine.model), performance(model)
    assert found[0] >= accuracy - 0.02
    assert found[1] == pytest.approx(called, rel=0.2)


def test_a_service_refits_once_after_a_burst_of_corrections(tmp_path, monkeypatch):
    monkeypatch.setattr(states, "RELEARN_AFTER", 600)
    monkeypatch.setattr(states, "RELEARN_WITHIN", 600)
    with open_service(tmp_path, SETTINGS) as service:
        [future.result() for future in service.submit_all(SHIFTED)]
        wrong = service.model
        assert performance(wrong)[0] < 0.7
        for correction in CORRECTIONS:
            service.submit(correction).result()
        monkeypatch.setattr(states, "RELEARN_AFTER", 0.1)
        wait_for(lambda: service.model is not wrong)
        model = service.model
        with service.journal() as journal:
            assert len(journal.changes("relearn")) == 1
    assert_as_good_as_with_right_labels(model)
    shutil.rmtree(tmp_path / "snapshots")
    assert same_model(Folder(tmp_path).engine().model, model)


def test_a_refit_that_is_owed_is_done_at_the_end_of_a_command_or_after_a_crash(tmp_path):
    with open_state(tmp_path / "closed") as state:
        start(state)
        feed(state, [*SHIFTED, *CORRECTIONS])
        state.save()
        shutil.copytree(tmp_path / "closed", tmp_path / "crashed")
    assert_as_good_as_with_right_labels(model := Folder(tmp_path / "closed").model())
    with open_state(tmp_path / "crashed") as state:
        assert same_model(state.engine.model, model)


@pytest.mark.parametrize("mended", ["subtype-1", None])
def test_a_class_with_no_standing_label_leaves_no_trace(state, mended):
    feed(state, [*LEARNED[:30], replace(LEARNED[30], label="subtpye-1"), *LEARNED[31:]])
    feed(state, [LabelMessage(LEARNED[30].sample_id, mended, 1)])
    state.relearn()
    answer, engine = feed(state, LATER[:1])[0], state.engine
    shown = answer, engine.classes, engine.model.classes, engine.label_counts, summarise(engine)
    assert b"subtpye" not in msgspec.json.encode(shown)


def test_a_correction_is_taken_at_the_limit_of_classes(state):
    start(state, frozen=True)
    feed(state, [replace(each, label=f"typo {n % 100}") for n, each in enumerate(ARRIVALS[:110])])
    receipts = feed(state, [LabelMessage(each.sample_id, each.label) for each in ARRIVALS[:110]])
    assert {receipt.effect for receipt in receipts} == {"corrected"}
    assert len(state.engine.classes) == 3


def test_spellings_are_one_class_and_signs_are_two(state):
    labels = "Lum A", "lum-a", "LumA", "ER+", "ER-"
    feed(state, [replace(a, label=label) for a, label in zip(ARRIVALS, labels, strict=False)])
    assert state.engine.label_counts == {"Lum A": 3, "ER+": 1, "ER-": 1}


def test_none_is_a_class_when_it_is_among_the_classes(state):
    start(state, {"classes": ["None", "Tumour"]})
    assert feed(state, [FIRST, LabelMessage(ID, "none")])[1].effect == "recorded"
    assert state.engine.label_counts == {"None": 1}
    assert feed(state, [LabelMessage(ID, None)])[0].effect == "corrected"


def test_a_label_that_is_sent_again_after_its_withdrawal_is_told_so(state):
    label = LabelMessage(ID, "LumA")
    repeat = feed(state, [FIRST, label, LabelMessage(ID, None), label])[-1]
    assert (repeat.effect, repeat.repeat, repeat.standing) == ("superseded", True, None)
    assert "revision higher than 0" in repeat.note
    assert feed(state, [LabelMessage(ID, "LumA", 1)])[0].effect == "recorded"


def test_a_replaced_outcome_that_is_sent_again_is_told_what_stands(state):
    outcome = OutcomeMessage(ID, 12, True)
    repeat = feed(state, [FIRST, outcome, OutcomeMessage(ID, 21, True, 3), outcome])[-1]
    assert (repeat.effect, repeat.standing) == ("superseded", StandingOutcome(21, True))
    assert "revision higher than 3" in repeat.note


def test_a_label_and_an_outcome_that_waited_are_refused_by_another_sources_profile(state):
    feed(state, [LabelMessage(ID, "A", source="lab-b"), OutcomeMessage(ID, 9, 1, source="lab-b")])
    feed(state, [FIRST])
    sample = state.journal.sample(ID)
    assert (sample.label, sample.outcome, state.engine.classes) == (None, None, [])
    assert ["another source" in each.cause for each in state.journal.rejections()] == [True] * 2
    assert feed(state, [LabelMessage(ID, "A", source=FIRST.details.source)])[0].effect == "recorded"


@pytest.mark.parametrize("order", [1, -1])
def test_another_sources_label_does_not_displace_the_right_one_while_they_wait(state, order):
    labels = [LabelMessage(ID, "A", 1, FIRST.details.source), LabelMessage(ID, "B", 2, "lab-b")]
    feed(state, [*labels[::order], FIRST])
    assert state.journal.sample(ID).label == "A"


def test_a_doubtful_label_says_so_until_it_is_confirmed(state):
    sample = replace(ARRIVALS[100], label=None)
    other = next(each.label for each in ARRIVALS if each.label != ARRIVALS[100].label)
    label, journal = LabelMessage(sample.sample_id, other), state.journal
    receipt = feed(state, [*ARRIVALS[:100], sample, label])[-1]
    assert (receipt.effect, receipt.doubtful) == ("recorded", True)
    assert feed(state, [label]) == [receipt]
    assert sample.sample_id in [each.sample_id for each in journal.doubted()]
    receipt = feed(state, [LabelMessage(sample.sample_id, other, 1)])[0]
    assert (receipt.effect, receipt.doubtful) == ("confirmed", False)
    assert open_reasons(journal.sample(sample.sample_id)) == ["disputed"]


@pytest.mark.parametrize("held", ["frozen", "pinned"])
def test_a_new_level_takes_effect_on_a_model_that_is_held(state, held):
    feed(state, LEARNED[:14])
    if held == "pinned":
        state.pin(state.engine.latest.version)
    start(state, {"level": 0.5}, frozen=held == "frozen")
    called = performance(state.engine.model)[1]
    start(state, {"level": 0.999}, frozen=held == "frozen")
    state.save()
    assert performance(state.folder.model())[1] < called


def test_a_refit_that_fails_leaves_a_state_that_opens(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Engine, "relearn", lambda _: 1 / 0)
    for stream in ([*SHIFTED[:20], *CORRECTIONS[:20]], LATER[:1]):
        with open_state(tmp_path) as state:
            start(state)
            feed(state, stream)
    assert caplog.text.count("failed to refit") == 2
    assert sum(state.engine.label_counts.values()) == 21


def test_what_a_withdrawn_label_said_makes_no_difference_to_later_calls():
    def calls(label):
        with open_learner(None) as learner:
            start(learner)
            feed(learner, [*LEARNED[:45], *(replace(a, label=label) for a in LEARNED[45:55])])
            feed(learner, [LabelMessage(each.sample_id, None, 1) for each in LEARNED[45:55]])
            learner.relearn()
            return [answer.confidence for answer in feed(learner, LATER[:5])]

    assert calls("subtype-1") == pytest.approx(calls("subtype-2"), abs=0.01)
