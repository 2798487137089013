import numpy as np
import pytest
from msgspec.structs import astuple
from scipy import special
from sklearn import metrics

from oncodrift.evaluation.scores import score


def calls(sizes, seed=0, skill=1.5):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(codes), len(sizes)))
    return special.softmax(noise + skill * np.eye(len(sizes))[codes], axis=1).round(2), codes


def test_measures_agree_with_scikit_learn():
    chances, codes = calls([50, 30, 10])
    top = chances.argmax(axis=1)
    found = score(chances[None], codes, np.arange(90))
    assert [estimate.value for estimate in found.overall.values()] == pytest.approx(
        [
            metrics.accuracy_score(codes, top),
            metrics.balanced_accuracy_score(codes, top),
            metrics.f1_score(codes, top, average="macro"),
            metrics.matthews_corrcoef(codes, top),
        ]
    )
    for code, measures in enumerate(found.by_class):
        own, called = codes == code, top == code
        assert {name: estimate.value for name, estimate in measures.items()} == pytest.approx(
            {
                "ppv": metrics.precision_score(own, called),
                "npv": metrics.precision_score(~own, ~called),
                "sensitivity": metrics.recall_score(own, called),
                "specificity": metrics.recall_score(~own, ~called),
                "auc": metrics.roc_auc_score(own, chances[:, code]),
            }
        )


def test_intervals_cover_the_truth(monkeypatch):
    monkeypatch.setattr("oncodrift.evaluation.scores._DRAWS", 120)
    chances, codes = calls([60000, 30000, 10000])
    truth = score(chances[None], codes, np.arange(len(codes)) % 50)
    covered = []
    for seed in range(60):
        chances, codes = calls([60, 30, 10], seed + 1)
        found = score(chances[None], codes, np.arange(100))
        estimates, real = (scores.overall | scores.by_class[2] for scores in (found, truth))
        covered.append([e.low <= real[name].value <= e.high for name, e in estimates.items()])
    assert np.mean(covered, axis=0).min() > 0.86
    assert 0.92 < np.mean(covered) < 0.99


def test_repeats_and_a_patients_further_samples_narrow_no_interval():
    chances, codes = calls([50, 30])
    once = score(chances[None], codes, np.arange(80))
    again = score(np.tile(chances, (3, 4, 1)), np.tile(codes, 4), np.tile(np.arange(80), 4))
    assert astuple(again.overall["accuracy"]) == pytest.approx(
        astuple(once.overall["accuracy"]), abs=0.015
    )
    assert astuple(again.by_class[0]["sensitivity"]) == pytest.approx(
        astuple(once.by_class[0]["sensitivity"])
    )


def test_a_perfect_score_on_a_few_samples_is_not_certain():
    chances, codes = calls([5, 5], skill=20)
    found = score(chances[None], codes, np.arange(10))
    assert all(e.value == 1 and e.low < 0.8 for e in (found.overall | found.by_class[0]).values())


@pytest.mark.parametrize("tested", [1, 2])
def test_classes_that_the_test_cohort_lacks_narrow_no_interval(tested):
    codes = np.arange(10) % tested
    found = score(np.eye(20)[codes][None], codes, np.arange(10)).overall["accuracy"]
    assert found.low == pytest.approx(0.025 ** (1 / 11), abs=0.04)  # the quantile of Beta(11, 1)


def test_a_class_that_is_never_called_has_no_ppv():
    found = score(np.array([[[1.0, 0.0]] * 4]), np.array([0, 0, 1, 1]), np.arange(4))
    assert found.by_class[1]["ppv"] is None
