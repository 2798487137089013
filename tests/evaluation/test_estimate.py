import numpy as np

from oncodrift.evaluation.estimate import Strata


def estimate_and_truth(rng, labelled_when_called):
    """Confidence that promises 0.03 too much, and a label for every sample that is not called."""
    strata, confidences = Strata(), rng.uniform(0.5, 1, 600)
    hits = rng.random(600) < confidences - 0.03
    for confidence, hit in zip(confidences.tolist(), hits.tolist(), strict=True):
        strata.note_call(called := confidence > 0.8, confidence)
        if not called or rng.random() < labelled_when_called:
            strata.note_label(called, confidence, hit)
    return strata.accuracy(), hits.mean()


def test_the_interval_holds_the_accuracy_of_all_samples():
    rng = np.random.default_rng(0)
    trials = [estimate_and_truth(rng, 0.05) for _ in range(200)]
    assert np.mean([found.low <= truth <= found.high for found, truth in trials]) >= 0.95
    assert max(found.high - found.low for found, _ in trials) < 0.15


def test_with_every_label_the_estimate_is_the_measured_accuracy():
    found, truth = estimate_and_truth(np.random.default_rng(0), 1)
    assert found.low == found.value == found.high == truth
