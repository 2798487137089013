"""ComBat (Johnson, Li and Rabinovic 2007): parametric empirical Bayes removal of batch effects."""

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.stats.blocks import blocks
from oncodrift.stats.class_moments import class_moments
from oncodrift.stats.linear import factor_design, fit_cells

_TOLERANCE = 1e-6


def _shrink(shift: Floats, squares: Floats, size: int) -> tuple[Floats, Floats]:
    """One batch's posterior shift and variance, from its standardised means and squares.

    The priors, a normal and an inverse gamma, are fitted across genes by their moments.
    """
    prior_shift, prior_spread = shift.mean(), shift.var(ddof=1)
    variance = squares / (size - 1)
    shape = 2 + variance.mean() ** 2 / max(variance.var(ddof=1), 1e-12)
    scale = variance.mean() * (shape - 1)
    for _ in range(1000):
        trust = size * prior_spread / (size * prior_spread + variance)
        posterior = prior_shift + trust * (shift - prior_shift)
        previous = variance
        variance = (scale + (squares + size * (shift - posterior) ** 2) / 2) / (
            size / 2 + shape - 1
        )
        if np.abs(variance / previous - 1).max() < _TOLERANCE:
            break
    return posterior, variance


def combat(values: Values, batches: Ints, codes: Ints) -> Values:
    """Remove each batch's shift and scale from each gene, and keep what the classes explain.

    Class and batch must not be wholly confounded, and each batch needs two samples. As in sva, a
    gene that is constant within some batch is left as it is.
    """
    design = factor_design(batches, codes)
    cells = class_moments(values, design.cells)
    fit = fit_cells(cells, design.matrix)
    sizes = np.bincount(batches)
    in_batch = design.matrix[:, : len(sizes)].T
    effects = fit.coefficients[: len(sizes)]
    # What each cell would hold with the average batch's effect in place of its own.
    expected = (
        design.matrix @ fit.coefficients + sizes @ effects / len(values) - in_batch.T @ effects
    )
    deviation = np.sqrt(fit.squares / len(values))
    varies = (class_moments(values, batches).squares > 0).all(axis=0) & (deviation > 1e-9)
    if varies.sum() < 2:
        return values

    gains, offsets = np.ones((len(sizes), values.shape[1])), np.zeros_like(expected)
    for batch, size in enumerate(sizes):
        own = np.flatnonzero(in_batch[batch])
        gaps = (cells.means[own] - expected[own])[:, varies] / deviation[varies]
        shift = cells.sizes[own] @ gaps / size
        squares = cells.squares[own].sum(axis=0)[varies] / deviation[varies] ** 2
        shift, variance = _shrink(shift, squares + cells.sizes[own] @ (gaps - shift) ** 2, size)
        gains[batch, varies] = variance**-0.5
        offsets[own] = expected[own] * (1 - gains[batch])
        offsets[np.ix_(own, varies)] -= shift * deviation[varies] * gains[batch, varies]

    adjusted = np.empty_like(values)
    for block in blocks(*values.shape):
        adjusted[block] = values[block] * gains[batches[block]] + offsets[design.cells[block]]
    return adjusted
