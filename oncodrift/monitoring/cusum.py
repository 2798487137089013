"""Page's CUSUM test of whether a rate of failures has changed, and since when."""

import math
from collections.abc import Sequence


def changed_for(failures: Sequence[bool], old: float, new: float, odds: float) -> int:
    """How many of the latest observations fail at the ``new`` rate and not the ``old``, or 0.

    They must be at least ``odds`` times as likely under the new rate. While the old rate holds,
    more than ``odds`` observations pass between false findings, on average (Page, 1954).

    >>> changed_for([False] * 20 + [True] * 6, old=0.1, new=0.5, odds=1000)
    6
    >>> changed_for([False] * 20 + [True] * 2, old=0.1, new=0.5, odds=1000)
    0
    """
    steps = math.log((1 - new) / (1 - old)), math.log(new / old)
    total, best, length = 0.0, math.log(odds), 0
    for count, failed in enumerate(reversed(failures), 1):
        total += steps[failed]
        if total >= best:
            best, length = total, count
    return length
