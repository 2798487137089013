"""The paper's own analysis (section 2.6), which tests a score on the patients that chose it."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from oncodrift.stats.intervals import Estimate
from oncodrift.survival.curves import Curve, survival_curve
from oncodrift.survival.fitting import PatientTable, fit_rule, in_spreads
from oncodrift.survival.model import RiskModel
from oncodrift.survival.ridge import NoFit
from oncodrift.survival.validation import concordance_estimate, hazard_ratio


class InSample(Struct, frozen=True, kw_only=True):
    """The paper's figures, which are optimistic by construction and no evidence of anything.

    Unless ``current``, no gene passes the screen now, and these are the last that did.
    """

    design: str = "in-sample"
    genes: list[str]
    current: bool
    concordance: Estimate | None
    log_rank_p: float
    hazard_ratio: Estimate | None
    curves: list[Curve]


def paper_analysis(
    training: PatientTable, names: Sequence[str], earlier: RiskModel | None = None
) -> InSample | None:
    """Screen, score, split at the median and compare. If no gene passes, ``earlier`` stands in."""
    time, event, _ = follow_up = training.follow_up
    if not len(time):
        return None
    genes = in_spreads(training.columns(training.panel))[0]
    try:
        fit = fit_rule("paper", genes[:, :0], genes, follow_up)
        chosen, scores, current = training.panel[fit.genes != 0], fit.scores, True
    except NoFit:
        if earlier is None or earlier.main is None:
            return None
        chosen, current = earlier.genes[earlier.main.weights != 0], False
        scores = np.nan_to_num(training.columns(earlier.genes)) @ earlier.main.weights
    high = scores > np.median(scores)
    if not high.any():
        return None

    from lifelines.statistics import logrank_test

    groups = {"low": follow_up.take(~high), "high": follow_up.take(high)}
    return InSample(
        genes=[names[gene] for gene in chosen],
        current=current,
        concordance=concordance_estimate(scores, follow_up),
        log_rank_p=float(logrank_test(time[high], time[~high], event[high], event[~high]).p_value),
        hazard_ratio=hazard_ratio(high, follow_up),
        curves=[survival_curve(name, group, time.max()) for name, group in groups.items()],
    )
