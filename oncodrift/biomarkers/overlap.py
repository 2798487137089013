"""How much lists of genes have in common."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Mask
from oncodrift.stats.intervals import wilson_interval


class Overlap(NamedTuple):
    """Two lists' shared genes and Dice coefficient, with its 95% interval."""

    first: str
    second: str
    shared: int
    dice: float
    low: float
    high: float


def dice_overlaps(lists: Mapping[str, Mask]) -> list[Overlap]:
    """Each pair of lists that are not empty, with a 95% interval.

    Jaccard's J is a binomial proportion of the genes in either list, and Dice is 2J / (1 + J).
    """
    overlaps = []
    for first, second in combinations([name for name in lists if lists[name].any()], 2):
        shared = int(np.count_nonzero(lists[first] & lists[second]))
        either = int(np.count_nonzero(lists[first] | lists[second]))
        jaccard = shared / either, *wilson_interval(shared, either)
        overlaps.append(Overlap(first, second, shared, *(2 * j / (1 + j) for j in jaccard)))
    return overlaps


def intersections(lists: Mapping[str, Mask]) -> list[tuple[tuple[str, ...], int]]:
    """The regions of the lists' Venn diagram, largest first: which lists, and how many genes."""
    members = np.column_stack(list(lists.values()))
    regions, sizes = np.unique(members[members.any(axis=1)], axis=0, return_counts=True)
    names = np.array(list(lists), dtype=object)
    return [(tuple(names[regions[i]]), int(sizes[i])) for i in np.argsort(-sizes, kind="stable")]
