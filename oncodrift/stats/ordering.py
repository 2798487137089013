"""The few largest of many values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oncodrift.arrays import Ints


def largest(values: NDArray[np.floating[Any]], count: int) -> Ints:
    """The places of so many values with no NaN, from the largest down. Ties go to the earlier.

    It is the start of a stable ``argsort``, which takes several times as long.

    >>> largest(np.array([1.0, 3, 2, 3, 2]), 3).tolist()
    [1, 3, 2]
    """
    least = np.partition(values, -count)[-count] if 0 < count < len(values) else -np.inf
    places = np.flatnonzero(values >= least)
    return places[np.argsort(-values[places], kind="stable")[:count]]
