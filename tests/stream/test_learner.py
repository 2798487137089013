from dataclasses import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.engine.summary import summarise
from oncodrift.errors import InputError
from oncodrift.stream.messages import Arrival, LabelMessage, OutcomeMessage
from oncodrift.stream.refusals import Busy, Conflict
from oncodrift.stream.state import open_learner, open_state
from tests.streams import SETTINGS, cohort, feed, messages, same_model, start

FIRST, SECOND = [m for m in messages(label_delay=1) if isinstance(m, Arrival)][:2]
ID = FIRST.sample_id


@pytest.fixture
def learner(tmp_path):
    with open_state(tmp_path / "state") as state:
        start(state)
        yield state


def effects(learner, *stream):
    return [getattr(answer, "effect", None) for answer in feed(learner, stream)]


def test_the_learner_gives_the_calls_of_the_engine_driven_by_hand(learner):
    engine, expected = Engine.start(cohort().genes, make_settings(SETTINGS)), []
    for arrival, outcome in zip(messages()[::2], messages()[1::2], strict=True):
        profile = arrival.details.profile(arrival.values)
        expected.append(record := engine.call(profile))
        engine.learn(profile, record, arrival.label)
        engine.follow_up(profile, record, outcome.time, outcome.event)
    answers = feed(learner, messages())[::2]
    assert [a.probabilities for a in answers] == [r.call.probabilities for r in expected]
    assert same_model(learner.engine.model, engine.model)


def test_repeated_messages_get_their_first_answers_and_change_nothing(learner):
    first = feed(learner, messages(label_delay=3))
    model, entries = learner.engine.model, learner.journal.last_seq()
    assert feed(learner, messages(label_delay=3)) == first
    assert (learner.engine.model, learner.journal.last_seq()) == (model, entries)


@pytest.mark.parametrize(
    "change",
    [{"values": SECOND.values}, {"details": msgspec.structs.replace(FIRST.details, source="b")}],
)
def test_a_different_profile_under_a_known_id_is_refused(learner, change):
    feed(learner, [FIRST])
    with pytest.raises(Conflict, match=ID):
        feed(learner, [replace(FIRST, **change)])
    assert not learner.lost


def test_the_same_profile_with_its_genes_in_another_order_is_a_repeat(learner):
    turned = replace(FIRST, ids=FIRST.ids[::-1], values=FIRST.values[::-1])
    assert feed(learner, [FIRST]) == feed(learner, [turned])


def test_labels_and_outcomes_wait_for_their_profile_across_a_restart(tmp_path):
    with open_state(tmp_path) as state:
        start(state)
        early = LabelMessage(ID, "LumA"), OutcomeMessage(ID, 12, True)
        assert effects(state, *early) == ["waiting", "waiting"]
    with open_state(tmp_path) as state:
        feed(state, [replace(FIRST, label="Basal")])
        totals = state.journal.totals()
        assert (totals.samples, totals.labelled, totals.waiting) == (1, 1, 0)
        assert state.engine.label_counts == {"LumA": 1}
        assert state.journal.sample(ID).outcome.effect == "joined"
        assert effects(state, *early) == ["waiting", "waiting"]


def test_a_correction_changes_the_record_and_the_metrics_but_not_the_call(learner):
    answer = feed(learner, messages())[-2]
    wrong = next(name for name in answer.probabilities if name != answer.top)
    feed(learner, [LabelMessage(answer.sample_id, answer.top, 1)])
    right = learner.journal.totals().right
    assert effects(learner, LabelMessage(answer.sample_id, wrong, 2)) == ["corrected"]
    held, engine = learner.journal.sample(answer.sample_id), learner.engine
    assert (held.label, held.profile.record.call.top) == (wrong, answer.top)
    assert learner.journal.totals().right == right - 1
    assert summarise(engine).metrics.accuracy == (right - 1) / 60
    assert learner.journal.history(answer.sample_id)[-1].entry.previous == answer.top


def test_a_retry_never_undoes_a_correction_even_with_no_revisions(learner):
    typo, fixed = LabelMessage(ID, "LumA"), LabelMessage(ID, "LumB")
    assert effects(learner, FIRST, typo, fixed, typo)[1:] == ["recorded", "corrected", "superseded"]
    feed(learner, [replace(FIRST, label="luma ")])
    assert learner.journal.sample(ID).label == "LumB"


def test_a_label_from_another_source_does_not_join_by_a_shared_id(learner):
    feed(learner, [FIRST])
    with pytest.raises(Conflict, match="another source"):
        feed(learner, [LabelMessage(ID, "LumA", source="elsewhere")])


def test_one_revision_cannot_say_two_things(learner):
    feed(learner, [FIRST, LabelMessage(ID, "LumA", 1)])
    with pytest.raises(Conflict, match="higher revision"):
        feed(learner, [LabelMessage(ID, "LumB", 1)])


def test_an_empty_label_withdraws_the_one_before(learner):
    feed(learner, [FIRST, LabelMessage(ID, "LumA"), LabelMessage(ID, "NA", 1)])
    assert learner.journal.totals().labelled == sum(learner.engine.label_counts.values()) == 0


@given(st.permutations(range(8)), st.lists(st.integers(0, 7), max_size=4))
def test_the_highest_revision_and_the_longest_follow_up_win_in_any_order(order, retries):
    told = [FIRST, *(LabelMessage(ID, name, n) for n, name in enumerate("ABAC"))]
    told += [OutcomeMessage(ID, 6, False), OutcomeMessage(ID, 18, False), OutcomeMessage(ID, 20, 1)]
    with open_learner(None) as learner:
        start(learner)
        feed(learner, [told[place] for place in order + retries])
        held, engine = learner.journal.sample(ID), learner.engine
    assert (held.label, held.outcome.time, held.outcome.event) == ("C", 20, True)
    assert {name: n for name, n in engine.label_counts.items() if n} == {"C": 1}


def test_with_a_class_list_a_typo_makes_no_subtype(learner):
    feed(learner, [LabelMessage(SECOND.sample_id, "Lum C")])
    start(learner, {"classes": ["LumA", "LumB"]})
    for typo in (LabelMessage(ID, "LumAA"), replace(FIRST, label="LumAA")):
        with pytest.raises(InputError, match="LumA, LumB"):
            feed(learner, [typo])
    feed(learner, [replace(FIRST, label="luma"), SECOND])
    assert learner.engine.classes == ["LumA"]
    assert [r.sample_id for r in learner.journal.rejections()] == [SECOND.sample_id]


def test_waiting_labels_have_a_limit_that_a_profile_makes_room_under(learner):
    learner.max_waiting = 1
    feed(learner, [LabelMessage(ID, "A"), OutcomeMessage(ID, 1, False)])
    with pytest.raises(Busy, match="limit of 1"):
        feed(learner, [LabelMessage("other", "A")])
    assert effects(learner, FIRST, LabelMessage("other", "A"))[1] == "waiting"


def test_a_refused_first_profile_does_not_fix_the_genes(learner):
    with pytest.raises(InputError, match="at least two"):
        feed(learner, [replace(FIRST, ids=("ESR1",), values=FIRST.values[:1])])
    feed(learner, [FIRST])
    assert learner.engine.model.genes == cohort().genes


def test_a_frozen_state_scores_labels_and_keeps_its_model(learner):
    feed(learner, messages()[:80])
    start(learner, frozen=True)
    model = learner.engine.model
    feed(learner, messages()[80:])
    assert learner.engine.model is model
    assert summarise(learner.engine).metrics.labels == 60
