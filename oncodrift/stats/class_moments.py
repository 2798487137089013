"""Each gene's mean and variance in each class, from which tests and gene weights follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from oncodrift.arrays import ComputedValues, Floats, Ints, Values
from oncodrift.stats.blocks import blocks

Reals = NDArray[Any]
"""Floats of the precision in which the moments were taken."""

PRIOR_DF = 4
"""Each gene's variance is pulled to the typical one with the weight of this many samples."""


@dataclass(frozen=True, eq=False)
class ClassMoments:
    """The sizes, means and summed squared deviations of the classes that occur.

    ``means`` and ``squares`` are classes by genes, in the order of the classes' ``codes``.
    """

    codes: Ints
    sizes: Ints
    means: Reals
    squares: Reals

    @classmethod
    def fit(
        cls,
        values: Values | Floats | ComputedValues,
        labels: Ints,
        precision: DTypeLike = np.float32,
    ) -> Self:
        """From samples by genes, with no NaN. A label of -1 leaves its sample out.

        Single precision is enough to classify with.
        """
        codes, sizes = np.unique(labels[labels >= 0], return_counts=True)
        means, squares = np.zeros((2, len(sizes), values.shape[1]), precision)
        for place, (code, size) in enumerate(zip(codes, sizes.tolist(), strict=True)):
            rows = np.flatnonzero(labels == code)
            # Sums about the class's first sample lose no digits, and are exact for a constant gene.
            origin = values[rows[:1]][0].astype(precision)
            for block in blocks(size, values.shape[1]):
                offsets = values[rows[block]].astype(precision, copy=False)
                offsets -= origin
                means[place] += offsets.sum(axis=0) / size
                squares[place] += np.einsum("sg,sg->g", offsets, offsets)
            squares[place] -= size * means[place] ** 2
            means[place] += origin
        return cls(codes, sizes, means, np.maximum(squares, 0))

    @cached_property
    def _weights(self) -> Reals:
        return self.sizes.astype(self.means.dtype)

    @property
    def samples(self) -> int:
        return int(self.sizes.sum())

    @property
    def residual_df(self) -> int:
        return self.samples - len(self.sizes)

    @cached_property
    def within_squares(self) -> Reals:
        return np.asarray(self.squares.sum(axis=0))

    @cached_property
    def between_squares(self) -> Reals:
        # Measured from one class's mean, so that a constant gene gives exactly zero.
        offsets = self.means - self.means[0]
        return np.asarray(self._weights @ (offsets - self._weights @ offsets / self.samples) ** 2)

    @cached_property
    def grand_mean(self) -> Reals:
        return np.asarray(self._weights @ self.means / self.samples)

    @property
    def pooled_variance(self) -> Reals:
        return self.within_squares / max(self.residual_df, 1)

    @property
    def overall_variance(self) -> Reals:
        """With the classes ignored. One sample's worth of it gives a tiny class a variance."""
        return np.asarray((self.within_squares + self.between_squares) / (self.samples - 1))

    @cached_property
    def moderated_variance(self) -> Reals:
        """The variance within a class, shrunk towards the typical gene's. It is never zero."""
        varied = self.within_squares.any()
        spread = self.pooled_variance if varied else self.between_squares / self.samples
        typical = float(np.median(spread[spread > 0])) if spread.any() else 1.0
        return (self.within_squares + PRIOR_DF * typical) / (self.residual_df + PRIOR_DF)

    @cached_property
    def relevance(self) -> Reals:
        """The share of each gene's variance that lies between the classes."""
        between = self.between_squares / self.samples
        return np.asarray(between / (between + self.moderated_variance))


def class_moments(values: Values | Floats, codes: Ints) -> ClassMoments:
    """The moments in double precision, as the parametric tests need them."""
    return ClassMoments.fit(values, codes, np.float64)


def gene_variances(values: Values) -> Floats:
    """As ``values.var(axis=0)``, in double precision and with no copy of the values."""
    return np.asarray(
        class_moments(values, np.zeros(len(values), np.int64)).squares[0] / len(values)
    )


def ratio(effect: Floats, error: Floats) -> Floats:
    """A test statistic that stays finite, and is zero for a constant gene."""
    return effect / np.maximum(error, 1e-12)
