"""The checks' statistics, apart from any journal."""

import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from oncodrift.checks import controls
from oncodrift.checks.duplicates import SketchIndex
from oncodrift.checks.gate import _chance_of
from oncodrift.checks.sex import check_sex
from oncodrift.checks.sketches import Sketcher
from tests.checks import lab

GENES = len(lab.genes())


def sketch(row, seed=0):
    return Sketcher()(lab.genes(), lab.counts(row, seed))


@given(st.integers(0, 199), st.floats(0.1, 50), st.integers(0, 99))
def test_a_sketch_is_the_same_in_any_units_order_and_case(row, factor, seed):
    order = np.random.default_rng(seed).permutation(GENES)
    ids = tuple(lab.genes()[at].lower() for at in order)
    logs = np.log2(lab.counts(row)[order] * np.float32(factor) + 1)
    assert np.array_equal(Sketcher()(ids, logs), sketch(row))


def test_stored_sketches_stay_comparable():
    ids = tuple(f"gene{number}" for number in range(6000))
    values = (np.arange(6000) * 7919 % 6007).astype(np.float32)
    assert zlib.crc32(Sketcher()(ids, values).tobytes()) == 2235329533


def test_failed_libraries_are_no_copies_of_each_other():
    assert Sketcher()(lab.genes(), np.zeros(GENES, np.float32)) is None


def test_reruns_are_found_among_the_latest_samples_and_patients_are_not():
    index = SketchIndex(capacity=150)
    for row in range(200):
        found = index.search(sketch(row), GENES)
        assert found.match is None
        index.add(row + 1, "lab", sketch(row), found.spacing)
    matches = [index.search(sketch(row, seed=1), GENES).match for row in range(200)]
    assert matches == [None] * 50 + list(range(51, 201))


def test_two_patients_on_a_new_platform_are_not_taken_for_one():
    index, rng = SketchIndex(), np.random.default_rng(0)
    platform = 2 ** rng.normal(0, 6, GENES).astype(np.float32)
    for row in range(40):
        new = row >= 30
        each = Sketcher()(lab.genes(), lab.counts(row) * (platform if new else 1))
        found = index.search(each, GENES)
        assert found.match is None
        index.add(row + 1, "new" if new else "old", each, found.spacing)


def test_the_chart_is_a_prediction_interval_of_the_log_distance():
    runs = np.array([lab.counts(0, seed) for seed in range(9)])
    found = controls.place(runs[8], runs[:8], runs[:0])
    scores = stats.norm.ppf((stats.rankdata(runs, axis=1) - 0.5) / GENES)
    scores = scores[:, np.argsort(-scores[:8].mean(axis=0))[: GENES // 2]]
    left_out = [scores[n] - np.delete(scores[:8], n, 0).mean(axis=0) for n in range(8)]
    logs = np.log(np.mean(np.square(left_out), axis=1) * 7 / 8) / 2
    own = np.log(np.mean(np.square(scores[8] - scores[:8].mean(axis=0))) * 8 / 9) / 2
    spread = np.sqrt((4 * 0.2**2 + 7 * logs.var(ddof=1)) / 10)
    assert found.z == pytest.approx((own - logs.mean()) / spread, abs=0.05)
    assert found.limit == pytest.approx(stats.t.isf(0.002, 10) * np.sqrt(9 / 8))


def test_under_one_good_run_in_a_hundred_fails():
    failed = []
    for row in range(30):
        runs = np.array([lab.counts(row, seed) for seed in range(12)])
        patients = np.array([lab.counts(100 + row + n) for n in range(3)])
        failed += [controls.place(runs[n], runs[:n], patients).failed for n in range(1, 12)]
    assert np.mean(failed) < 0.01


@given(st.integers(0, 30), st.integers(1, 30))
def test_the_gates_tests_are_exact(hits, misses):
    expected = stats.binomtest(hits, hits + misses, 0.1, alternative="greater").pvalue
    assert _chance_of(hits, hits + misses, 0.1) == pytest.approx(expected)


@pytest.mark.parametrize("stated", ["F", "female", " Woman", "M", "MALE"])
@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("absent", [(), ("XIST",), ("RPS4Y1", "DDX3Y")])
def test_a_stated_sex_is_judged_by_the_genes_that_there_are(stated, row, absent):
    values = np.where(np.isin(lab.genes(), absent), np.nan, lab.counts(row))
    found = check_sex(lab.genes(), values, {"Gender": stated}, None)
    assert found.outcome == ("passed" if (stated[0] == "M") == row else "flagged")


def test_sex_is_not_judged_where_the_profile_cannot_tell():
    genes, values, female = lab.genes(), lab.counts(1), {"sex": "F"}
    lost = np.r_[values[:-3], 0, 0, 0]
    for why, found in {
        "neither XIST nor a Y gene": check_sex(genes[:-3], values[:-3], female, None),
        "centred": check_sex(genes, values - np.median(values), female, None),
        "do not tell": check_sex(genes, lost, female, None),
        "no sex is stated": check_sex(genes, values, {"sex": 2.0}, None),
    }.items():
        assert found.outcome == "not_made"
        assert why in found.reason
