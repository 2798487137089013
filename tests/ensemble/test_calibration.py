import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncodrift.ensemble.calibration import Ballot, Calibration, Calibrator, fit_slope
from oncodrift.ensemble.predictor import softmax


def draws(count):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, (count, 3))
    return scores, np.array([rng.choice(3, p=chances) for chances in softmax(scores)])


def test_the_slope_that_made_the_labels_is_found():
    scores, labels = draws(2000)
    assert fit_slope(scores / 2, labels, expected=1) == pytest.approx(2, rel=0.1)


def calibrated(scores, labels):
    calibrator, even = Calibrator(), np.ones(scores.shape[1])
    for row, label in zip(scores, labels, strict=True):
        calibrator.learn(Ballot.of(softmax(row)), label, even)
    return calibrator.fitted(even, [])


def test_an_overconfident_vote_gets_the_temperature_that_made_the_labels():
    scores, labels = draws(1500)
    calibration = calibrated(3 * scores, labels)
    assert calibration.power == pytest.approx(1 / 3, rel=0.2)
    assert calibration.wrong_share <= 0.02


def test_labels_drawn_at_random_are_counted_and_leave_the_temperature_alone():
    rng = np.random.default_rng(1)
    scores = rng.normal(0, 6, (1500, 5))
    labels = np.array([rng.choice(5, p=chances) for chances in softmax(scores)])
    noisy = np.where(rng.random(1500) < 0.1, rng.integers(5, size=1500), labels)
    calibration = calibrated(scores, noisy)
    assert calibration.wrong_share == pytest.approx(0.1, abs=0.035)
    assert calibration.power == pytest.approx(1, rel=0.3)
    doubted = np.array(
        [calibration.doubts(Ballot.of(softmax(s)), y) for s, y in zip(scores, noisy, strict=True)]
    )
    assert doubted[noisy != labels].mean() > 0.8
    assert doubted[noisy == labels].mean() < 0.06  # With the true share and power, 0.046.


@given(
    st.lists(st.tuples(st.floats(0, 1), st.integers(1, 500)), min_size=2, max_size=6),
    st.floats(0.05, 10),
    st.floats(0, 5),
)
def test_neither_the_prior_nor_a_blur_overturns_the_top_class(classes, power, blur):
    vote, counts = np.array(classes).T
    ballot = Ballot.of(vote, np.full((len(vote), len(vote)), blur))
    chances = ballot.probabilities(power, counts)
    assert chances.argmax() == vote.argmax()
    assert chances.sum() == pytest.approx(1)


def test_a_label_that_the_call_favours_is_never_doubted():
    calibration = Calibration(wrong_share=0.2, counts=np.array([50.0, 50.0]))
    ballot = Ballot.of(np.array([0.8, 0.2]))
    assert [calibration.doubts(ballot, label) for label in (0, 1)] == [False, True]
