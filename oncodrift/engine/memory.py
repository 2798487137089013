"""The training memory: a bounded store of labelled profiles, in the order of their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints, Mask, Values, padded
from oncodrift.profiles.sources import Correction
from oncodrift.stats.gaps import has_gaps


class Doubt(Struct, frozen=True):
    """The class that a model preferred to a label, and the probability that it left the label."""

    top: int
    probability: float


class Row(Struct, kw_only=True, eq=False):
    """A labelled profile. ``order`` counts labels, and ``position`` counts samples.

    Both are zero for a synthetic profile, which stands in for a pretrained model's patients.

    ``raw`` and ``covariates`` are for the methods that need them. A label that a person has
    ``confirmed`` or corrected is never doubted again.
    """

    order: int
    position: int
    segment: int
    code: int
    scores: Values
    raw: Values | None = None
    covariates: dict[str, float | str] = {}
    doubt: Doubt | None = None
    confirmed: bool = False


class Memory(Struct, kw_only=True, eq=False):
    """The rows that a refit learns from."""

    rows: list[Row] = []
    labels: int = 0
    before_drift: int = 0
    """Rows up to this order come from before the last drift."""

    def add(self, row: Row, capacity: int) -> None:
        """A full memory drops the oldest profile of its largest class, so no subtype is lost.

        The newer half is spared, because the windows are read from it.
        """
        self.rows.append(row)
        self.labels = row.order
        if len(self.rows) > capacity:
            codes = codes_of(self.rows)
            del self.rows[np.bincount(codes)[codes[: capacity // 2]].argmax()]

    def since(self, order: int) -> list[Row]:
        return [row for row in self.rows if row.order > order]

    def find(self, position: int) -> Row | None:
        return next((row for row in reversed(self.rows) if row.position == position), None)

    def widen(self, added: int) -> None:
        for row in self.rows:
            row.scores = padded(row.scores, added, np.nan)
            row.raw = None if row.raw is None else padded(row.raw, added, np.nan)


def codes_of(rows: Sequence[Row]) -> Ints:
    return np.array([row.code for row in rows], np.int64)


def comparable_genes(earlier: Sequence[Row], later: Sequence[Row]) -> Mask:
    """Those that both sides measured about as often. A new platform's gaps are no drift."""
    return np.asarray(np.abs(_share_missing(earlier) - _share_missing(later)) < 0.25)


def _share_missing(rows: Sequence[Row]) -> Floats:
    missing = np.zeros(len(rows[0].scores), np.int32)
    for row in rows:
        if has_gaps(row.scores):
            missing += np.isnan(row.scores)
    return np.asarray(missing / len(rows))


def features_of(
    rows: Sequence[Row], corrections: Mapping[int, Correction], fill: Values | None
) -> Values:
    """The rows, corrected. A gene not measured takes its value from ``fill``, or stays NaN."""
    features = np.empty((len(rows), len(rows[0].scores)), np.float32)
    for row, out in zip(rows, features, strict=True):
        corrections[row.segment].apply(row.scores, fill, out)
    return features


@dataclass(frozen=True, eq=False)
class CorrectedRows:
    """`features_of` rows with no gaps, computed as they are read, so that none is held twice."""

    rows: Sequence[Row]
    corrections: Mapping[int, Correction]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0].scores)

    def __getitem__(self, samples: Ints) -> Values:
        return features_of([self.rows[place] for place in samples], self.corrections, None)

    def take(self, genes: Ints, axis: Literal[1]) -> Values:
        features = np.empty((len(self.rows), len(genes)), np.float32)
        on_genes = {
            segment: self.corrections[segment].on(genes)
            for segment in {row.segment for row in self.rows}
        }
        for row, out in zip(self.rows, features, strict=True):
            on_genes[row.segment].apply(row.scores.take(genes), None, out)
        return features
