"""Whether a gene differs among the classes at all, for every gene at once."""

from typing import NamedTuple

import numpy as np
from scipy import special

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.stats.blocks import blocks
from oncodrift.stats.class_moments import ClassMoments, ratio


class GeneTest(NamedTuple):
    """Each gene's test statistic and p-value."""

    statistic: Floats
    p: Floats


def f_test(explained: Floats, df: int, residual: Floats, residual_df: int) -> GeneTest:
    """From sums of squares. With no degree of freedom on either side there is no evidence."""
    if min(df, residual_df) < 1:
        return GeneTest(np.zeros_like(explained), np.ones_like(explained))
    f = ratio(np.maximum(explained, 0) / df, residual / residual_df)
    return GeneTest(f, special.fdtrc(df, residual_df, f))


def anova(moments: ClassMoments) -> GeneTest:
    within = moments.squares.sum(axis=0)
    return f_test(moments.between_squares, len(moments.sizes) - 1, within, moments.residual_df)


def _centred_ranks(ordered: Ints) -> Floats:
    """The rank of each place in sorted rows, less the mean rank. Ties share their mean."""
    places = ordered.shape[1]
    ranks = np.tile(np.arange(places) - (places - 1) / 2, len(ordered))
    repeats = np.zeros(ordered.size + 1, bool)
    np.equal(ordered[:, 1:], ordered[:, :-1], out=repeats[:-1].reshape(ordered.shape)[:, 1:])
    tied = np.flatnonzero(repeats[:-1] | repeats[1:])
    starts = np.flatnonzero(~repeats[tied])
    lengths = np.diff(starts, append=len(tied))
    ranks[tied] = np.repeat(ranks[tied[starts]] + (lengths - 1) / 2, lengths)
    return ranks.reshape(ordered.shape)


def kruskal_wallis(values: Values, codes: Ints) -> GeneTest:
    """H with the correction for ties: (n - 1) times the share of rank variance between classes."""
    samples, genes = values.shape
    sizes = np.bincount(codes)
    statistic = np.empty(genes)
    for block in blocks(genes, 2 * samples):
        # Each value's order-preserving bits go above its class code in one integer. A plain sort
        # then carries the codes along, several times faster than an argsort. Adding zero turns
        # -0.0 into 0.0.
        bits = np.add(values[:, block], 0, dtype=np.float32).view(np.int32)
        bits ^= (bits >> 31) & 0x7FFFFFFF
        keys = bits.T.astype(np.int64, order="C")
        keys <<= 32
        keys |= codes
        keys.sort(axis=1)
        ranks = _centred_ranks(keys >> 32)
        keys &= 0xFFFFFFFF
        keys += len(sizes) * np.arange(len(keys))[:, None]
        sums = np.bincount(keys.ravel(), ranks.ravel()).reshape(len(keys), -1)
        total = np.einsum("gs,gs->g", ranks, ranks)
        statistic[block] = (samples - 1) * ratio(sums**2 @ (1 / sizes), total)
    return GeneTest(statistic, special.chdtrc(len(sizes) - 1, statistic))
