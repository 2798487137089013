import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import balanced_accuracy_score

from oncodrift.engine import fddes, presets
from oncodrift.engine.fddes import Engine
from oncodrift.engine.summary import summarise
from oncodrift.errors import InputError
from oncodrift.profiles.profile import Profile
from oncodrift.store.packing import from_bytes, to_bytes
from tests.engine.driving import feed, right, start, stream

GENES, VALUES, LABELS = stream(160)
PANEL = GENES[:20]
DESIGNS = {
    "default": {},
    "paper": {"preset": "paper", "window": 40, "panel": PANEL},
    "trees alone": {"kb": "none"},
    "centroid": {"kb": "centroid"},
}
every_design = pytest.mark.parametrize("settings", DESIGNS.values(), ids=DESIGNS)


@every_design
def test_the_first_calls_do_not_depend_on_later_samples(settings):
    whole = feed(start(GENES, **settings), VALUES, LABELS)
    assert feed(start(GENES, **settings), VALUES[:90].copy(), LABELS[:90]) == whole[:90]
    assert right(whole[100:], LABELS[100:]).mean() > 0.8


@every_design
def test_a_stored_engine_goes_on_exactly_as_it_would_have(settings):
    engine = start(GENES, **settings)
    feed(engine, VALUES[:90], LABELS[:90])
    restored = from_bytes(to_bytes(engine), Engine)
    assert feed(restored, VALUES[90:], LABELS[90:]) == feed(engine, VALUES[90:], LABELS[90:])
    assert summarise(restored) == summarise(engine)


@every_design
def test_classifying_changes_nothing(settings):
    engine = start(GENES, **settings)
    feed(engine, VALUES[:90], LABELS[:90])
    before, profile = to_bytes(engine), Profile(VALUES[100], "lab")
    call = engine.model.classify(profile)
    assert engine.model.drivers(profile)
    assert to_bytes(engine) == before
    assert engine.call(profile).call == call


def test_a_seed_repeats_and_another_seed_draws_other_projections():
    genes, values, labels = stream(14, 1300)
    first, again, other = (feed(start(genes, seed=seed), values, labels) for seed in (1, 1, 2))
    assert first == again
    assert first != other


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_shuffled_labels_score_at_chance_and_are_hardly_ever_called(preset):
    genes, values, labels = stream(600)
    engine = start(genes, preset=preset, window=50)
    feed(engine, values, np.random.default_rng(0).permutation(labels))
    metrics = summarise(engine).metrics
    assert metrics.balanced_accuracy == pytest.approx(1 / 3, abs=0.07)
    assert metrics.called_share < 0.1


def test_the_first_sample_is_untrained_and_counts_as_wrong():
    engine = start(GENES)
    [record] = feed(engine, VALUES[:1], LABELS[:1])
    assert (record.call.status, record.call.top, record.call.probabilities) == (
        "untrained",
        None,
        {},
    )
    assert summarise(engine).metrics.confusion == [[0, 1]]


def test_a_late_label_scores_the_call_that_was_made():
    engine, delay = start(GENES), 60
    profiles, records = [Profile(values, "lab") for values in VALUES], []
    for place, profile in enumerate(profiles):
        records.append(engine.call(profile))
        if (due := place - delay) >= 0:
            engine.learn(profiles[due], records[due], str(LABELS[due]))
    assert {record.call.status for record in records[: delay + 1]} == {"untrained"}
    assert summarise(engine).metrics.accuracy == right(records[:-delay], LABELS[:-delay]).mean()


def test_the_summary_agrees_with_scikit_learn_and_has_the_baselines():
    engine = start(GENES)
    records = feed(engine, VALUES, LABELS)
    summary, tops = summarise(engine), [record.call.top for record in records]
    wrong_at_first = [next(name for name in LABELS if name != LABELS[0]), *tops[1:]]
    expected = balanced_accuracy_score(LABELS, wrong_at_first)
    assert summary.metrics.balanced_accuracy == pytest.approx(expected)
    assert summary.curve[-1].cumulative["engine"] == pytest.approx(expected)
    repeats = np.sum(LABELS[1:] == LABELS[:-1]) / len(LABELS)
    assert summary.baselines["previous_label"]["accuracy"] == pytest.approx(repeats)
    assert set(summary.baselines) == {"previous_label", "majority_class", "knowledge_base"}


def test_a_corrected_label_mends_the_metrics_and_the_next_refit():
    engine = start(GENES)
    feed(engine, VALUES[:60], LABELS[:60])
    profile = Profile(VALUES[60], "lab")
    engine.learn(profile, record := engine.call(profile), "typo")
    assert len(engine.model.classes) == 4
    engine.relabel(profile, record, "typo", str(LABELS[60]))
    later = feed(engine, VALUES[61:100], LABELS[61:100])
    assert "typo" not in later[0].call.probabilities
    assert "typo" not in summarise(engine).metrics.classes
    assert summarise(engine).metrics.labels == 100


def test_spellings_of_a_label_are_one_class_and_na_is_none():
    engine = start(GENES)
    feed(engine, VALUES[:5], ["LumA", "luma ", "LUMA", "NA", ""])
    summary = summarise(engine)
    assert (summary.classes, summary.metrics.labels) == (["LumA"], 3)


def test_a_label_outside_the_class_list_is_refused():
    with pytest.raises(InputError, match="'LumX' is not one of the classes: LumA, LumB"):
        start(GENES, classes=["LumA", "LumB"]).check_label("LumX")


def test_classes_and_sources_have_limits(monkeypatch):
    monkeypatch.setattr(fddes, "MAX_CLASSES", 2)
    monkeypatch.setattr(fddes, "MAX_SOURCES", 1)
    engine = start(GENES)
    feed(engine, VALUES[:2], ["a", "b"])
    with pytest.raises(InputError, match="limit of 2 classes"):
        engine.check_label("c")
    with pytest.raises(InputError, match="limit of 1 sources"):
        engine.check_source("another")
    assert summarise(engine).samples == 2


def test_a_panel_with_none_of_the_genes_is_refused():
    with pytest.raises(InputError, match=r"no gene of the panel \(ESR1\)"):
        start(GENES, panel=["ESR1"])


def test_a_member_starts_only_on_genes_that_are_new():
    engine = start(GENES, preset="paper", window=40, panel=PANEL)
    feed(engine, np.tile(VALUES[:40], (3, 1)), np.tile(LABELS[:40], 3))
    [event] = [event for event in engine.take_events() if event.kind == "new_genes"]
    assert event.position == 40
    assert set(event.evidence["genes"]) == set(event.evidence["selected"]) - set(PANEL)
    summary = summarise(engine)
    [member] = summary.members
    assert (member.genes, member.samples, member.weight) == (event.evidence["selected"], 120, 0.5)
    recurring = {entry.gene: entry.sources for entry in summary.panel if entry.windows}
    assert recurring == {gene: {"lab": 3} for gene in member.genes}


def test_a_members_accuracy_is_noted_before_a_change_of_source():
    engine = start(GENES)
    feed(engine, VALUES[:70], LABELS[:70])
    before = summarise(engine).members[0].accuracy
    feed(engine, VALUES[70:90], LABELS[70:90], "second")
    assert summarise(engine).members[0].accuracy_before_source == {"second": before}


def test_a_reference_cohort_is_learned_but_not_scored():
    engine = start(GENES)
    engine.begin_reference()
    feed(engine, VALUES[:100], LABELS[:100])
    engine.end_reference()
    assert sum(engine.model.sizes) == 100
    assert right(feed(engine, VALUES[100:], LABELS[100:]), LABELS[100:]).mean() > 0.9
    assert summarise(engine).metrics.labels == 60


def test_a_frozen_engine_scores_labels_and_keeps_its_model():
    engine = start(GENES)
    feed(engine, VALUES[:60], LABELS[:60])
    engine.frozen, model = True, engine.model
    feed(engine, VALUES[60:], LABELS[60:], "second")
    assert engine.model is model
    assert summarise(engine).metrics.labels == len(LABELS)


def test_a_drop_while_frozen_outdates_all_that_was_learned():
    genes, values, labels = stream(400, drift_at=200)
    feed(engine := start(genes), values[:200], labels[:200])
    engine.frozen = True
    feed(engine, values[200:], labels[200:])
    drop = next(event for event in engine.take_events() if event.kind == "accuracy_drop")
    assert "genes" not in drop.evidence  # The memory holds nothing from after the drop.
    assert engine.learning.memory.before_drift == engine.learning.memory.labels == 200


def test_a_higher_level_calls_fewer_samples():
    genes, values, labels = stream(400, 24)
    shares = []
    for level in (0.8, 0.97):
        feed(engine := start(genes, level=level), values, labels)
        metrics = summarise(engine).metrics
        assert metrics.called_accuracy >= level - 0.01
        shares.append(metrics.called_share)
    assert shares[0] > shares[1] + 0.15
    engine.configure(replace(engine.settings, level=0.9))
    assert engine.model.level == 0.9


def test_the_state_levels_off_and_an_old_subtype_is_not_forgotten(monkeypatch):
    short_lived = dataclasses.replace(
        presets.PRESETS["default"], retention=presets.Retention(2, 150)
    )
    monkeypatch.setitem(presets.PRESETS, "default", short_lived)
    genes, values, labels = stream(2000, 120)
    gone = labels == "subtype-3"
    kept = ~gone | (np.arange(len(labels)) < 100)
    engine, sizes = start(genes, memory=100, window=20), []
    for part in np.array_split(np.flatnonzero(kept), 4):
        feed(engine, values[part], labels[part])
        engine.take_events()
        sizes.append(len(to_bytes(engine.learning)))
    assert sizes[3] < 1.15 * sizes[2]
    assert len(engine.learning.memory.rows) == 100
    assert len(engine.learning.pool.members) <= 5
    assert right(feed(engine, values[gone][-40:]), labels[gone][-40:]).mean() > 0.8
