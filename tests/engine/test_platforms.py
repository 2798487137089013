"""Other platforms, more genes, and models that travel. The streams are synthetic."""

import numpy as np
import pytest

from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.errors import InputError
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.synthetic import simulate
from tests.engine.driving import alarms, called, feed, other_platform, right, start, stream

GENES, VALUES, LABELS = stream(420, 600)
MARKERS = simulate(420, 600, 3).markers.ravel()
NEW, TRUTH = VALUES[200:], LABELS[200:]


def learned():
    feed(engine := start(GENES), VALUES[:200], LABELS[:200])
    return engine


@pytest.fixture(scope="module")
def model():
    return learned().model


def only(values, genes):
    return np.where(np.isin(np.arange(values.shape[1]), genes), values, np.float32(np.nan))


def alone(model, values):
    calls = [model.classify(Profile(own, "new")) for own in values]
    made = np.array([call.status == "called" for call in calls])
    return calls, made, np.array([call.top for call in calls]) == TRUTH[: len(calls)]


def test_a_panel_of_fifty_telling_genes_is_called(model):
    calls, made, hits = alone(model, only(NEW, MARKERS[:50]))
    assert calls[0].coverage == pytest.approx(50 / 600)
    assert made.mean() > 0.6
    assert hits[made].mean() > 0.95


def test_fifty_genes_that_tell_nothing_are_not_called_and_the_reason_counts_them(model):
    calls, made, _ = alone(model, only(NEW, np.setdiff1d(np.arange(600), MARKERS)[:50]))
    assert not made.any()
    assert any("its 50 genes" in call.reason for call in calls)


def test_a_stream_from_another_platform_gets_no_fewer_calls_than_its_samples_alone(model):
    moved = other_platform(NEW, 0.8)
    _, made, hits = alone(model, moved)
    records = feed(learned(), moved, source="new")
    assert hits[made].mean() > 0.9
    assert called(records).mean() >= made.mean() > 0.3
    assert right(records, TRUTH)[called(records)].mean() > 0.9


def test_another_tissue_is_not_called_however_many_samples_correct_for_it():
    variable = np.argsort(VALUES.var(axis=0))[-200:]
    other = stream(80, 600, seed=5)[1]
    other += VALUES.mean(axis=0) - other.mean(axis=0)
    other[:, variable] += np.random.default_rng(1).normal(0, 2.5, 200).astype(np.float32)
    records = feed(learned(), other, source="new")
    assert not called(records).any()
    assert "another tissue" in records[-1].call.reason


def test_sources_with_different_genes_are_both_called_whichever_has_more_labels():
    panel = np.union1d(MARKERS, np.arange(60))
    order = [*panel, *np.setdiff1d(np.arange(600), panel)]
    genes, values = [GENES[gene] for gene in order], VALUES[:, order]
    engine = start(genes[: len(panel)])
    feed(engine, values[:60, : len(panel)], LABELS[:60], "panel")
    engine.widen(genes)
    feed(engine, values[60:140], LABELS[60:140], "genome")
    narrow = only(values, np.arange(len(panel)))
    feed(engine, narrow[140:320], LABELS[140:320], "panel")
    assert alarms(engine) == []
    for source, sent in (("panel", narrow), ("genome", values)):
        records = feed(engine, sent[320:], source=source)
        assert called(records).mean() > 0.7
        assert right(records, LABELS[320:]).mean() > 0.9


def test_a_pinned_model_goes_on_calling_after_the_genes_widen(model):
    (engine := learned()).pin(engine.latest)
    engine.widen(["MORE"])
    record = engine.call(Profile(np.append(NEW[0], np.float32(3)), "lab"))
    assert record.call == model.classify(Profile(NEW[0], "lab"))


def test_a_stream_from_a_pretrained_model_does_as_well_as_one_with_its_patients(model):
    moved = other_platform(NEW, 0.5)
    engine = Engine.start_from(model, make_settings({}))
    first, own = (each.classify(Profile(NEW[0])) for each in (engine.model, model))
    assert first.probabilities == own.probabilities
    seeded, real = (feed(each, moved, TRUTH, "new") for each in (engine, learned()))
    assert right(seeded, TRUTH).mean() >= right(real, TRUTH).mean() - 0.02
    assert called(seeded).mean() > 0.8 * called(real).mean()
    engine.relabel(Profile(moved[0], "new"), seeded[0], str(TRUTH[0]), None)
    assert engine.classes == list(model.classes)


def test_only_the_default_model_starts_a_stream(model):
    with pytest.raises(InputError, match="only the default preset"):
        Engine.start_from(model, make_settings({"preset": "paper"}))
