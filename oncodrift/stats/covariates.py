"""Covariates, such as age and sex, as the columns of a regression."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oncodrift.arrays import Floats

Covariates = Mapping[str, float | str]
"""One sample's covariates by name. Text is a category, and a number is a measurement."""

MAX_LEVELS = 30
LARGEST_NUMBER = 1e100  # beyond it squares overflow, and NaN is not below it either


def known_covariates(covariates: Covariates) -> dict[str, float | str]:
    """Those that have a value, by lower-case name: the form that a :class:`Term` reads."""
    return {
        name.casefold(): value
        for name, value in covariates.items()
        if isinstance(value, str) or abs(value) < LARGEST_NUMBER
    }


def covariate_value(covariates: Covariates, name: str) -> float | str | None:
    """The covariate of that name in any letter case, or None if it has no value."""
    return known_covariates(covariates).get(name.casefold())


def _level(text: str) -> str:
    return text.strip().casefold()


class Term(Struct, frozen=True):
    """One column: a number, or whether a category has this ``level``.

    The value is centred, divided by ``spread`` and held within ``limits``. A missing value, or text
    in place of a number, gives zero: it counts as the average sample's.
    """

    name: str
    level: str | None = None
    centre: float = 0.0
    spread: float = 1.0
    limits: tuple[float, float] = (-LARGEST_NUMBER, LARGEST_NUMBER)

    def raw(self, value: float | str | None) -> float:
        """The number, or the indicator of the level. NaN if the value is neither."""
        if value is None or isinstance(value, str) != (self.level is not None):
            return math.nan
        return float(_level(value) == self.level) if isinstance(value, str) else value

    def scaled(self, value: float | str | None) -> float:
        raw, (low, high) = self.raw(value), self.limits
        return 0.0 if math.isnan(raw) else max(low, min((raw - self.centre) / self.spread, high))

    def observed(self, rows: Sequence[Covariates]) -> Floats:
        """The raw values of the rows that have this covariate."""
        given = [row[self.name] for row in rows if self.name in row]
        return np.array(list(map(cache(self.raw), given)), np.float64)

    def standardised(self, rows: Sequence[Covariates], limit: float) -> "Term":
        """In standard deviations among ``rows``, and at most ``limit`` of them from the mean."""
        raw = self.observed(rows)
        centre, spread = float(np.nanmean(raw)), float(np.nanstd(raw)) or 1.0
        return replace(self, centre=centre, spread=spread, limits=(-limit, limit))


def terms_of(name: str, rows: Sequence[Covariates]) -> list[Term]:
    """A covariate's unscaled terms: one if most values are numbers, else one for each level.

    A few words among numbers, such as "unknown" for an age, are missing values.
    """
    name = name.casefold()
    given = [row[name] for row in rows if name in row]
    levels = Counter(_level(value) for value in given if isinstance(value, str))
    if 2 * levels.total() < len(given):
        return [Term(name)]
    return [Term(name, level) for level, _ in sorted(levels.most_common(MAX_LEVELS))]


def encode(terms: Sequence[Term], rows: Sequence[Covariates]) -> Floats:
    """Samples by terms, from rows that have been through :func:`known_covariates`."""
    columns = np.empty((len(rows), len(terms)))
    for column, term in zip(columns.T, terms, strict=True):
        column[:] = list(map(cache(term.scaled), [row.get(term.name) for row in rows]))
    return columns
