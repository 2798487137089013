import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import chi2

from oncodrift.ensemble.lvtrees.adasyn import adasyn
from oncodrift.ensemble.lvtrees.estimator import chi_square, export_forest
from oncodrift.ensemble.lvtrees.predictor import vote
from tests.planted import planted

LOGS, CODES, _ = planted([90, 30, 12], genes=40, effect=0.7)


def test_chi_square_agrees_with_scikit_learn_whatever_the_sign():
    assert_allclose(
        chi_square(LOGS - 20, CODES), chi2(LOGS - LOGS.min(axis=0), CODES)[0], rtol=1e-3
    )


def test_the_stored_forest_predicts_as_the_fitted_one():
    trees = ExtraTreesClassifier(10, max_depth=6, random_state=0).fit(LOGS[:90], CODES[:90])
    assert_allclose(export_forest(trees).probabilities(LOGS), trees.predict_proba(LOGS), atol=1e-3)


def test_adasyn_crowds_the_border_as_imbalanced_learn_does():
    values = np.random.default_rng(0).normal(size=(2200, 2)).astype(np.float32)
    codes = np.repeat([0, 1], [2000, 200])
    values[2000:, 0] += 3
    ours, our_codes = adasyn(values, codes, np.random.default_rng(0))
    # From imbalanced-learn 0.14.2, which does not run on every scikit-learn that we do:
    # ADASYN(random_state=0).fit_resample(values, codes)[0][2200:].mean(axis=0)
    theirs = [2.0205, 0.0300]
    assert np.bincount(our_codes).tolist() == [2000, 2000]
    assert_allclose(ours[2200:].mean(axis=0), theirs, atol=0.05)
    assert ours[2200:, 0].mean() < 2.5


@given(st.lists(st.integers(1, 9), min_size=2, max_size=5))
def test_adasyn_balances_any_classes_within_their_own_range(sizes):
    values, codes, _ = planted(sizes, genes=10, markers=2, effect=20)
    more, more_codes = adasyn(values, codes, np.random.default_rng(0))
    assert set(np.bincount(more_codes)) == {max(sizes)}
    for code in range(len(sizes)):
        own, made = values[codes == code], more[more_codes == code]
        assert_allclose(made.clip(own.min(axis=0), own.max(axis=0)), made, atol=1e-5)


def test_two_members_outvote_one_that_is_sure():
    split = [[0.4, 0.35, 0.25], [0.4, 0.3, 0.3], [0.0, 1.0, 0.0]]
    all_differ = [[0.4, 0.3, 0.3], [0.3, 0.4, 0.3], [0.0, 0.1, 0.9]]
    chances = vote(np.array([split, all_differ]))
    assert chances.argmax(axis=1).tolist() == [0, 2]
    assert_allclose(chances.sum(axis=1), 1)
