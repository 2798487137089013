"""The review list, and what decisions do to it."""

import shutil
from dataclasses import replace

import msgspec
import pytest

from oncodrift.errors import InputError
from oncodrift.store.backups import restore_backup, write_backup
from oncodrift.store.browsing import Filter, browse, in_review_order, list_sizes
from oncodrift.store.entries import Reference
from oncodrift.store.folder import Folder
from oncodrift.store.reasons import REASONS, open_reasons
from oncodrift.stream.messages import LabelMessage, ReviewMessage
from oncodrift.stream.refusals import Conflict, Unknown
from oncodrift.stream.state import open_state
from tests.streams import feed, messages, same_model, start

ARRIVALS = messages(samples=200)[::2]
TRUTH = {each.sample_id: each.label for each in ARRIVALS}
TRAINED = 80


def with_details(arrival, **details):
    return replace(arrival, details=msgspec.structs.replace(arrival.details, **details))


def other_than(label):
    return next(each for each in TRUTH.values() if each != label)


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """A trained state, and samples with no label in three runs. The last ten lack most genes."""
    folder = tmp_path_factory.mktemp("reviews")
    later = [
        with_details(replace(each, label=None), run=f"r{place % 3}")
        for place, each in enumerate(ARRIVALS[TRAINED:190])
    ]
    later[-10:] = [replace(a, ids=a.ids[:2], values=a.values[:2]) for a in later[-10:]]
    with open_state(folder / "state") as state:
        start(state)
        with state.transaction():
            state.enter(Reference(begins=True))
            feed(state, ARRIVALS[:TRAINED])
            state.enter(Reference(begins=False))
        feed(state, later)
    return folder / "state"


@pytest.fixture
def state(backup, tmp_path):
    with open_state(shutil.copytree(backup, tmp_path / "state")) as state:
        yield state


def listed(state, listing="review", **only):
    found = browse(state.journal, listing, Filter(**only), limit=1000)
    return {each.stored.sample_id: open_reasons(each.stored) for each in found}


def surest(state):
    """A sample that nothing speaks against."""
    unlisted = (name for name, reasons in listed(state, "unlabelled").items() if not reasons)
    return [*unlisted][-1]


def decide(state, sample_id, action, **fields):
    return feed(state, [ReviewMessage(sample_id, action, "Reviewer-Q", **fields)])[0]


def doubted(state):
    sample_id = surest(state)
    assert feed(state, [LabelMessage(sample_id, other_than(TRUTH[sample_id]))])[0].doubtful
    return sample_id


def test_the_list_has_all_that_is_not_called_or_audited_and_the_most_pressing_first(state):
    wrong, journal = doubted(state), state.journal
    calls = {s.sample_id: s.profile.record.call for s in journal.samples(limit=110)}
    audits = {name for name, call in calls.items() if call.audit}
    uncalled = {name for name, call in calls.items() if call.status != "called"}
    found = listed(state)
    assert set(found) == {sample.sample_id for sample in journal.doubted()} | audits | uncalled
    assert (set(listed(state, "audit")), set(listed(state, "not_called"))) == (audits, uncalled)
    assert (len(audits) > 0, len(uncalled) >= 10) == (True, True)
    assert next(iter(found.items())) == (wrong, ["doubtful", "disputed"])
    ranks = [REASONS.index(reasons[0]) for reasons in found.values()]
    assert ranks == sorted(ranks)
    values = [journal.sample(name).profile.record.value for name in listed(state, "audit")]
    assert values == sorted(values, reverse=True)
    assert [s.sample_id for s in in_review_order(journal.samples(limit=1000))] == [*found]


@pytest.mark.parametrize("only", [{}, {"run": "r1"}, {"source": "nobody"}])
def test_the_counts_are_those_of_the_filtered_lists(state, only):
    decide(state, doubted(state), "dismiss")
    sizes = list_sizes(state.journal, Filter(**only))
    assert sizes == {name: len(listed(state, name, **only)) for name in sizes}
    assert sizes["all"] == {"": 190, "run": 37, "source": 0}["".join(only)]


def test_a_label_answers_a_sample_that_was_not_called_unless_it_came_first(state):
    early, along, late = (replace(a, ids=a.ids[:2], values=a.values[:2]) for a in ARRIVALS[190:193])
    labels = [LabelMessage(each.sample_id, each.label) for each in (early, late)]
    bare = [replace(each, label=None) for each in (early, late)]
    feed(state, [labels[0], along, *bare, labels[1]])
    found = listed(state, "not_called")
    assert [each.sample_id in found for each in (early, along, late)] == [True, True, False]


def test_a_class_that_training_lacked_is_listed_until_the_label_is_corrected(state):
    sample_id = surest(state)
    feed(state, [LabelMessage(sample_id, "subtipe-1")])
    assert [*listed(state, "new_class")] == [sample_id]
    feed(state, [LabelMessage(sample_id, TRUTH[sample_id], 1)])
    assert sample_id not in listed(state)


def test_confirming_a_call_makes_it_the_label_and_dismissing_gives_none(state):
    audit, failed = next(iter(listed(state, "audit"))), [*listed(state, "not_called")][-1]
    top = state.journal.sample(audit).profile.record.call.top
    assert (decide(state, audit, "confirm").label, decide(state, failed, "dismiss").label) == (
        top,
        None,
    )
    assert not {audit, failed} & set(listed(state))
    assert set(listed(state, "reviewed")) == {audit, failed}
    assert sum(state.engine.label_counts.values()) == TRAINED + 1


@pytest.mark.parametrize("action", ["confirm", "dismiss"])
def test_a_doubtful_label_gets_its_full_weight_only_when_it_is_confirmed(state, action):
    sample_id = doubted(state)
    assert decide(state, sample_id, action).reasons == []
    state.relearn()
    sample = state.journal.sample(sample_id)
    assert state.engine.is_doubtful(sample.profile.record) == sample.doubtful
    assert (sample.doubtful, sample_id in listed(state)) == (action == "dismiss", False)


def test_a_reviewers_label_is_not_doubted(state):
    sample_id = surest(state)
    assert decide(state, sample_id, "relabel", label=other_than(TRUTH[sample_id])).reasons == []
    assert not state.engine.is_doubtful(state.journal.sample(sample_id).profile.record)


def test_a_later_label_opens_a_reviewed_sample_again_and_a_retry_does_not_undo_it(state):
    sample_id = surest(state)
    right, wrong = TRUTH[sample_id], other_than(TRUTH[sample_id])
    decide(state, sample_id, "relabel", label=right)
    feed(state, [LabelMessage(sample_id, wrong, 5)])
    again = decide(state, sample_id, "relabel", label=right)
    assert (again.repeat, again.label, "disputed" in again.reasons) == (True, wrong, True)
    assert decide(state, sample_id, "relabel", label=right, request_id="2").label == right


def test_a_review_settles_only_the_reasons_that_were_seen(state):
    sample_id = doubted(state)
    assert decide(state, sample_id, "dismiss", reasons=("disputed",)).reasons == ["doubtful"]
    assert decide(state, sample_id, "dismiss", reasons=("doubtful",)).reasons == []


def test_a_decision_that_cannot_stand_is_refused_and_changes_nothing(state):
    sample_id, entries = doubted(state), state.journal.last_seq()
    for error, words, name, action, fields in (
        (Unknown, "no profile", "nobody", "dismiss", {}),
        (InputError, "give the field label", sample_id, "relabel", {}),
        (Conflict, "use the action relabel", sample_id, "confirm", {"label": TRUTH[sample_id]}),
        (Conflict, "meanwhile", sample_id, "confirm", {"seen": None}),
        (Conflict, "meanwhile", sample_id, "relabel", {"seen": None, "label": "other"}),
    ):
        with pytest.raises(error, match=words):
            decide(state, name, action, **fields)
    assert state.journal.last_seq() == entries


def test_what_is_done_stays_done_through_a_rebuild_and_is_erased_with_its_sample(backup, tmp_path):
    with open_state(shutil.copytree(backup, tmp_path / "state")) as state:
        kept = doubted(state)
        decide(state, kept, "confirm", note="kept-note")
        decide(state, erased := next(iter(listed(state))), "dismiss", note="erased-note")
        state.relearn()
        before, model = listed(state), state.engine.model
    write_backup(Folder(tmp_path / "state"), tmp_path / "backup.zip")
    restore_backup(tmp_path / "backup.zip", Folder(copy := tmp_path / "copy"))
    shutil.rmtree(copy / "snapshots", ignore_errors=True)
    with open_state(copy) as state:
        assert (listed(state), same_model(state.engine.model, model)) == (before, True)
        state.forget(erased)
        assert (listed(state), [*listed(state, "reviewed")]) == (before, [kept])
    stored = b"".join(file.read_bytes() for file in copy.rglob("*") if file.is_file())
    assert (b"kept-note" in stored, b"erased-note" in stored) == (True, False)
