"""Kaplan-Meier curves and the log-rank test, which every summary of a stream needs.

lifelines would add over a second of imports, and its log-rank test has no strata.
"""

import math

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Mask
from oncodrift.stats.intervals import Z95
from oncodrift.stats.scaling import reciprocal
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
    at_risk = (len(time) - np.sort(time).searchsorted(steps)).astype(np.float64)
    survival = np.cumprod(1 - deaths / at_risk)
    error = np.sqrt(np.cumsum(deaths * reciprocal(at_risk * (at_risk - deaths))))
    power = np.exp(Z95 * error * reciprocal(-np.log(np.where(survival > 0, survival, 1))))
    limits = np.hstack([np.ones((3, 1)), [survival, survival**power, survival ** (1 / power)]])
    table: Floats = limits[:, steps.searchsorted(months, "right")]
    return table


def curve_months(time: Floats, event: Mask) -> Floats:
    """Where a curve steps, thinned to a bounded number of points."""
    months = np.unique(np.concatenate([[0, time.max()], time[event]]))
    places = np.linspace(0, len(months) - 1, min(len(months), MAX_POINTS)).round().astype(int)
    thinned: Floats = months[places]
    return thinned


def describe_curve(group: str, time: Floats, event: Mask, table: Floats, longest: float) -> Curve:
    """``table`` holds survival and its limits at :func:`curve_months`."""
    spacing = next(
        (step for step in (1, 3, 6, 12, 24, 36, 60) if longest < 8 * step),
        120 * max(math.ceil(longest / 960), 1),
    )
    ticks = np.arange(longest // spacing + 1) * float(spacing)
    survival, low, high = table.round(6).tolist()
    return Curve(
        group=group,
        patients=len(time),
        events=int(event.sum()),
        months=curve_months(time, event).tolist(),
        survival=survival,
        low=low,
        high=high,
        ticks=ticks.tolist(),
        at_risk=(time >= ticks[:, None]).sum(axis=1).tolist(),
    )


def log_rank_z(high: Mask, follow_up: FollowUp) -> float | None:
    """Stratified; positive when ``high`` has more events than expected. None with no contrast."""
    if not follow_up.event.any():
        return None
    sets = RiskSets(follow_up)
    member = high[sets.order].astype(np.float64)
    at_risk = sets.sums(np.ones(len(member)), efron=False)
    share = sets.sums(member, efron=False) / at_risk
    variance = np.sum(share * (1 - share) * (at_risk - sets.tied) * reciprocal(at_risk - 1))
    return float((member[sets.events] - share).sum() / np.sqrt(variance)) if variance else None
