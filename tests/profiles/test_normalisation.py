import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.quality import STRUCTURED, main_patterns, structure
from oncodrift.profiles.ranks import normal_scores
from oncodrift.profiles.sources import Correction, LabelledMean, match_source
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.stats.running_moments import RunningMoments
from tests.engine.driving import stream

WITH_TIES_AND_GAPS = st.integers(-9, 9).map(float) | st.sampled_from([np.nan, -0.0])
ANY_FLOAT = WITH_TIES_AND_GAPS | st.floats(width=32)


@given(arrays(np.float32, st.integers(1, 60), elements=ANY_FLOAT))
def test_normal_scores_agree_with_scipy(values):
    ranks = stats.rankdata(values, nan_policy="omit")
    expected = stats.norm.ppf((ranks - 0.5) / max((~np.isnan(values)).sum(), 1))
    np.testing.assert_allclose(normal_scores(values), expected, atol=2e-3)


def test_running_z_scores_agree_with_scipy_after_a_profile_is_taken_out():
    values = stream(30, 20)[1]
    values[::3, 0] = np.nan
    moments = RunningMoments.of(20, values)
    moments.add(values[-1], remove=True)
    scaled = Correction.z_scores(moments).apply(values[1], np.zeros(20, np.float32))
    expected = stats.zscore(values[:-1], ddof=1, nan_policy="omit")[1]
    np.testing.assert_allclose(scaled, expected, atol=1e-4)


def test_class_moments_give_the_f_statistic_of_scipy():
    _, values, labels = stream(50, 20)
    codes = np.unique(labels, return_inverse=True)[1]
    classes = ClassMoments.fit(values, codes)
    expected = stats.f_oneway(*(values[codes == code] for code in range(3))).statistic
    ours = classes.between_squares / 2 / classes.pooled_variance
    np.testing.assert_allclose(ours, expected, rtol=1e-3)


@pytest.mark.parametrize("labelled", [False, True])
def test_a_planted_gain_and_offset_are_undone_whatever_the_mix(labelled):
    _, values, labels = stream(900, 400)
    codes, rng = np.unique(labels, return_inverse=True)[1], np.random.default_rng(1)
    moments = ClassMoments.fit(values[:400], codes[:400])
    model = FactorModel.fit(values[:400], codes[:400], moments, np.ones((400, 400), bool))
    rows = 400 + np.flatnonzero((codes[400:] == 2) | (np.arange(500) % 10 == 0))
    moved = np.float32((values[rows] - 7) * rng.lognormal(0, 0.3, 400) + rng.normal(7, 0.3, 400))
    known = LabelledMean(moved.mean(axis=0), np.bincount(codes[rows])) if labelled else None
    correction = match_source(model, Correction.identity(400), RunningMoments.of(400, moved), known)
    restored = np.array([correction.apply(profile, model.centre) for profile in moved])
    assert np.sqrt(np.mean((restored - values[rows]) ** 2)) < 0.15
    markers = model.subtypes[2] > 0.5
    plain_centring = (values[rows].mean(axis=0) - model.centre)[markers].mean()
    bias = (values[rows] - restored)[:, markers].mean()
    assert abs(bias) < plain_centring * (0.2 if labelled else 0.7)


def test_shuffled_genes_score_as_a_standard_normal_and_real_profiles_far_above():
    values, rng = stream(300, 500)[1], np.random.default_rng(2)
    patterns = main_patterns(values[:50])
    shuffled = [structure(rng.permutation(one), patterns) for one in values]
    assert stats.kstest(shuffled, "norm").pvalue > 0.01
    assert min(structure(one, patterns) for one in values[50:]) > STRUCTURED
