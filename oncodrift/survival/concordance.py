"""Harrell's concordance with its standard error, in O(n log^2 n).

lifelines' has neither strata nor an error.
"""

from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Floats, Ints
from oncodrift.survival.risksets import FollowUp


class Concordance(NamedTuple):
    """Harrell's C, and each patient's ``influence`` on it, whose norm is the jackknife error."""

    value: float
    influence: Floats


def concordance(risk: Floats, follow_up: FollowUp) -> Concordance | None:
    """Harrell's C over pairs within a stratum, or None if there is none. Ties count a half."""
    time, event, stratum = follow_up
    # A patient censored at the time of an event outlived it.
    exits = 2 * np.unique(time, return_inverse=True)[1] + ~event
    ranks = np.unique(risk, return_inverse=True)[1]
    right, pairs = np.zeros(len(risk)), np.zeros(len(risk))
    right[event], pairs[event] = _later_and_lower(
        exits, ranks, stratum, np.arange(len(risk)), np.flatnonzero(event)
    )
    total = pairs.sum()
    if not total:
        return None
    value = float(right.sum() / total)
    as_survivor, pairs_as_survivor = _later_and_lower(
        exits.max() - exits,
        ranks.max() - ranks,
        stratum,
        np.flatnonzero(event),
        np.arange(len(risk)),
    )
    return Concordance(value, (right + as_survivor - value * (pairs + pairs_as_survivor)) / total)


def _later_and_lower(
    exits: Ints, ranks: Ints, stratum: Ints, others: Ints, asked: Ints
) -> tuple[Floats, Ints]:
    """For each of ``asked``: the ``others`` who exit later with a lower rank, and all who do."""
    span, levels = int(exits.max(initial=0)) + 1, int(ranks.max(initial=0)).bit_length()
    codes = (stratum << levels) + ranks

    def later(shift: int, groups: Ints, own_exits: Ints) -> Ints:
        keys = np.sort((codes[others] >> shift) * span + exits[others])
        return keys.searchsorted((groups + 1) * span) - keys.searchsorted(
            groups * span + own_exits, "right"
        )

    own, own_exits = codes[asked], exits[asked]
    lower = later(0, own, own_exits) / 2
    # A lower rank first differs from this one at a bit where this one has a 1.
    for shift in range(levels):
        ones = np.flatnonzero(own >> shift & 1)
        lower[ones] += later(shift, (own[ones] >> shift) - 1, own_exits[ones])
    return lower, later(levels, own >> levels, own_exits)
