"""Finding samples that are alike, among directions of unit length."""

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.groups.remainders import unit

LEAST_MEMBERS = 6
LEAST_LIKENESS = 0.15
"""The median cosine between the members of a new group."""

ABOVE_CHANCE = 3.5
"""It must also be this many standard deviations of the cosine between unrelated samples."""

MEMBER_SHARE = 0.6
"""A sample joins with this share of the members' own cosine with their mean."""

LEAST_GAP = 6.0
"""A group inside a class stands this many standard deviations off the class's other samples."""

SAME_PROFILE = 0.98
"""Two samples with this cosine are one profile that was sent twice."""


def likeness(directions: Values) -> float:
    """The median cosine between two of them, which a few close pairs cannot raise."""
    return float(np.median((directions @ directions.T)[np.triu_indices(len(directions), 1)]))


def axis_of(directions: Values) -> tuple[Values, float]:
    """Their mean direction, and the least cosine with it that a further member needs."""
    usual = max(float(np.median(_with_the_others(directions))), LEAST_LIKENESS)
    return unit(directions.sum(axis=0)), MEMBER_SHARE * usual


def strays(directions: Values) -> list[int]:
    """Those that could not have joined the others."""
    return np.flatnonzero(_with_the_others(directions) < axis_of(directions)[1]).tolist()


def _with_the_others(directions: Values) -> Values:
    """Each one's cosine with the mean of the others, as a newcomer has no part in the mean."""
    total = directions.sum(axis=0)
    products = directions @ total
    return np.asarray((products - 1) / np.sqrt(np.maximum(total @ total - 2 * products + 1, 1e-12)))


def chance_likeness(directions: Values) -> float:
    """The standard deviation of the cosine between two unrelated samples.

    It is high on a small panel, and where few samples have taught few factors. It is taken from the
    negative cosines, to which a group adds none.
    """
    cosines = directions @ directions.T
    negative = cosines[cosines < 0]
    seen = float(negative @ negative) / max(len(negative), 1)
    return float(np.sqrt(max(seen, 1 / max(int(np.count_nonzero(directions[-1])), 1))))


def cluster_around(directions: Values, patients: list[str | None]) -> list[int] | None:
    """The last sample with its nearest neighbours, each of another patient, if they are alike."""
    chosen: list[int] = []
    for near in np.argsort(-(directions @ directions[-1]), kind="stable").tolist():
        repeat = patients[near] is not None and any(patients[near] == patients[c] for c in chosen)
        if repeat or any(directions[near] @ directions[c] > SAME_PROFILE for c in chosen):
            continue
        chosen.append(near)
        if len(chosen) == LEAST_MEMBERS:
            return chosen if likeness(directions[chosen]) >= LEAST_LIKENESS else None
    return None


def cluster_inside(directions: Values) -> Ints | None:
    """The branch of an average-linkage tree that stands clearest of the rest, if one does.

    A tight branch is not enough, since either end of a continuum is one. There must be a gap.
    """
    from scipy.cluster.hierarchy import linkage, to_tree

    cosines = (directions @ directions.T).astype(np.float64)
    distinct = np.flatnonzero(~np.tril(cosines > SAME_PROFILE, -1).any(axis=1))
    count, cosines = len(distinct), cosines[np.ix_(distinct, distinct)]
    if count < 2 * LEAST_MEMBERS:
        return None
    tree = linkage(np.maximum(1 - cosines[np.triu_indices(count, 1)], 0), "average")
    np.fill_diagonal(cosines, 0)
    best, most = None, 0.0
    for branch in to_tree(tree, rd=True)[1]:
        if LEAST_MEMBERS <= branch.count <= count - LEAST_MEMBERS:
            members = np.array(branch.pre_order())
            contrast, gap = _standing(cosines, members)
            if contrast >= LEAST_LIKENESS and gap >= LEAST_GAP and contrast * gap > most:
                best, most = distinct[members], contrast * gap
    return best


def _standing(cosines: Floats, members: Ints) -> tuple[float, float]:
    """How much more like the members a member is than another sample; and that in deviations."""
    totals = cosines[:, members].sum(axis=1)
    within, outside = (
        totals[members] / (len(members) - 1),
        np.delete(totals, members) / len(members),
    )
    contrast = float(within.mean() - outside.mean())
    return contrast, contrast / float(np.sqrt((within.var() + outside.var()) / 2) + 1e-9)
