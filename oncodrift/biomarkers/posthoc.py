"""Which classes differ: Dunnett's test against a control, and Games-Howell between all pairs."""

from dataclasses import dataclass

import numpy as np

from oncodrift.arrays import Floats, Ints
from oncodrift.stats.blocks import blocks
from oncodrift.stats.class_moments import ClassMoments, ratio
from oncodrift.stats.omnibus import GeneTest
from oncodrift.stats.significance import welch
from oncodrift.stats.tails import against_control_tail, all_pairs_tail


def dunnett(moments: ClassMoments, control: int) -> GeneTest:
    """Dunnett's two-sided test, as classes by genes. The control's row has t = 0 and p = 1."""
    sizes = moments.sizes
    error = np.sqrt(np.outer(1 / sizes + 1 / sizes[control], moments.pooled_variance))
    t = ratio(moments.means - moments.means[control], error)
    tail = against_control_tail(np.delete(sizes, control), sizes[control])
    return GeneTest(t, tail(np.abs(t), np.array(max(moments.residual_df, 1.0))))


def games_howell(moments: ClassMoments, genes: slice | Ints = slice(None)) -> GeneTest:
    """The Games-Howell test, as pairs by genes. Pairs are in the order of ``triu_indices``."""
    first, second = np.triu_indices(len(moments.sizes), 1)
    sizes, means = moments.sizes[:, None], moments.means[:, genes]
    errors = moments.squares[:, genes] / (np.maximum(sizes - 1, 1) * sizes)
    t, df = welch(
        means[first] - means[second], (errors[first], errors[second]), (sizes[first], sizes[second])
    )
    return GeneTest(t, all_pairs_tail(len(sizes))(np.abs(t), df))


@dataclass(frozen=True, slots=True)
class Extremes:
    """For each gene, the class with the highest mean (row 0) and with the lowest (row 1).

    ``p`` is the largest Games-Howell p-value between that class and any other, so a small one makes
    the gene class-enhanced. ``p_among_rest`` is the smallest between two of the other classes.
    """

    codes: Ints
    p: Floats
    p_among_rest: Floats


def extremes(moments: ClassMoments) -> Extremes:
    first, second = (side[:, None] for side in np.triu_indices(len(moments.sizes), 1))
    codes = np.array([moments.means.argmax(axis=0), moments.means.argmin(axis=0)])
    worst, best = np.empty((2, *codes.shape))
    for block in blocks(codes.shape[1], len(first)):
        p = games_howell(moments, block).p
        for row, code in enumerate(codes[:, block]):
            involved = (first == code) | (second == code)
            worst[row, block] = np.where(involved, p, 0).max(axis=0)
            best[row, block] = np.where(involved, 1, p).min(axis=0)
    return Extremes(codes, worst, best)
