"""Whether batches differ, in single genes and in the principal components."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.stats.class_moments import class_moments, gene_variances, ratio
from oncodrift.stats.linear import factor_design, fit_cells
from oncodrift.stats.omnibus import GeneTest, f_test
from oncodrift.stats.significance import false_discovery_rates

_COMPONENTS = 5
_PCA_GENES = 2000


def two_way_anova(values: Values | Floats, codes: Ints, batches: Ints) -> tuple[GeneTest, GeneTest]:
    """The class effect given the batches, and the batch effect given the classes."""
    design = factor_design(codes, batches)
    cells = class_moments(values, design.cells)
    residual = fit_cells(cells, design.matrix).squares

    def beyond(factor: Ints) -> GeneTest:
        levels = np.zeros((len(design.matrix), factor.max() + 1))
        levels[design.cells, factor] = 1
        explained = fit_cells(cells, levels).squares - residual
        return f_test(explained, design.rank - levels.shape[1], residual, design.residual_df)

    return beyond(batches), beyond(codes)


@dataclass(frozen=True, slots=True)
class BatchCheck:
    """Scores on the first principal components, with their shares of variance and batch p-values.

    ``genes`` counts the genes with a batch effect at the chosen false-discovery rate.
    """

    scores: Floats
    shares: Floats
    p: Floats
    genes: int


def check_batches(values: Values, codes: Ints, batches: Ints, fdr: float) -> BatchCheck:
    variable = values[:, np.argsort(-gene_variances(values))[:_PCA_GENES]]
    scores, shares = principal_components(variable, _COMPONENTS)
    affected = false_discovery_rates(two_way_anova(values, codes, batches)[1].p) < fdr
    return BatchCheck(
        scores, shares, two_way_anova(scores, codes, batches)[1].p, int(affected.sum())
    )


def principal_components(values: Values, count: int) -> tuple[Floats, Floats]:
    """The samples' scores on the leading components, and each component's share of variance."""
    centred = values - values.mean(axis=0)
    left, sizes, _ = randomized_svd(centred, min(count, *centred.shape), random_state=0)
    return (left * sizes).astype(np.float64), ratio(sizes**2.0, np.sum(centred**2, dtype=float))
