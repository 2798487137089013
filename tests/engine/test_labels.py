"""Labels as labs give them: wrong, few, skewed and corrected. The streams are synthetic."""

import numpy as np
import pytest
from msgspec.structs import replace

from oncodrift.engine.summary import summarise
from oncodrift.profiles.profile import Profile
from tests.engine.driving import alarms, called, feed, right, start, stream

GENES, VALUES, LABELS = stream(500, 300, 4)
HARD = stream(700, 40, 4)


def rotated(label):
    return f"subtype-{int(label[-1]) % 4 + 1}"


def test_a_tenth_of_wrong_labels_does_not_silence_the_model():
    rng = np.random.default_rng(0)
    noisy = np.where(rng.random(500) < 0.1, rng.permutation(LABELS), LABELS)
    clean, records = (feed(start(GENES), VALUES, labels)[125:] for labels in (LABELS, noisy))
    assert called(records).mean() > 0.75 * called(clean).mean()
    assert right(records, LABELS[125:])[called(records)].mean() > 0.95


def test_a_swapped_label_is_scored_but_doubted_until_it_is_confirmed():
    feed(engine := start(GENES), VALUES[:150], LABELS[:150])
    record = engine.call(profile := Profile(VALUES[150], "lab"))
    engine.learn(profile, record, swapped := rotated(LABELS[150]))
    doubt = engine.doubtful_labels()[0]
    assert (doubt.position, doubt.label, doubt.top) == (151, swapped, LABELS[150])
    assert engine.is_doubtful(record)
    assert summarise(engine).metrics.labels == 151
    engine.relearn()
    before = engine.model.classify(profile).probabilities[swapped]
    engine.confirm(profile, record)
    engine.relearn()
    assert not engine.is_doubtful(record)
    assert engine.model.classify(profile).probabilities[swapped] > 2 * before


def test_the_first_labels_of_a_new_class_are_not_doubted():
    rare = LABELS == "subtype-4"
    feed(engine := start(GENES), VALUES[~rare][:150], LABELS[~rare][:150])
    records = feed(engine, VALUES[rare][:5], LABELS[rare][:5])
    assert not any(map(engine.is_doubtful, records))


def test_a_references_wrong_labels_are_listed_from_held_out_calls():
    labels, swapped = LABELS[:200].copy(), [3, 50, 120, 199]
    labels[swapped] = [rotated(label) for label in labels[swapped]]
    (engine := start(GENES)).begin_reference()
    feed(engine, VALUES[:200], labels)
    engine.end_reference()
    listed = [doubt.position - 1 for doubt in engine.doubtful_labels()]
    assert sorted(listed[:4]) == swapped
    assert len(listed) <= 7


def test_a_few_wrong_labels_raise_no_feature_drift():
    genes, values, labels = stream(250, 300, 4)
    values += 3 * (values - values.mean(axis=0)) * (values.std(axis=0) > 0.9)
    wrong = 200 + np.flatnonzero(labels[200:] == "subtype-1")[:5]
    labels[wrong] = "subtype-4"
    feed(engine := start(genes), values, labels)
    assert "feature_drift" not in [event.kind for event in alarms(engine)]


def test_two_subtypes_that_trade_names_are_followed_although_each_label_is_doubted():
    traded = {"subtype-1": "subtype-2", "subtype-2": "subtype-1"}
    labels = np.array([*LABELS[:250], *(traded.get(label, label) for label in LABELS[250:])])
    records = feed(engine := start(GENES), VALUES, labels)
    assert alarms(engine)[0].position < 290
    assert right(records[350:], labels[350:]).mean() > 0.9


def test_a_subtype_that_a_lab_has_not_sent_is_called_as_from_any_other_lab():
    genes, values, labels = HARD
    feed(engine := start(genes), values[:300], labels[:300], "reference")
    later, unsent = np.arange(700) >= 300, labels == "subtype-2"
    feed(engine, values[later & ~unsent][:90], labels[later & ~unsent][:90], "lab")
    recall = [
        np.mean(
            [
                engine.model.classify(Profile(v, lab)).top == "subtype-2"
                for v in values[later & unsent]
            ]
        )
        for lab in ("lab", "reference")
    ]
    assert recall[0] >= recall[1] - 0.05 > 0.5


def test_a_lab_can_say_that_its_scheme_lacks_a_class():
    feed(engine := start(GENES), VALUES[:100], LABELS[:100])
    engine.configure(replace(engine.settings, absent={"other": ("Subtype 2",)}))
    values = VALUES[100:][LABELS[100:] == "subtype-2"][0]
    assert engine.model.classify(Profile(values, "lab")).top == "subtype-2"
    assert engine.model.classify(Profile(values, "other")).probabilities["subtype-2"] < 0.01


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_no_call_has_more_than_twice_the_error_that_the_level_allows(level):
    genes, values, labels = HARD
    records = feed(start(genes, level=level), values, labels)
    made = [record.call for record in records if record.call.status == "called"]
    assert min(call.confidence for call in made) >= 2 * level - 1 - 1e-9
    assert right(records, labels)[called(records)].mean() >= level - 0.01
    assert np.mean([call.audit for call in made]) == pytest.approx(0.05, abs=0.035)
    assert not any(record.call.audit for record in records if record.call.status != "called")


def test_accuracy_is_estimated_for_all_samples_when_only_the_uncalled_get_labels():
    genes, values, labels = HARD
    engine, records = start(genes), []
    for own, label in zip(values, labels, strict=True):
        records.append(record := engine.call(profile := Profile(own)))
        if record.call.status != "called":
            engine.learn(profile, record, str(label))
    summary, truth = summarise(engine), right(records, labels).mean()
    assert summary.metrics.accuracy < truth - 0.1
    assert summary.overall.value == pytest.approx(truth, abs=0.05)
    assert summary.overall.low < truth < summary.overall.high


def test_the_samples_ranked_highest_for_a_label_are_those_called_wrongly():
    genes, values, labels = HARD
    feed(engine := start(genes), values[:200], labels[:200])
    records = feed(engine, values[200:])
    hits = right(records, labels[200:])[np.argsort([-record.value for record in records])]
    assert (~hits[: len(hits) // 3]).sum() > 0.6 * (~hits).sum()


def test_corrected_labels_give_the_calls_that_the_right_ones_would_have():
    feed(clean := start(GENES), VALUES[:100], LABELS[:100])
    shifted = [*LABELS[1:100], "typo"]
    records = feed(engine := start(GENES), VALUES[:100], shifted)
    for own, record, old, new in zip(VALUES, records, shifted, LABELS, strict=False):
        engine.relabel(Profile(own, "lab"), record, str(old), str(new), relearn=False)
    assert engine.outdated
    engine.relearn()
    ours, theirs = (feed(each, VALUES[100:]) for each in (engine, clean))
    assert right(ours, LABELS[100:]).mean() >= right(theirs, LABELS[100:]).mean() - 0.02
    assert called(ours).mean() >= 0.8 * called(theirs).mean()
    assert sorted(engine.model.classes) == sorted(clean.model.classes)


def test_a_new_level_reaches_a_frozen_and_a_pinned_model():
    feed(engine := start(GENES), VALUES[:60], LABELS[:60])
    engine.pin(engine.latest)
    engine.frozen = True
    engine.configure(replace(engine.settings, level=0.99))
    assert min(engine.model.threshold, engine.latest.threshold) >= 0.98
