"""Kaplan-Meier curves and the log-rank test.

Both are our own: lifelines takes longer to load than a small replay takes to learn, and its test
has no strata. The tests compare them with lifelines'.
"""

import math
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Mask
from oncodrift.stats.scale import reciprocal
from oncodrift.survival.risksets import FollowUp, RiskSets

MAX_POINTS = 200


class Curve(Struct, frozen=True, kw_only=True):
    """A group's steps with a 95% band, and the numbers at risk at the months of ``ticks``."""

    group: str
    patients: int
    events: int
    months: list[float]
    survival: list[float]
    low: list[float]
    high: list[float]
    ticks: list[float]
    at_risk: list[int]


def kaplan_meier(time: Floats, event: Mask, months: Floats) -> Floats:
    """Three rows: survival at ``months``, and Greenwood's 95% limits on the log-log scale."""
    steps, deaths = np.unique(time[event], return_counts=True)
    at_risk = len(time) - np.sort(time).searchsorted(steps)
    survival = np.cumprod(1 - deaths / at_risk)
    variance = np.cumsum(deaths * reciprocal((at_risk * (at_risk - deaths)).astype(np.float64)))
    with np.errstate(divide="ignore"):
        power = np.exp(NormalDist().inv_cdf(0.975) * np.sqrt(variance) / -np.log(survival))
    table = np.array([survival, survival**power, survival ** (1 / power)])
    from_start = np.pad(table, ((0, 0), (1, 0)), constant_values=1)
    return from_start[:, steps.searchsorted(months, "right")]


def _curve_months(time: Floats, event: Mask) -> Floats:
    """Where a curve steps, thinned to a bounded number of points."""
    months = np.unique(np.concatenate([[0, time.max()], time[event]]))
    places = np.linspace(0, len(months) - 1, min(len(months), MAX_POINTS)).round().astype(int)
    thinned: Floats = months[places]
    return thinned


def survival_curve(group: str, follow_up: FollowUp, longest: float) -> Curve:
    """One group's curve, on an axis that runs to ``longest`` months."""
    time, event, _ = follow_up
    months = _curve_months(time, event)
    spacing = next(
        (step for step in (1, 3, 6, 12, 24, 36, 60) if longest < 8 * step),
        120 * max(math.ceil(longest / 960), 1),
    )
    ticks = np.arange(longest // spacing + 1) * float(spacing)
    survival, low, high = kaplan_meier(time, event, months).round(6).tolist()
    return Curve(
        group=group,
        patients=len(time),
        events=int(event.sum()),
        months=months.tolist(),
        survival=survival,
        low=low,
        high=high,
        ticks=ticks.tolist(),
        at_risk=(time >= ticks[:, None]).sum(axis=1).tolist(),
    )


def log_rank_z(high: Mask, follow_up: FollowUp) -> float | None:
    """The stratified log-rank z, positive if ``high`` has excess events. None with no contrast."""
    if not follow_up.event.any():
        return None
    sets = RiskSets(follow_up)
    member = high[sets.order].astype(np.float64)
    at_risk = sets.sums(np.ones(len(member)), efron=False)
    share = sets.sums(member, efron=False) / at_risk
    variance = np.sum(share * (1 - share) * (at_risk - sets.tied) * reciprocal(at_risk - 1))
    return float((member[sets.events] - share).sum() / np.sqrt(variance)) if variance else None
