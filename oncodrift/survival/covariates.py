"""Covariates as columns of a Cox model. One that is missing counts as the average patient's."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats

Covariates = Mapping[str, float | str]

SUBTYPE = "called subtype"
AGE = "age"
MAX_LEVELS = 30
LARGEST_NUMBER = 1e100  # beyond it squares overflow, and NaN is not below it either
WINSORISED = 0.005


def _key(level: str) -> str:
    return level.strip().casefold()


class Term(Struct, frozen=True):
    """A centred column: a number in deviations, or the indicator of one ``level`` of a category."""

    name: str
    centre: float
    spread: float = 1.0
    limits: tuple[float, float] = (0.0, 1.0)
    level: str | None = None
    any_case: bool = False
    """A stored model may have been fitted with a term for each spelling."""

    def __call__(self, covariates: Covariates) -> float:
        return self.of(covariates.get(self.name))

    def of(self, value: float | str | None) -> float:
        if value is None:
            return 0.0
        if self.level is not None:
            alike = self.any_case and isinstance(value, str) and _key(value) == _key(self.level)
            return (alike or value == self.level) - self.centre
        if isinstance(value, str):
            return 0.0
        low, high = self.limits
        return (max(low, min(value, high)) - self.centre) / self.spread


def with_subtype(covariates: Covariates, subtype: str | None) -> dict[str, float | str]:
    """The covariates that have a value, by lower-case name, and the subtype as one more."""
    known = {
        name.casefold(): value
        for name, value in covariates.items()
        if isinstance(value, str) or abs(value) < LARGEST_NUMBER
    }
    return known if subtype is None else known | {SUBTYPE: subtype}


def encode(names: Iterable[str], patients: Sequence[Covariates]) -> tuple[list[Term], Floats]:
    """The terms that ``names`` give among these patients, and their patients-by-terms matrix."""
    terms = [
        term
        for name in dict.fromkeys(name.casefold() for name in names)
        for term in _terms(name, [patient[name] for patient in patients if name in patient])
    ]
    columns = [
        list(map(cache(term.of), [patient.get(term.name) for patient in patients]))
        for term in terms
    ]
    return terms, np.array(columns).reshape(len(terms), len(patients)).T


def _terms(name: str, values: list[float | str]) -> list[Term]:
    numbers = np.array([value for value in values if not isinstance(value, str)], np.float64)
    if 2 * len(numbers) > len(values):
        return _number(name, numbers) if np.ptp(numbers) > 1 / LARGEST_NUMBER else []
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for value, count in Counter(values).items():
        if isinstance(value, str):
            counts[spellings.setdefault(_key(value), value)] += count
    return [
        Term(name, count / len(values), level=level, any_case=True)
        for level, count in sorted(counts.most_common(MAX_LEVELS))
        if count < len(values)
    ]


def _number(name: str, numbers: Floats) -> list[Term]:
    """Winsorised, so that an age typed as 650 decides neither a fit nor a risk."""
    ordered = np.sort(numbers)
    trimmed = math.ceil(WINSORISED * len(ordered))
    low, high = ordered[trimmed], ordered[-1 - trimmed]
    if low >= high:  # a rare 0/1 flag
        low, high = ordered[0], ordered[-1]
    tamed = np.clip(numbers, low, high)
    return [Term(name, float(tamed.mean()), float(tamed.std()), (float(low), float(high)))]
