"""The scale of a risk, learned from patients whom the model had not seen.

A Cox fit orders patients well long before it knows how far apart they are: its own coefficients
overstate the differences, most of all with few events. So a fit gives only a standard score, and
the log hazard ratio per standard deviation of that score is estimated here.
"""

import numpy as np

from oncodrift.arrays import Floats
from oncodrift.survival.risksets import FollowUp, RiskSets, hazard_weights

TYPICAL_SCALE = 0.2
"""The prior's median: a hazard ratio of 1.22 per standard deviation, as is usual from genes."""

PRIOR_WIDTH, PRIOR_DEGREES = 0.4, 4
"""The prior on the log of the scale is Student's t, whose tails soon yield to a strong signal."""

RECENT_EVENTS = 150
"""A stream's scale comes from its latest patients, back to this many events."""

_LOG_RATIOS = np.linspace(-3.5, 3.5, 141)


def held_out_scale(scores: Floats, follow_up: FollowUp) -> float:
    """The posterior mean of the Cox coefficient of held-out scores. NaN scores are left out."""
    scales = TYPICAL_SCALE * np.exp(_LOG_RATIOS)
    belief = -(PRIOR_DEGREES + 1) / 2 * np.log1p((_LOG_RATIOS / PRIOR_WIDTH) ** 2 / PRIOR_DEGREES)
    scored = ~np.isnan(scores)
    if follow_up.event[scored].any():
        sets = RiskSets(follow_up.take(scored))
        weights = hazard_weights(np.outer(scores[scored][sets.order], scales))
        belief += np.log(weights[sets.events] / sets.sums(weights)).sum(axis=0)
    return float(np.average(scales, weights=np.exp(belief - belief.max())))


def recent_scale(scores: Floats, follow_up: FollowUp) -> float:
    """:func:`held_out_scale` for patients in order of arrival, of whom only the latest count."""
    events_after = np.cumsum((follow_up.event & ~np.isnan(scores))[::-1])[::-1]
    return held_out_scale(np.where(events_after <= RECENT_EVENTS, scores, np.nan), follow_up)
