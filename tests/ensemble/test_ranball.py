import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import pdist
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from oncodrift.ensemble.ranball import RanBALL, fit
from oncodrift.ensemble.ranball.projections import in_blocks, project, sparse_projection
from oncodrift.ensemble.ranball.svm import fit_svm
from oncodrift.stats.class_moments import ClassMoments
from tests.engine.driving import stream


@parametrize_with_checks([RanBALL(), RanBALL(members=3, dimensions=2)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("genes", [8, 70])
def test_the_svm_reaches_the_minimum_that_scipy_finds(genes):
    rng, codes = np.random.default_rng(0), np.arange(60) % 3
    features = np.float32(rng.normal(size=(60, genes)) + np.eye(genes)[codes])
    costs, extended = np.float32(rng.uniform(0.5, 2, 60)), np.c_[features, np.ones(60)]

    def objective(weights):
        scores = extended @ weights.reshape(-1, 3)
        slack = np.maximum(1 - scores[np.arange(60), codes, None] + scores, 0) ** 2
        return (2 * weights @ weights + costs @ (slack.sum(axis=1) - 1)) / 2

    ours = objective((extended.T @ fit_svm(features, codes, costs, penalty=2)).ravel())
    assert ours == pytest.approx(minimize(objective, np.zeros(3 * genes + 3)).fun, rel=1e-3)


def test_a_projection_is_very_sparse_and_keeps_distances():
    values = np.random.default_rng(0).normal(size=(70, 10_000)).astype(np.float32)
    projection = sparse_projection(10_000, 1200, seed=0)
    assert projection.nnz / (10_000 * 1200) == pytest.approx(0.01, rel=0.02)
    projected = project(in_blocks(values), projection)
    np.testing.assert_allclose(projected, values @ projection.toarray().T, atol=1e-4)
    np.testing.assert_allclose(pdist(projected), pdist(values), rtol=0.1)


@pytest.mark.parametrize("calibrate", [False, True])
def test_members_fitted_together_are_those_fitted_in_turn(monkeypatch, calibrate):
    _, values, labels = stream(120, 400, 3)
    codes = np.unique(labels, return_inverse=True)[1]
    design = fit.Design(members=10, dimensions=60)

    def weights(most_weights):
        monkeypatch.setattr(fit, "MOST_WEIGHTS", most_weights)
        moments = ClassMoments.fit(values, codes)
        return fit.fit_ranball(values, codes, moments, design, calibrate=calibrate).weights

    monkeypatch.setattr(fit, "JOINT_TOLERANCE", 1e-7)
    monkeypatch.setattr(fit, "MEMBER_TOLERANCE", 1e-7)
    together, in_turn = weights(10**6), weights(0)
    np.testing.assert_allclose(together, in_turn, atol=0.01 * in_turn.std())
    assert np.abs(together[0] - together[1]).mean() > 0.5 * together.std()


def test_it_is_as_accurate_as_an_svm_on_all_genes_and_about_as_sure_as_it_is_right():
    _, values, labels = stream(700, 1500, 4)
    model = RanBALL().fit(values[:150], labels[:150])
    assert model.predictor_.weights.shape == (30, 4, 1500)
    guesses, peer = (
        model.predict(values[150:]),
        SVC(kernel="linear").fit(values[:150], labels[:150]),
    )
    scores = [
        balanced_accuracy_score(labels[150:], g) for g in (guesses, peer.predict(values[150:]))
    ]
    assert scores[0] >= scores[1] - 0.02
    confidence = model.predict_proba(values[150:]).max(axis=1).mean()
    assert np.mean(guesses == labels[150:]) == pytest.approx(confidence, abs=0.15)
