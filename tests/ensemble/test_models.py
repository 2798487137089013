"""What every batch classifier must do."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec import Struct
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from oncodrift.ensemble.models import AnyPredictor, make_estimator
from oncodrift.store.packing import from_bytes, to_bytes
from tests.planted import as_counts, planted

LOGS, CODES, _ = planted([60, 40, 20])
COUNTS = as_counts(LOGS)
TRAIN, TEST = slice(0, 80), slice(80, None)


class Stored(Struct):
    predictor: AnyPredictor


@pytest.fixture(scope="module", params=["centroid", "lvtrees", "svm"])
def name(request):
    return request.param


def quick(name):
    model = make_estimator(name)
    return model.set_params(trees=5) if name == "lvtrees" else model


@pytest.fixture(scope="module")
def fitted(name):
    return make_estimator(name).fit(COUNTS[TRAIN], CODES[TRAIN])


def test_passes_the_estimator_checks(name):
    check_estimator(quick(name), on_skip=None)


def test_calls_new_samples(fitted):
    assert fitted.score(COUNTS[TEST], CODES[TEST]) >= 0.95


@pytest.mark.parametrize(
    "recast",
    [
        lambda counts: counts * 7.5,
        lambda counts: np.log2(counts + 1),
        lambda counts: np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e6),
    ],
    ids=["deeper", "logs", "natural logs of cpm"],
)
def test_the_same_sample_in_other_units_gets_the_same_call(fitted, recast):
    assert_array_equal(fitted.predict(recast(COUNTS[TEST])), fitted.predict(COUNTS[TEST]))


def test_a_sample_gets_the_same_answer_alone_and_among_others(fitted):
    alone = np.vstack([fitted.predict_proba(row[None]) for row in COUNTS[TEST]])
    assert_allclose(alone, fitted.predict_proba(COUNTS[TEST]), atol=1e-5)


def test_missing_genes_are_not_read_as_zero(fitted):
    gaps = np.where(np.random.default_rng(1).random(COUNTS.shape) < 0.15, np.nan, COUNTS)
    assert fitted.score(gaps[TEST], CODES[TEST]) >= 0.9


def test_is_stored_and_read_back_as_itself(fitted):
    restored = from_bytes(to_bytes(Stored(fitted.predictor_)), Stored).predictor
    assert type(restored) is type(fitted.predictor_)
    assert_array_equal(restored.probabilities(COUNTS), fitted.predict_proba(COUNTS))


def test_a_call_is_credited_to_the_planted_genes(fitted):
    pushes = fitted.predictor_.contributions(COUNTS[-1], CODES[-1])
    assert np.argsort(-pushes)[:3].max() < 30


def test_is_at_chance_on_noise(name):
    noise, codes, _ = planted([150, 150], genes=1000, markers=0)
    assert quick(name).fit(noise[:60], codes[:60]).score(noise[60:], codes[60:]) < 0.6


@settings(max_examples=20)
@given(
    arrays(
        np.float32,
        st.tuples(st.integers(2, 7), st.sampled_from([1, 3, 60])),
        elements=st.sampled_from([0, 1, -3.5, 1e6, np.nan]),
    ),
    st.integers(2, 7),
)
def test_any_tiny_cohort_gives_probabilities(name, values, classes):
    chances = quick(name).fit(values, np.arange(len(values)) % classes).predict_proba(values)
    assert_allclose(chances.sum(axis=1), 1)
    assert (chances >= 0).all()


def test_a_class_of_one_does_not_harm_the_others(name):
    codes = np.append(3, CODES[1:])
    assert quick(name).fit(LOGS[TRAIN], codes[TRAIN]).score(LOGS[TEST], codes[TEST]) >= 0.9


def test_predictors_load_without_the_heavy_libraries():
    code = "import sys, oncodrift.ensemble.models; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"sklearn", "scipy", "pandas"} & set(loaded.stdout.split())
