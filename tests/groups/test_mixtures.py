import numpy as np

from oncodrift.groups.mixtures import LEAST_SCORE, mixture_limit
from oncodrift.profiles.profile import Profile
from tests.groups.subtypes import trained, values_of


def test_a_half_and_half_mixture_is_flagged_with_both_subtypes_and_not_called():
    model = trained().model
    for values in np.log2((2 ** values_of("A" * 10) + 2 ** values_of("C" * 10)) / 2):
        call = model.classify(Profile(values, "lab"))
        assert (call.flags, call.status) == (("mixture",), "ambiguous")
        assert "both A and C" in call.reason or "both C and A" in call.reason


def test_pure_samples_are_seldom_flagged():
    model = trained().model
    flags = [model.classify(Profile(values, "lab")).flags for values in values_of("ABC" * 40, 1)]
    assert np.mean(list(map(bool, flags))) <= 0.03


def test_the_limit_rises_where_pure_samples_drift_towards_other_subtypes():
    scores = np.random.default_rng(0).normal(0.3, 0.1, 400)
    assert 0.01 <= np.mean(scores > mixture_limit(scores.tolist())) <= 0.03
    assert mixture_limit((scores - 1).tolist()) == LEAST_SCORE
    assert mixture_limit(scores[:10].tolist()) is None
