"""Differential expression of each class against the rest, as RanBALL does it with limma."""

from dataclasses import dataclass

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.biomarkers.moderated import against_the_rest, moderated_t
from oncodrift.biomarkers.voom import voom_precisions
from oncodrift.stats.linear import contrast, factor_design, weighted_contrast
from oncodrift.stats.significance import false_discovery_rates


@dataclass(frozen=True, slots=True)
class Differential:
    """Each class against the rest, as classes by genes. ``fdr`` is within one class."""

    log_fold_change: Floats
    t: Floats
    p: Floats
    fdr: Floats

    def directions(self, fdr: float, fold_change: float) -> Ints:
        """1 for up, -1 for down, and 0 where either threshold is not met.

        The rate must also hold over all classes together, or each would be one more chance of a
        list where there is nothing to find.
        """
        overall = false_discovery_rates(self.p.ravel()).reshape(self.p.shape)
        passes = (np.maximum(self.fdr, overall) < fdr) & (
            np.abs(self.log_fold_change) > fold_change
        )
        return np.where(passes, np.sign(self.t), 0).astype(np.int64)


def differential_expression(
    logs: Values, codes: Ints, batches: Ints | None = None, libraries: Floats | None = None
) -> Differential:
    """The moderated t of each class against the rest, with the batches as terms of the model.

    With ``libraries``, voom weighs ``logs`` as log CPM.
    """
    design = factor_design(codes, batches)
    weights = against_the_rest(np.bincount(codes), design.matrix.shape[1])
    if libraries is None:
        fit = contrast(logs, design, weights)
    else:
        fit = weighted_contrast(logs, voom_precisions(logs, libraries, design), design, weights)
    t, p = moderated_t(fit)
    return Differential(fit.effects, t, p, np.array([false_discovery_rates(row) for row in p]))
