"""Each test over all genes agrees with SciPy's for one gene."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import spatial, stats

from oncodrift.biomarkers.enrichment import GeneSets
from oncodrift.biomarkers.overlap import dice_overlaps, intersections
from oncodrift.biomarkers.posthoc import dunnett, extremes, games_howell
from oncodrift.stats.class_moments import class_moments
from oncodrift.stats.intervals import wilson_interval
from oncodrift.stats.omnibus import anova, kruskal_wallis
from oncodrift.stats.scale import row_quantiles
from oncodrift.stats.tails import against_control_tail, all_pairs_tail
from tests.planted import planted

LOGS, CODES, _ = planted([30, 12, 5, 3], genes=8, markers=1)
GROUPS = [LOGS[code == CODES].astype(float) for code in range(4)]
MOMENTS = class_moments(LOGS, CODES)


def test_anova():
    assert_allclose(anova(MOMENTS), stats.f_oneway(*GROUPS), rtol=1e-9)


@given(arrays(np.float32, (12, 5), elements=st.sampled_from([-2.5, -1, -0.0, 0, 0.125, 4, 2**33])))
def test_kruskal_wallis_with_ties_and_negative_values(values):
    codes = np.arange(12) % 3
    varies = np.ptp(values, axis=0) > 0
    found = np.array(kruskal_wallis(values, codes))
    for gene in np.flatnonzero(varies):
        expected = stats.kruskal(*(values[codes == code, gene].astype(float) for code in range(3)))
        assert_allclose(found[0, gene], expected.statistic, atol=1e-9)
    assert (found[1, ~varies] == 1).all()


def test_kruskal_wallis_p_values():
    assert_allclose(kruskal_wallis(LOGS, CODES), stats.kruskal(*GROUPS), rtol=1e-9)


@pytest.mark.parametrize("control", [0, 3])
def test_dunnett(control):
    t, p = (np.delete(part, control, axis=0) for part in dunnett(MOMENTS, control))
    for gene in range(8):
        others = [group[:, gene] for group in GROUPS]
        reference = others.pop(control)
        expected = stats.dunnett(*others, control=reference, rng=0)
        assert_allclose(t[:, gene], expected.statistic, rtol=1e-9)
        assert_allclose(p[:, gene], expected.pvalue, atol=1e-3)  # SciPy's is by Monte Carlo


@pytest.mark.parametrize("gene", [0, 2, 7])
def test_games_howell_and_the_extreme_classes(gene):
    expected = stats.tukey_hsd(*(group[:, gene] for group in GROUPS), equal_var=False).pvalue
    pairs = expected[np.triu_indices(4, 1)]
    assert_allclose(games_howell(MOMENTS).p[:, gene], pairs, rtol=1e-4, atol=1e-10)
    found = extremes(MOMENTS)
    highest = np.argmax([group[:, gene].mean() for group in GROUPS])
    rest = np.delete(np.arange(4), highest)
    assert found.codes[0, gene] == highest
    assert found.p[0, gene] == pytest.approx(expected[highest, rest].max(), rel=1e-4)
    assert found.p_among_rest[0, gene] == pytest.approx(
        expected[np.ix_(rest, rest)].min(), rel=1e-4
    )


@given(st.floats(0, 6), st.floats(1, 500), st.sampled_from([3, 18]))
def test_the_studentised_range(t, df, classes):
    expected = stats.studentized_range.sf(t * np.sqrt(2), classes, df)
    assert_allclose(all_pairs_tail(classes)(np.array([t]), df), expected, rtol=1e-4, atol=1e-9)


def test_one_comparison_is_a_t_test_far_into_the_tail():
    t, df = np.meshgrid(np.geomspace(1e-3, 16, 60), np.geomspace(1, 1e5, 40))
    for tail in (all_pairs_tail(2), against_control_tail(np.array([500]), 2)):
        assert_allclose(tail(t, df), 2 * stats.t.sf(t, df), rtol=1e-4)


@given(st.integers(0, 40), st.integers(0, 40))
def test_wilson_interval(successes, failures):
    expected = stats.binomtest(successes, successes + failures + 1).proportion_ci(method="wilson")
    assert_allclose(wilson_interval(successes, successes + failures + 1), expected, atol=1e-12)


def test_dice_and_the_coverage_of_its_interval():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        first = rng.random(300) < 0.2
        second = rng.random(300) < np.where(first, 0.6, 0.1)
        [found] = dice_overlaps({"a": first, "b": second, "empty": first & False})
        assert found.dice == pytest.approx(1 - spatial.distance.dice(first, second))
        covered.append(found.low < 0.6 < found.high)
    assert 0.92 < np.mean(covered) < 0.98
    regions = dict(intersections({"a": first, "b": second}))
    assert (regions["a", "b"], regions["a",]) == (found.shared, np.sum(first & ~second))


def test_enrichment_is_fishers_test_against_the_genes_tested():
    genes = [f"g{gene}" for gene in range(200)]
    sets = {
        "hit": genes[5:25] + genes[190:] + ["absent"],
        "miss": genes[100:120],
        "tiny": genes[:3],
    }
    listed, tested = np.arange(200) < 15, np.arange(200) < 150
    [found] = GeneSets(sets, genes).enriched("list", listed, tested)
    expected = stats.fisher_exact([[10, 5], [10, 125]], alternative="greater").pvalue
    assert (found.p, found.fdr) == pytest.approx((expected, 2 * expected), rel=1e-9)
    assert found.genes.split() == genes[5:15]


def test_row_quantiles_leave_out_gaps():
    values = np.where(LOGS > 10, np.nan, LOGS)
    assert_allclose(
        row_quantiles(values, [0.1, 0.5]), np.nanquantile(values, [0.1, 0.5], 1).T, 1e-6
    )
