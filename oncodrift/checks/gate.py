"""The gate for new models: the tests that a refit must pass on a locked cohort and on controls."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from oncodrift.engine.model import Model
from oncodrift.profiles.labels import class_key
from oncodrift.profiles.profile import Profile

LEAST_SAMPLES, MOST_SAMPLES = 10, 1000
SIGNIFICANCE = 0.1
"""Of the two one-sided tests. It is lax because holding a good model back costs little."""


class LockedSample(NamedTuple):
    """A sample of the gate's cohort, under the number of its entry in the journal."""

    key: int
    profile: Profile
    label: str


class GateResult(NamedTuple):
    """Why a model may not serve, or else None, with the keys of the samples that it got right."""

    objection: str | None
    right: list[int]


def examine(model: Model, cohort: Sequence[LockedSample], best: Collection[int]) -> GateResult:
    """Test a model on the locked cohort.

    ``best`` are the samples that the best model so far got right. Comparing with that one, by
    McNemar's exact test, keeps small losses from adding up.
    """
    right, called, wrong_calls = [], 0, 0
    for key, profile, label in cohort:
        call = model.classify(profile)
        hit = class_key(call.top or "") == class_key(label)
        right += [key] * hit
        called += call.status == "called"
        wrong_calls += call.status == "called" and not hit
    before = {sample.key for sample in cohort}.intersection(best)
    lost, gained = len(before.difference(right)), len(set(right) - before)
    objection = None
    if _chance_of(lost, lost + gained, 0.5) < SIGNIFICANCE:
        objection = (
            f"it gets {len(right)} of the {len(cohort)} locked samples right, where the best model "
            f"so far got {len(before)}"
        )
    elif _chance_of(wrong_calls, called, 1 - model.level) < SIGNIFICANCE:
        objection = (
            f"{wrong_calls} of its {called} calls on the locked samples are wrong, where the level "
            f"allows {1 - model.level:.0%}"
        )
    return GateResult(objection, right)


def changed_control(model: Model, serving: Model, controls: Mapping[str, Profile]) -> str | None:
    """The objection to a model that gives a control another subtype than it is now called."""
    for material, profile in controls.items():
        now = serving.classify(profile)
        if now.status == "called" and (top := model.classify(profile).top) != now.top:
            return f"it takes the control {material} for {top}, which is now called {now.top}"
    return None


def _chance_of(least: int, trials: int, chance: float) -> float:
    """The binomial probability of at least so many successes."""
    from scipy.special import bdtrc

    return float(bdtrc(least - 1, trials, chance)) if least else 1.0
