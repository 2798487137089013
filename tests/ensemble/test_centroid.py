import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from oncodrift.ensemble.centroid import Centroid, probit
from oncodrift.ensemble.centroid.batch_adjustment import (
    adjust_batches,
    stable_genes,
    surrogate_variables,
)
from oncodrift.ensemble.centroid.estimator import separation
from oncodrift.ensemble.centroid.median_ratio import fit_median_ratio
from oncodrift.ensemble.centroid.predictor import robust_scores
from oncodrift.errors import InputError
from oncodrift.stats.class_moments import class_moments
from tests.planted import as_counts, cohort_of, planted

LOGS, CODES, TRUTH = planted([60, 60, 60])


@pytest.fixture(scope="module")
def predictor():
    return Centroid().fit(LOGS[:120], CODES[:120]).predictor_


def test_counts_are_filtered_and_scaled_by_the_median_of_ratios():
    counts = as_counts(LOGS + 4) + 1
    counts[:, 5] = 3
    scale = fit_median_ratio(counts)
    assert 5 not in scale.genes
    kept = counts[:, scale.genes]
    factors = np.exp(np.median(np.log(kept / stats.gmean(kept)), axis=1, keepdims=True))
    assert_allclose(scale.logs(counts), np.log2(kept / factors + 1), atol=1e-3)


def test_a_model_of_logs_reads_counts(predictor):
    tops = predictor.probabilities(as_counts(LOGS[120:])).argmax(axis=1)
    assert (tops == CODES[120:]).mean() >= 0.95


def test_scores_are_the_normal_quantile_of_a_t_with_twenty_degrees():
    z = np.linspace(0.1, 12, 50, dtype=np.float32)
    assert_allclose(robust_scores(-z, 0, 1), 1.047 * stats.norm.ppf(stats.t.cdf(-z, 20)), rtol=3e-3)


def test_genes_are_ranked_by_the_variance_of_welch_z_scores():
    tests = [stats.ttest_ind(LOGS[c == CODES], LOGS[c != CODES], equal_var=False) for c in range(3)]
    z = [np.sign(test.statistic) * stats.norm.isf(test.pvalue / 2) for test in tests]
    assert_allclose(separation(class_moments(LOGS, CODES)), np.var(z, axis=0), rtol=0.03)


def test_the_probit_curve_is_the_balanced_maximum_likelihood():
    codes = np.repeat([0, 1, 2], [3000, 1000, 500])
    own = np.eye(3, dtype=bool)[codes]
    away = np.random.default_rng(0).normal(1.3 - 0.3 * own, 0.2)
    weights = np.where(own, 1 - own.mean(axis=0), own.mean(axis=0))

    def loss(line):
        return -np.sum(weights * stats.norm.logcdf((2 * own - 1) * (line[0] + line[1] * away)))

    fitted = probit.fit_probits(away, np.empty((len(codes), 0)), codes)
    assert_allclose(fitted[:2], optimize.minimize(loss, [0, 0]).x, rtol=1e-3)


def test_proximity_and_exclusivity_follow_from_the_two_best_probit_scores(predictor):
    match = predictor.match(LOGS[120:])
    gaps = predictor.scores(LOGS[120:])[:, None] - predictor.centroids
    assert_allclose(match.distances, np.sqrt(np.mean(gaps**2, axis=2)), rtol=1e-6)
    b, a = np.sort(predictor.intercepts + predictor.slope * match.distances)[:, -2:].T
    assert_allclose(match.proximities.max(axis=1), stats.norm.cdf(a))
    assert_allclose(match.exclusivity, stats.chi2.cdf((a - b) ** 2, 1))


def test_a_stranger_is_unclassified_and_a_mixture_ambiguous(predictor):
    means = class_moments(LOGS, CODES).means.astype(np.float32)
    stranger = np.random.default_rng(0).permutation(means[0])
    doubts = predictor.doubts(
        np.array([means[0], stranger, means[:2].mean(axis=0), means[0] * np.nan])
    )
    assert [doubt and doubt[0] for doubt in doubts] == [
        None,
        "unclassified",
        "ambiguous",
        "unclassified",
    ]


def test_age_and_sex_decide_what_the_genes_cannot():
    noise, codes, _ = planted([100, 100], markers=0)
    rows = [
        {"age": 10.0 + 40 * code + row % 9, "sex": "MF"[row % 2]} for row, code in enumerate(codes)
    ]
    samples = cohort_of(noise, codes, covariates=rows).samples
    model = Centroid(covariates=("age", "sex")).fit(noise[:120], codes[:120], samples[:120])
    assert (model.predict(noise[120:], samples[120:]) == codes[120:]).mean() > 0.95
    assert model.score(noise[120:], codes[120:]) < 0.7
    unknown = model.predictor_.given([{"age": "old"}] * 200)
    assert_allclose(unknown.probabilities(noise), model.predict_proba(noise))


def test_a_covariate_that_nobody_has_is_named():
    with pytest.raises(InputError, match="'age'"):
        Centroid(covariates=["age"]).fit(LOGS, CODES)


def test_surrogate_variables_find_a_hidden_factor_and_none_in_noise():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=len(LOGS))
    tainted = LOGS + np.outer(hidden, rng.normal(0, 0.7, 300)).astype(np.float32)
    [found] = surrogate_variables(tainted, CODES, rng).T
    assert abs(np.corrcoef(found, hidden)[0, 1]) > 0.95
    assert surrogate_variables(LOGS, CODES, rng).shape[1] == 0


def test_batches_are_matched_by_class_and_unstable_genes_dropped():
    batches = (np.random.default_rng(0).random(180) < np.where(CODES == 0, 0.9, 0.2)).astype(int)
    shifted = LOGS.copy()
    shifted[batches == 1, 100:150] += 4
    adjusted = adjust_batches(shifted, CODES, batches, np.random.default_rng(0))
    before, after = (np.diff(class_moments(v, CODES).means, axis=0) for v in (LOGS, adjusted))
    assert np.abs(after - before).max() < 0.5
    assert set(range(300)) - set(stable_genes(shifted, adjusted, 45)) == set(range(100, 150))

    samples = cohort_of(shifted, CODES, source=batches.astype(str)).samples
    for adjust, uses_batch_genes in ((False, True), (True, False)):
        genes = Centroid(adjust_batches=adjust).fit(shifted, CODES, samples).predictor_.genes
        assert ((genes >= 100) & (genes < 150)).any() == uses_batch_genes


def test_the_genes_parts_add_up_to_the_log_odds(predictor):
    second, best = np.sort(predictor.probabilities(LOGS[-1:])[0])[-2:]
    assert predictor.contributions(LOGS[-1], CODES[-1]).sum() == pytest.approx(
        np.log(best / second)
    )


def test_a_covariate_survives_a_word_among_its_numbers_and_another_letter_case():
    noise, codes, _ = planted([100, 100], markers=0)
    ages = ["unknown", *(10.0 + 40 * codes[1:])]
    ours = cohort_of(noise, codes, covariates=[{"Age": age} for age in ages]).samples
    theirs = cohort_of(noise, codes, covariates=[{"AGE": age} for age in ages]).samples
    model = Centroid(covariates=["age"]).fit(noise[:120], codes[:120], ours[:120])
    assert (model.predict(noise[120:], theirs[120:]) == codes[120:]).mean() > 0.95
