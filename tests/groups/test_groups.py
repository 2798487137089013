import numpy as np
import pytest

from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.engine.summary import summarise
from oncodrift.groups import members, watch
from oncodrift.profiles.profile import Profile
from oncodrift.store.packing import from_bytes, to_bytes
from tests.engine import driving
from tests.groups.subtypes import (
    GENES,
    SCATTERED,
    kinds,
    markers,
    other_protocol,
    send,
    trained,
    values_of,
)


def calls_of(sent, subtypes, wanted):
    return [r.call for (_, r), subtype in zip(sent, subtypes, strict=True) if subtype in wanted]


def test_a_subtype_never_learned_makes_a_group_with_its_markers():
    engine = trained()
    sent = send(engine, values_of(SCATTERED))
    [event], [group] = engine.take_events(), engine.groups()
    new = [r.position for (_, r), subtype in zip(sent, SCATTERED, strict=True) if subtype == "N"]
    assert (event.kind, event.evidence["positions"]) == ("new_group", new[:6])
    assert (group.positions, group.may_be_batch) == (new, False)
    assert set(group.up) <= set(GENES[markers("N")])
    later = calls_of(sent, SCATTERED, "N")[6:]
    assert {(call.group, call.status) for call in later} == {(1, "unclassified")}
    assert {call.group for call in calls_of(sent, SCATTERED, "ABC")} == {None}
    assert engine.model.classify(Profile(values_of("N", 5)[0], "lab")).group == 1


def test_two_new_subtypes_that_come_together_end_as_two_groups():
    engine, subtypes = trained(), "NAOBC" * 16
    first = engine.position + 1
    send(engine, values_of(subtypes))
    members = ["".join(subtypes[at - first] for at in g.positions) for g in engine.groups()]
    assert members == ["N" * 16, "O" * 16]
    assert kinds(engine) == ["new_group"] * 2


def test_labelled_samples_beside_a_group_show_that_it_is_no_batch():
    engine = trained()
    for values, subtype in zip(values_of(SCATTERED), SCATTERED, strict=True):
        send(engine, [values], subtype.strip("N"))
    [event] = [event for event in engine.take_events() if event.kind == "new_group"]
    assert not event.evidence["may_be_batch"]


def test_what_divides_every_class_makes_no_group_inside_a_catch_all():
    engine, subtypes = Engine.start(GENES, make_settings({})), "ABC" * 30
    values = values_of(subtypes)
    values[np.arange(len(values)) % 5 < 2, markers("P")] += 2.5
    send(engine, values, ["B-other" if subtype == "C" else subtype for subtype in subtypes])
    assert "new_group" not in kinds(engine)


def test_chance_likeness_on_a_small_panel_makes_no_group():
    genes, values, labels = driving.stream(700, 40, 4)
    driving.feed(engine := driving.start(genes), values[:200], labels[:200])
    driving.feed(engine, values[200:])
    assert "new_group" not in kinds(engine)


def test_known_subtypes_make_no_group():
    engine = trained()
    send(engine, values_of("ABC" * 60, 1))
    assert kinds(engine) == []


@pytest.mark.parametrize("source", ["lab", "another lab"])
def test_a_run_of_a_new_subtype_is_not_corrected_away(source):
    engine = trained()
    run = send(engine, values_of("N" * 30), source=source)
    assert kinds(engine) == ["new_group"]
    assert engine.groups()[0].may_be_batch
    assert all("changed protocol" in r.call.reason or r.cause == "unlike" for _, r in run[6:])
    usual = send(engine, values_of("ABC" * 4, 1), source=source)
    assert "".join(record.call.top for _, record in usual) == "ABC" * 4
    assert not engine.groups()[0].may_be_batch
    assert kinds(engine) == []


@pytest.mark.parametrize("first", ["", "A" * 10])
def test_a_change_of_protocol_is_a_shift_even_if_it_begins_with_one_subtype(first):
    engine = trained()
    sent = send(engine, other_protocol(values_of(first + "ABC" * 12)))
    assert kinds(engine) == ["new_group"] * bool(first) + ["source_shift"]
    assert engine.groups() == []
    assert np.mean([record.call.status == "called" for _, record in sent[-12:]]) > 0.8


def test_labels_tell_a_change_of_protocol_from_a_new_subtype():
    engine = trained()
    sent = send(engine, other_protocol(values_of("A" * 14)))
    assert kinds(engine) == ["new_group"]
    for profile, record in sent[:3]:
        engine.learn(profile, record, "A")
    send(engine, other_protocol(values_of("A" * 8)))
    assert (kinds(engine), engine.groups()) == (["source_shift"], [])


def test_a_new_lab_that_sends_one_known_subtype_makes_no_group():
    engine = trained()
    send(engine, other_protocol(values_of("A" * 20)), source="another lab")
    assert kinds(engine) == []


def test_repeats_of_a_patient_or_a_profile_make_no_group():
    engine = trained()
    send(engine, values_of("NA" * 12), patients=["one", None, "two", None] * 6)
    assert kinds(engine) == []
    engine = trained()
    send(engine, np.tile(values_of("NABC"), (10, 1)))
    assert "new_group" not in kinds(engine)


def test_a_named_group_is_a_class_and_its_labels_raise_no_alarm():
    engine, subtypes = trained(), "ABNC" * 20
    send(engine, values_of("ABC" * 20, 2), "ABC" * 20)
    sent = send(engine, values_of(subtypes))
    engine.take_events()
    engine.close_group(engine.groups()[0].positions, "N")
    for (profile, record), subtype in zip(sent, subtypes, strict=True):
        if subtype == "N":
            engine.learn(profile, record, "N")
    assert (kinds(engine), engine.groups()) == (["new_class"], [])
    later = [record.call for _, record in send(engine, values_of("N" * 5, 3))]
    assert {(call.top, call.group) for call in later} == {("N", None)}


def test_a_group_closes_when_ordinary_labels_explain_it():
    engine = trained()
    send(engine, values_of(SCATTERED))
    send(engine, values_of("NA" * 8, 1), "NA" * 8)
    assert engine.groups() == []


def test_a_dismissed_group_is_not_raised_again():
    engine = trained()
    send(engine, values_of(SCATTERED))
    engine.take_events()
    engine.close_group(engine.groups()[0].positions)
    later = send(engine, values_of(SCATTERED, 1))
    assert (kinds(engine), engine.groups()) == ([], [])
    assert {record.call.group for _, record in later} == {None}


@pytest.mark.parametrize(("name", "groups"), [("B-other", 2), ("D", 0)])
def test_groups_are_sought_inside_a_catch_all_class(name, groups):
    engine, subtypes = Engine.start(GENES, make_settings({})), "ABNOP" * 14
    send(engine, values_of(subtypes), [name if s in "NOP" else s for s in subtypes])
    found = [{subtypes[at - 1] for at in group.positions} for group in engine.groups()]
    assert [len(members) for members in found] == [1] * groups
    assert all(group.inside == name for group in engine.groups())
    for [subtype] in found:
        call = engine.model.classify(Profile(values_of(subtype, 9)[0], "lab"))
        assert (call.top, bool(call.group)) == (name, True)


def test_a_snapshot_goes_on_as_the_engine_does():
    engine, values = trained(), values_of(SCATTERED)
    send(engine, values[:18])
    twin = from_bytes(to_bytes(engine), Engine)
    assert [r for _, r in send(engine, values[18:])] == [r for _, r in send(twin, values[18:])]
    assert engine.groups() == twin.groups() != []


def test_a_group_outlasts_new_genes():
    engine = trained()
    send(engine, values_of(SCATTERED))
    engine.widen(["LATE"])
    [(_, record)] = send(engine, np.pad(values_of("N", 4), ((0, 0), (0, 1)), constant_values=7))
    assert record.call.group == 1


def test_what_is_kept_is_bounded():
    engine = trained()
    send(engine, values_of("NA" * 150))
    kept = len(list(engine.learning.groups.profiles()))
    assert len(engine.groups()[0].positions) == 150
    assert kept <= members.KEPT_PROFILES + watch.KEPT_USUAL + watch.KEPT_MISFITS < 300


def test_the_estimate_of_accuracy_counts_a_groups_members_as_missed():
    engine = trained()
    sent = send(engine, values_of(SCATTERED * 4))
    truth = np.mean([r.call.top == s for (_, r), s in zip(sent, SCATTERED * 4, strict=True)])
    assert summarise(engine).overall.value == pytest.approx(truth, abs=0.05)
    for (profile, record), subtype in zip(sent, SCATTERED * 4, strict=True):
        engine.learn(profile, record, subtype)
    assert summarise(engine).overall.value == pytest.approx(truth)
