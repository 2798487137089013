"""One linear model fitted to every gene.

A design made of classes and batches has few distinct rows. Samples that share a row form a cell,
and least squares needs only each cell's sums, so a fit costs one pass over the data.
"""

from dataclasses import dataclass

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.stats.blocks import blocks
from oncodrift.stats.class_moments import ClassMoments, class_moments


@dataclass(frozen=True, slots=True)
class CellDesign:
    """A design matrix with each distinct row once. ``cells`` gives each sample's row."""

    cells: Ints
    matrix: Floats

    @property
    def rank(self) -> int:
        return int(np.linalg.matrix_rank(self.matrix))

    @property
    def residual_df(self) -> int:
        return len(self.cells) - self.rank


def factor_design(first: Ints, second: Ints | None = None) -> CellDesign:
    """A column for each level of ``first``, then for each level of ``second`` after its first."""
    if second is None:
        second = np.zeros_like(first)
    levels, cells = np.unique(np.column_stack([first, second]), axis=0, return_inverse=True)
    columns = [np.eye(side.max() + 1)[side] for side in levels.T]
    return CellDesign(cells, np.hstack([columns[0], columns[1][:, 1:]]))


@dataclass(frozen=True, slots=True)
class LeastSquares:
    """Each gene's fit: coefficients, design columns by genes, and residual sums of squares."""

    coefficients: Floats
    squares: Floats


def fit_cells(cells: ClassMoments, matrix: Floats) -> LeastSquares:
    root = np.sqrt(cells.sizes)[:, None]
    coefficients = np.linalg.pinv(matrix * root) @ (cells.means * root)
    misfit = cells.sizes @ (cells.means - matrix @ coefficients) ** 2
    return LeastSquares(coefficients, cells.squares.sum(axis=0) + misfit)


@dataclass(frozen=True, slots=True)
class Contrasts:
    """Estimated contrasts of each gene's coefficients.

    ``effects`` is contrasts by genes. Times the residual deviation, ``spreads`` is its error.
    """

    effects: Floats
    spreads: Floats
    variances: Floats
    df: int


def contrast(values: Values | Floats, design: CellDesign, weights: Floats) -> Contrasts:
    """Ordinary least squares. ``weights`` is contrasts by design columns."""
    cells = class_moments(values, design.cells)
    fit = fit_cells(cells, design.matrix)
    covariance = np.linalg.inv(design.matrix.T * cells.sizes @ design.matrix)
    spreads = np.sqrt(np.sum(weights @ covariance * weights, axis=1, keepdims=True))
    df = design.residual_df
    return Contrasts(weights @ fit.coefficients, spreads, fit.squares / df, df)


def weighted_contrast(
    values: Values, precisions: Values, design: CellDesign, weights: Floats
) -> Contrasts:
    """Weighted least squares with a precision for each value, solved exactly for each gene."""
    matrix, genes = design.matrix, values.shape[1]
    totals, sums = np.zeros((2, len(matrix), genes))
    squares = np.zeros(genes)
    for cell in range(len(matrix)):
        rows = np.flatnonzero(design.cells == cell)
        for block in blocks(len(rows), genes):
            y, w = (part[rows[block]].astype(np.float64) for part in (values, precisions))
            totals[cell] += w.sum(axis=0)
            w *= y
            sums[cell] += w.sum(axis=0)
            squares += np.einsum("sg,sg->g", w, y)

    width = matrix.shape[1]
    products = np.einsum("ci,cj->cij", matrix, matrix).reshape(len(matrix), -1)
    effects, spreads = np.empty((2, len(weights), genes))
    for block in blocks(genes, width**2):
        covariance = np.linalg.inv((totals[:, block].T @ products).reshape(-1, width, width))
        moments = sums[:, block].T @ matrix
        coefficients = np.einsum("gij,gj->gi", covariance, moments)
        squares[block] -= np.sum(coefficients * moments, axis=1)
        effects[:, block] = weights @ coefficients.T
        spreads[:, block] = np.sqrt(np.einsum("gki,ki->kg", weights @ covariance, weights))
    df = design.residual_df
    return Contrasts(effects, spreads, np.maximum(squares, 0) / df, df)
