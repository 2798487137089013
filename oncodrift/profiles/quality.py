"""Telling a tumour's profile from a failed library, from noise and from shuffled genes."""

from collections.abc import Sequence
from statistics import median
from typing import Self

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Ints, Values
from oncodrift.stats.gaps import count_measured, has_gaps
from oncodrift.stats.scale import reciprocal

PATTERNS = 16
SAMPLES = 256
STRUCTURED = 4.0
"""Standard deviations above chance from which a profile follows the patterns."""


class Shares(Struct, frozen=True):
    """Of a profile's measured genes, those above its floor and those above zero."""

    detected: float
    positive: float

    @classmethod
    def of(cls, values: Values) -> Self:
        measured = max(count_measured(values), 1)
        return cls(
            *(int(np.count_nonzero(values > x)) / measured for x in (np.fmin.reduce(values), 0))
        )

    @classmethod
    def usual(cls, recent: Sequence[Self]) -> Self | None:
        if len(recent) < 3:
            return None
        return cls(median(s.detected for s in recent), median(s.positive for s in recent))


def unit_profile(scores: Values) -> Values:
    """Centred and of length one, with zero for a gene not measured."""
    unit = scores.astype(np.float32)
    if has_gaps(unit):
        missing = np.isnan(unit)
        unit[missing] = 0
        unit -= unit.sum() / max(len(unit) - np.count_nonzero(missing), 1)
        unit *= ~missing
    else:
        unit -= unit.sum() / max(len(unit), 1)
    unit /= max(unit.max(initial=0), -unit.min(initial=0)) or 1  # Raw values' squares can overflow.
    unit *= 1 / (np.sqrt(unit @ unit) or 1)
    return unit


def main_patterns(profiles: Sequence[Values]) -> Values:
    """Orthonormal rows: the mean profile and the main directions of co-expression."""
    units = np.array([unit_profile(profile) for profile in profiles])
    return np.asarray(_orthonormal(units @ units.T) @ units)


def _orthonormal(products: Values) -> Values:
    """The mixtures of rows of length one that give their main directions, from their products."""
    energies, mixtures = np.linalg.eigh(products.astype(np.float64))
    main = np.flatnonzero(energies > 1e-4)[-PATTERNS:]
    return np.asarray((mixtures[:, main] / np.sqrt(energies[main])).T, np.float32)


def patterns_on(patterns: Values, genes: Ints) -> Values:
    """The patterns among some of the genes, made orthonormal again."""
    units = patterns.take(genes, axis=1)
    units -= units.sum(axis=1, keepdims=True) / max(len(genes), 1)
    products = units @ units.T
    scales = reciprocal(np.sqrt(products.diagonal(), dtype=np.float64)).astype(np.float32)
    return np.asarray(_orthonormal(products * scales * scales[:, None]) * scales @ units)


def structure(scores: Values, patterns: Values) -> float:
    """How far a profile follows the patterns, in standard deviations above chance.

    With its genes shuffled, the share that k orthonormal patterns explain, times the number of
    genes, is about chi-square with k degrees of freedom. Wilson and Hilferty's cube root makes
    that normal.
    """
    if has_gaps(scores):
        genes = np.flatnonzero(scores == scores)
        scores, patterns = scores[genes], patterns_on(patterns, genes)
    unit, count = unit_profile(scores), max(len(patterns), 1)
    explained = float(np.square(patterns @ unit).sum()) * len(unit)
    return float(((explained / count) ** (1 / 3) - 1 + 2 / (9 * count)) / (2 / (9 * count)) ** 0.5)


def telling_patterns(profiles: Sequence[Values]) -> Values | None:
    """Patterns that real profiles clearly follow, or None while there are none to tell noise by.

    They come from half of the profiles, and must prove themselves on the other half.
    """
    spaced = profiles[:: -(-len(profiles) // SAMPLES)]
    if len(spaced) < 4:
        return None
    patterns = main_patterns(spaced[::2])
    shown = [structure(profile, patterns) for profile in spaced[1::2]]
    return patterns if np.quantile(shown, 0.1) > STRUCTURED + 1 else None
