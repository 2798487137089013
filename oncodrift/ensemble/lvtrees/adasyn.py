"""ADASYN (He et al. 2008): synthetic samples for small classes, most where they are hardest."""

import numpy as np

from oncodrift.arrays import Ints, Values

_NEIGHBOURS = 5


def _nearest(gaps: Values, count: int) -> Ints:
    return np.argpartition(gaps, count - 1)[:, :count]


def adasyn(values: Values, codes: Ints, rng: np.random.Generator) -> tuple[Values, Ints]:
    """The samples given, then synthetic ones that bring each class to the size of the largest.

    The published method is undefined for a class with no neighbours from another class, which here
    is sampled evenly, and for a class of one, which is repeated.
    """
    sizes = np.bincount(codes)
    norms = np.einsum("sg,sg->s", values, values)
    parts, part_codes = [values], [codes]
    for code in np.flatnonzero(sizes < sizes.max()):
        own = np.flatnonzero(codes == code)
        gaps = norms - 2 * values[own] @ values.T
        gaps[np.arange(len(own)), own] = np.inf
        hardness = (codes[_nearest(gaps, min(_NEIGHBOURS, len(codes) - 1))] != code).sum(axis=1)
        shares = np.cumsum(hardness if hardness.any() else np.ones(len(own)))
        needed = sizes.max() - len(own)
        seeds = shares.searchsorted((np.arange(needed) + 0.5) / needed * shares[-1])
        kin = own[_nearest(gaps[:, own], min(_NEIGHBOURS, max(len(own) - 1, 1)))]
        start, end = values[own[seeds]], values[kin[seeds, rng.integers(kin.shape[1], size=needed)]]
        parts.append(start + (end - start) * rng.random((needed, 1), np.float32))
        part_codes.append(np.full(needed, code))
    return np.vstack(parts), np.concatenate(part_codes)
