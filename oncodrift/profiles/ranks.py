"""Within-sample ranks as normal scores: no other sample, log or library size changes them."""

from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np

from oncodrift.arrays import Ints, Values

STEPS = 1 << 14
LARGEST = np.iinfo(np.int32).max


@cache
def _quantiles() -> Values:
    quantile = NormalDist().inv_cdf
    lower = np.array([quantile((step + 0.5) / STEPS) for step in range(STEPS // 2)], np.float32)
    return np.concatenate([lower, -lower[::-1]])


@lru_cache(maxsize=8)
def _ladder(genes: int) -> Values:
    """The score at each half rank among so many genes."""
    return _quantiles()[(np.arange(2 * genes) * (STEPS / 2 / genes)).astype(np.int64)]


def _sorted(values: Values) -> tuple[Ints, Ints]:
    """The measured genes in ascending order, and a level for each that only its ties share.

    One sort of integers that hold the level above the gene's number takes half the time of
    ``argsort``. A float's bits order like the float, once its sign is taken out and applied.
    """
    measured, genes = values == values, np.arange(len(values))
    if not measured.all():
        values = values.take(genes := np.flatnonzero(measured))
    bits = values.astype(np.float32, copy=False).view(np.int32)
    keys = np.left_shift((bits & LARGEST) * (bits >> 31 | 1), 32, dtype=np.int64)
    keys |= genes
    keys.sort()
    return keys & LARGEST, keys >> 32


def normal_scores(values: Values) -> Values:
    """The normal quantile of each gene's mid-rank among the measured genes of one profile."""
    scores = np.full(len(values), np.nan, np.float32)
    order, levels = _sorted(values)
    if len(order):
        # Tied genes fill the places from one edge to the next, and share the middle of them.
        edges = np.flatnonzero(np.concatenate([[True], levels[1:] != levels[:-1], [True]]))
        middles = _ladder(len(order)).take(edges[:-1] + edges[1:])
        scores[order] = middles.repeat(edges[1:] - edges[:-1])
    return scores


def score_rows(values: Values, *, copy: bool = True) -> Values:
    """The normal scores of each profile in samples by genes. Without ``copy``, in their place."""
    scores = np.empty(values.shape, np.float32) if copy else values
    for row, profile in enumerate(values):
        scores[row] = normal_scores(profile)
    return scores
