"""Whether differences between batches can be told apart from those between classes."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.sparse import csgraph

from oncodrift.arrays import Ints
from oncodrift.stats.linear import factor_design


@dataclass(frozen=True, slots=True)
class Confounding:
    """How unevenly the classes are spread over the batches.

    ``counts`` is classes by batches, and ``strength`` is Cramér's V of that table. ``total`` means
    that some difference between classes is also a difference between batches, with no sample to
    tell the two apart.
    """

    counts: Ints
    strength: float
    p: float
    total: bool

    @property
    def partial(self) -> bool:
        return self.strength >= 0.3 and self.p < 0.05


def confounding(codes: Ints, batches: Ints) -> Confounding:
    counts = stats.contingency.crosstab(codes, batches).count
    design = factor_design(codes, batches)
    return Confounding(
        counts,
        stats.contingency.association(counts),
        float(stats.chi2_contingency(counts).pvalue),
        design.rank < design.matrix.shape[1],
    )


def separable_batches(codes: Ints, batches: Ints) -> Ints:
    """The batches, with those merged whose difference cannot be told from one between classes.

    Shared classes link batches into groups. Offsets inside a group can be estimated and offsets
    between groups cannot, so each group's largest batch takes the same code.
    """
    counts = stats.contingency.crosstab(codes, batches).count
    groups = csgraph.connected_components(counts.T @ counts)[1]
    by_size = np.argsort(-counts.sum(axis=0), kind="stable")
    anchors = by_size[np.unique(groups[by_size], return_index=True)[1]]
    return np.unique(np.where(np.isin(batches, anchors), -1, batches), return_inverse=True)[1]
