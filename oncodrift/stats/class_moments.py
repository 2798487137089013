"""Each gene's mean and variance in each class, from which the parametric tests follow."""

from dataclasses import dataclass

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.stats.blocks import blocks


@dataclass(frozen=True, slots=True)
class ClassMoments:
    """``means`` and ``squares``, the summed squared deviations, are classes by genes."""

    sizes: Ints
    means: Floats
    squares: Floats

    @property
    def residual_df(self) -> int:
        return int(self.sizes.sum()) - len(self.sizes)

    @property
    def pooled_variance(self) -> Floats:
        return np.asarray(self.squares.sum(axis=0) / max(self.residual_df, 1))

    @property
    def grand_mean(self) -> Floats:
        return np.asarray(self.sizes @ self.means / self.sizes.sum())

    @property
    def between_squares(self) -> Floats:
        # Measured from one class's mean, so that a constant gene gives exactly zero.
        offsets = self.means - self.means[0]
        return np.asarray(self.sizes @ (offsets - self.sizes @ offsets / self.sizes.sum()) ** 2)

    @property
    def overall_variance(self) -> Floats:
        """With the classes ignored. One sample's worth of it gives a tiny class a variance."""
        return np.asarray(
            (self.squares.sum(axis=0) + self.between_squares) / (self.sizes.sum() - 1)
        )


def class_moments(values: Values | Floats, codes: Ints) -> ClassMoments:
    """``values`` is samples by genes with nothing missing, and each code from 0 up occurs."""
    sizes = np.bincount(codes)
    means, squares = np.zeros((2, len(sizes), values.shape[1]))
    for code, size in enumerate(sizes):
        rows = np.flatnonzero(codes == code)
        # Sums about the class's first sample lose no digits, and are exact for a constant gene.
        origin = values[rows[0]].astype(np.float64)
        for block in blocks(size, values.shape[1]):
            offsets = values[rows[block]] - origin
            means[code] += offsets.sum(axis=0) / size
            squares[code] += np.einsum("sg,sg->g", offsets, offsets)
        squares[code] -= size * means[code] ** 2
        means[code] += origin
    return ClassMoments(sizes, means, np.maximum(squares, 0))


def ratio(effect: Floats, error: Floats) -> Floats:
    """A test statistic that stays finite, and is zero for a constant gene."""
    return effect / np.maximum(error, 1e-12)
