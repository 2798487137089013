import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from oncodrift.engine.fddes import Engine
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.synthetic import simulate
from oncodrift.store.packing import from_bytes, to_bytes
from tests.engine.driving import feed, other_platform, start, stream

GENES, VALUES, LABELS = stream(260, 600)
NEW, TRUTH = VALUES[200:], LABELS[200:]
RNG = np.random.default_rng(0)


def learned(values):
    feed(engine := start(GENES), values[:200], LABELS[:200])
    return engine


@pytest.fixture(scope="module")
def engine():
    return learned(VALUES)


def classify(engine, values, source="lab"):
    return [engine.model.classify(Profile(np.float32(one), source)) for one in values]


def test_logs_library_size_and_the_files_name_change_no_call(engine):
    assert classify(engine, 1000 * 2**NEW, "some file") == classify(engine, NEW)


@pytest.mark.parametrize(
    ("junk", "reason"),
    [
        (RNG.normal(7, 2, NEW.shape), "noise"),
        (RNG.permuted(NEW, axis=1), "noise"),
        (np.where(RNG.random(NEW.shape) < 0.2, NEW, 0), "library may have failed"),
        (np.where(np.arange(600) < 20, NEW, np.nan), "only 3.3% of the model's genes"),
    ],
)
def test_junk_is_neither_called_nor_learned(engine, junk, reason):
    engine = from_bytes(to_bytes(engine), Engine)
    for record in feed(engine, np.float32(junk), TRUTH):
        assert record.call.status == "unclassified"
        assert reason in record.call.reason
        assert record.call.risk is None
    assert len(engine.learning.memory.rows) == 200


@pytest.mark.parametrize("missing", [np.arange(200), np.argsort(VALUES.mean(axis=0))[:200]])
def test_a_platform_without_a_third_of_the_genes_gets_sound_calls(engine, missing):
    partial = NEW.copy()
    partial[:, missing] = np.nan
    calls = classify(engine, partial, "partial")
    assert calls[0].coverage == pytest.approx(2 / 3)
    called = np.array([call.status == "called" for call in calls])
    assert called.mean() > 1 / 3
    assert (np.array([call.top for call in calls]) == TRUTH)[called].mean() >= 0.9


def test_a_platform_without_the_telling_genes_is_not_called(engine):
    partial = NEW.copy()
    partial[:, simulate(260, 600, 3).markers.ravel()] = np.nan
    assert "called" not in {call.status for call in classify(engine, partial)}


def test_a_subtype_that_was_never_learned_is_called_far_less_often():
    genes, values, labels = stream(500, 600, 4)
    known = labels != "subtype-4"
    feed(engine := start(genes), values[known][:-60], labels[known][:-60])
    unseen, seen = (
        np.mean([call.status == "called" for call in classify(engine, part)])
        for part in (values[~known], values[known][-60:])
    )
    assert unseen < seen / 2
    assert seen > 0.85


def test_a_far_platform_is_unclassified(engine):
    calls = classify(engine, other_platform(NEW, 3), "far")
    assert {call.status for call in calls} == {"unclassified"}


def test_a_model_of_z_scores_does_not_call_plain_expression():
    z_scores = (VALUES - VALUES.mean(axis=0)) / VALUES.std(axis=0)
    engine = learned(z_scores)
    assert {call.status for call in classify(engine, z_scores[200:] + 7)} == {"unclassified"}
    assert "called" in {call.status for call in classify(engine, z_scores[200:])}


def test_a_blend_of_two_subtypes_is_ambiguous(engine):
    first, second = (VALUES[f"subtype-{n}" == LABELS].mean(axis=0) for n in (1, 2))
    calls = classify(engine, [first + step * (second - first) for step in np.linspace(0, 1, 201)])
    assert (calls[0].top, calls[-1].top) == ("subtype-1", "subtype-2")
    least_sure = min(calls, key=lambda call: call.confidence)
    assert least_sure.status == "ambiguous"
    assert all(name in least_sure.reason for name in ("subtype-1", "subtype-2"))


def test_the_genes_behind_a_call_are_planted_markers(engine):
    markers = {GENES[gene] for gene in simulate(260, 600, 3).markers.ravel()}
    drivers = engine.model.drivers(Profile(NEW[0], "lab"), 5)
    assert len(drivers) == 5
    assert set(drivers) <= markers


@given(arrays(np.float32, 600, elements=st.floats(width=32, allow_infinity=False)))
def test_any_profile_gets_finite_probabilities_that_agree_with_its_call(engine, values):
    [call] = classify(engine, [values])
    assert sum(call.probabilities.values()) == pytest.approx(1)
    assert call.confidence == call.probabilities[call.top] == max(call.probabilities.values())
    assert call.status != "called"
