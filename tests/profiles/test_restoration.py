import numpy as np
import pytest
from sklearn.decomposition import PCA

from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.restoration import (
    CONTRAST,
    KEPT_PLATFORMS,
    SHARE_VARIANCE,
    USUAL_DISTANCE,
    Restorer,
)
from oncodrift.stats.class_moments import ClassMoments
from tests.engine.driving import stream

_, VALUES, LABELS = stream(260, 120)
CODES = np.unique(LABELS, return_inverse=True)[1][:250]
KNOWN, NEW = VALUES[:250], VALUES[255]


def fitted(values, measured):
    return FactorModel.fit(values, CODES, ClassMoments.fit(values, CODES), measured)


MODEL = fitted(KNOWN, np.ones(KNOWN.shape, bool))


def test_a_platform_is_restored_alike_whether_or_not_its_figures_were_kept():
    rng, restorer = np.random.default_rng(0), Restorer(MODEL)
    masks = list(rng.random((KEPT_PLATFORMS + 2, 120)) < 0.5)
    for seen in [*masks, *masks[::-1]]:
        kept, fresh = (each.restore(NEW, seen, 2.0) for each in (restorer, Restorer(MODEL)))
        np.testing.assert_array_equal(kept.features, fresh.features)
    assert restorer.on(masks[0].copy()) is restorer.on(masks[0])
    assert restorer._platforms.cache_info().currsize == KEPT_PLATFORMS


def test_the_factors_are_those_of_scikit_learns_probabilistic_pca():
    residuals = (KNOWN - MODEL.centre) / MODEL.spread - MODEL.subtypes[CODES]
    pca = PCA(len(MODEL.factors), svd_solver="full").fit(residuals)
    shared = pca.get_covariance() - pca.noise_variance_ * np.eye(120)
    np.testing.assert_allclose(MODEL.factors.T @ MODEL.factors, shared, atol=0.01)


def test_a_gene_that_few_profiles_measured_keeps_its_class_means_and_spread():
    measured = np.ones(KNOWN.shape, bool)
    measured[60:, :40] = False
    filled = np.where(measured, KNOWN, KNOWN[:60].mean(axis=0))
    model, expected = fitted(filled, measured), ClassMoments.fit(KNOWN[:60, :40], CODES[:60])
    means = model.centre + model.subtypes * model.spread
    np.testing.assert_allclose(means[:, :40], expected.means, atol=1e-4)
    np.testing.assert_allclose(model.spread[:40] ** 2, expected.pooled_variance, rtol=0.1)


@pytest.mark.parametrize("size", [0.0, 2.0])
def test_restoring_gives_the_conditional_mean_of_the_whole_multivariate_normal(size):
    seen = np.arange(120) % 3 > 0
    subtypes, factors = MODEL.subtypes.astype(float), MODEL.factors.astype(float)
    clean = SHARE_VARIANCE * subtypes.T @ subtypes + factors.T @ factors + np.diag(MODEL.noise)
    offset = size * np.mean(MODEL.spread[seen] ** 2)
    shape = (MODEL.centre - MODEL.centre.mean()) / MODEL.spread
    observed = clean + size * np.eye(120) + offset * CONTRAST * np.outer(shape, shape)
    deviation = ((NEW - MODEL.centre) / MODEL.spread)[seen]
    expected = clean[:, seen] @ np.linalg.solve(observed[np.ix_(seen, seen)], deviation)
    restored = Restorer(MODEL).restore(NEW, seen, USUAL_DISTANCE + size).features
    np.testing.assert_allclose((restored - MODEL.centre) / MODEL.spread, expected, atol=2e-3)


def test_a_complete_and_usual_profile_is_left_alone_and_each_loss_adds_blur():
    restorer, everything, half = Restorer(MODEL), np.ones(120, bool), np.arange(120) % 2 > 0
    whole = restorer.restore(NEW, everything, 1.0)
    assert whole.features is NEW
    assert whole.blur is None
    blurs = [restorer.restore(NEW, half, distance).blur[0, 1] for distance in (1, 2, 4)]
    assert 0 < blurs[0] < blurs[1] < blurs[2]


def test_coexpression_is_the_squared_cosine_of_the_two_correlation_matrices():
    covariance = (MODEL.subtypes.T * MODEL.mix) @ MODEL.subtypes + MODEL.factors.T @ MODEL.factors
    apart, spread = ~np.eye(120, dtype=bool), np.sqrt(1 + MODEL.between)
    learned, seen = (covariance / np.outer(spread, spread))[apart], np.corrcoef(KNOWN.T)[apart]
    expected = (seen @ learned) ** 2 / (seen @ seen - 120**2 / 249) / (learned @ learned)
    restorer, everything = Restorer(MODEL), np.ones(120, bool)
    assert restorer.coexpression(KNOWN + 5, everything) == pytest.approx(min(expected, 1), 1e-3)
    assert restorer.coexpression(KNOWN[:, ::-1], everything) < 0.05
