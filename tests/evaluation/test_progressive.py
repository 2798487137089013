import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from oncodrift.evaluation.progressive import CURVE_POINTS, ROLLING, Validation, log_loss
from oncodrift.evaluation.tally import ENGINE, Scored, Tally, balanced_accuracies, pairs_of

CLASSES = ["a", "b", "c"]
PAIRS = st.lists(
    st.tuples(st.sampled_from(CLASSES), st.sampled_from([*CLASSES, ""])), min_size=1, max_size=40
)


def scored(position, label, top, confidence=0.75):
    facts = {"source": "lab", "called": True, "loss": 0.5, "during_alarm": False}
    return Scored(
        position=position, label=label, tops={ENGINE: top}, confidence=confidence, **facts
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(PAIRS)
def test_the_metrics_agree_with_scikit_learn(pairs):
    truth, tops = zip(*pairs, strict=True)
    tally = Tally.of(scored(n, *pair) for n, pair in enumerate(pairs))
    scores, present = tally.scores(CLASSES), sorted({*truth, *tops} - {""})
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, tops))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, tops))
    assert balanced_accuracies(tally.pairs)[ENGINE] == pytest.approx(scores.balanced_accuracy)
    assert pairs_of(scored(n, *pair) for n, pair in enumerate(pairs)) == tally.pairs
    assert scores.mcc == pytest.approx(metrics.matthews_corrcoef(truth, tops))
    f1 = metrics.f1_score(truth, tops, labels=present, average="macro")
    assert scores.macro_f1 == pytest.approx(f1)
    assert scores.calibration_error == pytest.approx(abs(0.75 - scores.accuracy))


@given(PAIRS, st.sampled_from(CLASSES))
def test_a_correction_gives_the_scores_that_the_right_label_would_have(pairs, label):
    calls = [scored(n, *pair) for n, pair in enumerate(pairs)]
    mended, validation = scored(0, label, pairs[0][1]), Validation()
    for call in calls:
        validation.add(call)
    validation.correct(calls[0], mended)
    expected = Tally.of([mended, *calls[1:]]).scores(CLASSES)
    assert validation.total.scores(CLASSES) == validation.rolling().scores(CLASSES) == expected


def test_log_loss_agrees_with_scikit_learn_and_stays_finite_for_a_new_class():
    expected = metrics.log_loss(["b"], [[0.8, 0.2]], labels=["a", "b"])
    assert log_loss({"a": 0.8, "b": 0.2}, "b") == pytest.approx(expected)
    assert log_loss({"a": 1.0}, "b") == pytest.approx(-np.log(1e-4))


def test_the_rolling_scores_forget_and_the_curve_stays_short():
    validation = Validation()
    for position in range(1, 3001):
        validation.add(scored(position, "a", "a" if position <= 3000 - ROLLING else "b"))
        validation.trace(position, during_alarm=False)
    assert validation.curve[-1].rolling[ENGINE] == 0
    assert validation.curve[-1].cumulative[ENGINE] == pytest.approx(1 - ROLLING / 3000)
    assert len(validation.curve) <= CURVE_POINTS
    assert validation.estimate_gaps == pytest.approx(14 * 0.25 + 0.75)
