"""Running means and variances of genes, some of which a profile may lack."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Mask, Values, padded


class RunningMoments(Struct, eq=False):
    """Per gene: how many profiles measured it, and the sums of their values and squares."""

    count: Floats
    total: Floats
    squares: Floats

    @classmethod
    def of(cls, genes: int, profiles: Iterable[Values] = ()) -> Self:
        moments = cls(np.zeros(genes), np.zeros(genes), np.zeros(genes))
        for profile in profiles:
            moments.add(profile)
        return moments

    def add(self, profile: Values, *, remove: bool = False) -> None:
        values, measured = profile.astype(np.float64), profile == profile
        if not measured.all():
            values[~measured] = 0
        change = np.subtract if remove else np.add
        change(self.count, measured, out=self.count)
        change(self.total, values, out=self.total)
        change(self.squares, np.square(values, out=values), out=self.squares)

    def fade(self, most: float) -> None:
        """Let the past weigh no more than ``most`` profiles."""
        factor = most / np.maximum(self.count, most)
        for sums in (self.count, self.total, self.squares):
            sums *= factor

    def on(self, genes: Mask) -> "RunningMoments":
        """As if no other gene had been measured."""
        return RunningMoments(self.count * genes, self.total * genes, self.squares * genes)

    def widen(self, added: int) -> None:
        """Take in so many more genes, which no profile has measured yet."""
        self.count, self.total, self.squares = (
            padded(sums, added, 0) for sums in (self.count, self.total, self.squares)
        )

    @property
    def measured(self) -> Mask:
        return self.count > 0.5

    @property
    def mean(self) -> Floats:
        """NaN for a gene that no profile measured."""
        return self.total / np.where(self.measured, self.count, np.nan)

    @property
    def variance(self) -> Floats:
        """NaN for a gene that under two profiles measured."""
        spread = np.maximum(self.squares - self.total * self.mean, 0)
        return spread / np.where(self.count > 1.5, self.count - 1, np.nan)
