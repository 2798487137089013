"""How well risks that were given without sight of the outcomes agree with them."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Mask
from oncodrift.stats.intervals import Z95, Estimate
from oncodrift.stats.significance import p_value
from oncodrift.survival.concordance import Concordance, concordance
from oncodrift.survival.curves import Curve, kaplan_meier, log_rank_z, survival_curve
from oncodrift.survival.fitting import MIN_AT_RISK
from oncodrift.survival.model import Risk
from oncodrift.survival.risksets import FollowUp
from oncodrift.survival.screen import screen_genes

MIN_SCORED_EVENTS = 5  # with fewer, the large-sample intervals and tests mean nothing
PERIODS, MIN_PERIOD_EVENTS = 4, 10


class AddedValue(Struct, frozen=True):
    """Concordance of subtype and age alone, of those with the genes, and the paired gain."""

    clinical: Estimate
    combined: Estimate
    gain: Estimate


class SurvivalCheck(Struct, frozen=True):
    """The mean probability that a group was given at a horizon, beside its Kaplan-Meier one."""

    months: float
    group: str
    patients: int
    predicted: float
    observed: Estimate


class Period(Struct, frozen=True):
    """The hazard ratio of high against low risk within one stretch of follow-up."""

    start: float
    stop: float
    hazard_ratio: Estimate


class RiskValidation(Struct, frozen=True, kw_only=True):
    """Out-of-sample figures. One that the outcomes cannot support is None.

    ``slope`` is the Cox coefficient of the risk, 1 if its scale is right. A small
    ``proportional_hazards_p`` says that the risk's effect changes with time. If
    ``permutations`` is not zero, ``log_rank_p`` comes from that many shuffles of the outcomes.
    """

    patients: int
    events: int
    concordance: Estimate | None = None
    log_rank_p: float | None = None
    permutations: int = 0
    hazard_ratio: Estimate | None = None
    slope: Estimate | None = None
    proportional_hazards_p: float | None = None
    added_value: AddedValue | None = None
    curves: list[Curve] = []
    periods: list[Period] = []
    calibration: list[SurvivalCheck] = []


def interval(value: float, error: float) -> Estimate | None:
    value, reach = float(value), Z95 * float(error)
    return Estimate(value, value - reach, value + reach) if math.isfinite(value + reach) else None


def hazard_ratio_from_log(coefficient: float, error: float) -> Estimate | None:
    """A hazard ratio from its logarithm; None if the fit has no finite one."""
    log = interval(coefficient, error)
    if log is None or max(-log.low, log.high) > 50:
        return None
    return Estimate(math.exp(log.value), math.exp(log.low), math.exp(log.high))


def validate(given: Sequence[Risk], follow_up: FollowUp, widen: float = 1.0) -> RiskValidation:
    """Score the patients who were given a risk. ``widen`` multiplies the headline errors."""
    follow_up = follow_up.take(np.array([risk.risk is not None for risk in given], bool))
    given = [risk for risk in given if risk.risk is not None]
    time, event, _ = follow_up
    if event.sum() < MIN_SCORED_EVENTS:
        return RiskValidation(patients=len(given), events=int(event.sum()))
    scores = np.array([(risk.risk, risk.clinical, risk.combined) for risk in given], np.float64)
    high = np.array([risk.group == "high" for risk in given])
    groups = {name: rows for name, rows in (("low", ~high), ("high", high)) if rows.any()}
    fit = screen_genes(scores[:, :1], follow_up)
    return RiskValidation(
        patients=len(given),
        events=int(event.sum()),
        concordance=concordance_estimate(scores[:, 0], follow_up, widen),
        log_rank_p=p_value(log_rank_z(high, follow_up)),
        hazard_ratio=hazard_ratio(high, follow_up, widen),
        slope=interval(fit.coefficient[0], widen * fit.error[0]),
        proportional_hazards_p=p_value(fit.trend_z[0]),
        added_value=_added_value(scores[:, 1], scores[:, 2], follow_up, widen),
        curves=[
            survival_curve(name, follow_up.take(rows), time.max()) for name, rows in groups.items()
        ],
        periods=_periods(high, follow_up),
        calibration=_calibration(given, groups, follow_up),
    )


def concordance_estimate(risk: Floats, follow_up: FollowUp, widen: float = 1.0) -> Estimate | None:
    found = concordance(risk, follow_up)
    return None if found is None else _bounded(found, 0, widen)


def hazard_ratio(high: Mask, follow_up: FollowUp, widen: float = 1.0) -> Estimate | None:
    fit = screen_genes(high[:, None].astype(np.float64), follow_up)
    return hazard_ratio_from_log(fit.coefficient[0], widen * fit.error[0])


def _bounded(found: Concordance, least: float, widen: float) -> Estimate:
    reach = Z95 * widen * float(np.linalg.norm(found.influence))
    return Estimate(found.value, max(found.value - reach, least), min(found.value + reach, 1.0))


def _added_value(
    clinical: Floats, combined: Floats, follow_up: FollowUp, widen: float
) -> AddedValue | None:
    alone, both = concordance(clinical, follow_up), concordance(combined, follow_up)
    if alone is None or both is None or not np.ptp(clinical) > 0:
        return None
    gain = Concordance(both.value - alone.value, both.influence - alone.influence)
    return AddedValue(
        _bounded(alone, 0, widen), _bounded(both, 0, widen), _bounded(gain, -1, widen)
    )


def _periods(high: Mask, follow_up: FollowUp) -> list[Period]:
    """Stretches with equal numbers of events."""
    time, event, stratum = follow_up
    count = min(PERIODS, int(event.sum()) // MIN_PERIOD_EVENTS)
    periods, start = [], -math.inf
    for stop in np.unique(np.quantile(time[event], np.arange(1, count + 1) / max(count, 1))):
        within = FollowUp(time, event & (start < time) & (time <= stop), stratum)
        if found := hazard_ratio(high, within):
            periods.append(Period(max(start, 0.0), float(stop), found))
        start = float(stop)
    return periods


def _calibration(
    given: Sequence[Risk], groups: dict[str, Mask], follow_up: FollowUp
) -> list[SurvivalCheck]:
    found = []
    for horizon in sorted({months for risk in given for months in risk.survival}, key=float):
        months = float(horizon)
        predicted = np.array([risk.survival.get(horizon, np.nan) for risk in given])
        for group, members in groups.items():
            rows = members & ~np.isnan(predicted)
            time, event, _ = follow_up.take(rows)
            if (time >= months).sum() >= MIN_AT_RISK:
                observed = Estimate(*kaplan_meier(time, event, np.array([months]))[:, 0].tolist())
                mean = float(predicted[rows].mean())
                found.append(SurvivalCheck(months, group, len(time), mean, observed))
    return found
