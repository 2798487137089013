"""Finding the earlier profile of which a new one is a copy or a re-run.

Two runs of one specimen lie much closer than two patients do. How close patients lie is measured
twice: as the usual distance from a source's samples to their nearest neighbours, and as the
distance to the new profile's own third nearest, for a subtype that is tighter than the rest.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Ints, Values
from oncodrift.checks.sketches import BUCKETS, Sketch

CLOSE = 0.55
"""A re-run lies within this share of the distance between patients."""
CLOSE_AT_FIRST = 0.25
"""The share for a new source. Its first samples' neighbours are of other subtypes, and so far."""
LEAST_GENES = 200
"""With fewer, two patients may lie as close as two runs, and only copies are sought."""
LEAST_SPACINGS, KEPT_SPACINGS = 3, 31
NEIGHBOUR = 3
CAPACITY = 2**17
"""The latest samples, which are searched."""
FOLDED, CANDIDATES = 32, 48
"""All sketches are scanned folded to a few buckets, and the nearest are then compared whole."""


class Search(NamedTuple):
    """What a search found. ``match`` is the key of the earlier profile, if there is one.

    ``closeness`` is the distance to it as a share of that between patients, and 0 for a copy.
    ``spacing`` is the distance to the nearest other patient, for ``SketchIndex.add``.
    """

    match: int | None = None
    closeness: float = 0.0
    spacing: float | None = None
    sought_reruns: bool = False


class SketchIndex:
    """The latest sketches, each under a key."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._capacity, self._added = capacity, 0
        self._sketches = np.empty((0, BUCKETS), np.int8)
        self._folded = np.empty((0, FOLDED + 1), np.float32)
        self._keys = np.empty(0, np.int64)
        self._spaced = np.empty(0, bool)
        self._sources: list[str] = []
        self._spacings: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=KEPT_SPACINGS))

    def add(self, key: int, source: str, sketch: Sketch, spacing: float | None) -> None:
        """A sketch with no ``spacing`` says nothing of the distance between patients."""
        row = self._added % self._capacity
        if row == len(self._keys):
            self._grow()
        self._added += 1
        self._sketches[row], self._keys[row], self._spaced[row] = sketch, key, spacing is not None
        self._folded[row], self._sources[row] = _scanned(sketch), source
        if spacing is not None:
            self._spacings[source].append(spacing)

    @classmethod
    def of(cls, stored: Iterable[tuple[int, str, float | None, bytes]]) -> "SketchIndex":
        """The index that adding each key, source, spacing and sketch's bytes in turn would give."""
        index, rows = cls(), deque(stored, CAPACITY)
        if rows:
            keys, sources, spacings, sketches = zip(*rows, strict=True)
            index._added, index._keys, index._sources = len(rows), np.array(keys), list(sources)
            index._sketches = np.frombuffer(bytearray().join(sketches), np.int8).reshape(
                -1, BUCKETS
            )
            index._folded = _scanned(index._sketches)
            index._spaced = np.array([spacing is not None for spacing in spacings])
            for source, spacing in zip(sources, spacings, strict=True):
                if spacing is not None:
                    index._spacings[source].append(spacing)
        return index

    def emptied(self) -> "SketchIndex":
        """An index with no sketch, which knows how close each source's patients lie."""
        index = SketchIndex(self._capacity)
        for source, spacings in self._spacings.items():
            index._spacings[source].extend(spacings)
        return index

    def tells_reruns(self, source: str, genes: int) -> bool:
        """Whether a re-run of a source's profile of so many genes can be told from a patient."""
        return genes >= LEAST_GENES and len(self._spacings[source]) >= LEAST_SPACINGS

    def search(self, sketch: Sketch, genes: int) -> Search:
        """Compare the sketch of a profile of so many measured genes with all that are held."""
        if not (held := min(self._added, self._capacity)):
            return Search()
        rows = np.arange(held) if held <= CANDIDATES else self._candidates(sketch, held)
        gaps = np.subtract(self._sketches.take(rows, 0), sketch, dtype=np.float32)
        # These are whole numbers that float32 holds exactly, so every machine finds the same.
        squares = np.einsum("ij,ij->i", gaps, gaps)
        order = np.lexsort((self._keys[rows], squares))
        rows, squares = rows[order], squares[order]
        key, nearest = int(self._keys[rows[0]]), float(squares[0]) ** 0.5
        source = self._sources[rows[0]]
        usual, reruns = self._spacings[source], self.tells_reruns(source, genes)
        if not nearest:
            return Search(key, sought_reruns=reruns)
        if not reruns:
            return Search(spacing=nearest)
        local = squares[self._spaced[rows]][NEIGHBOUR - 1 : NEIGHBOUR].tolist()
        closeness = nearest / min([median(usual), *(square**0.5 for square in local)])
        if closeness < CLOSE_AT_FIRST + (CLOSE - CLOSE_AT_FIRST) * len(usual) / KEPT_SPACINGS:
            return Search(key, closeness, sought_reruns=True)
        return Search(None, closeness, nearest, sought_reruns=True)

    def _candidates(self, sketch: Sketch, held: int) -> Ints:
        probe = np.ones(FOLDED + 1, np.float32)
        probe[:FOLDED] = _fold(sketch)
        return (self._folded[:held] @ probe).argpartition(CANDIDATES)[:CANDIDATES]

    def _grow(self) -> None:
        size = min(max(2 * len(self._keys), 64), self._capacity)
        self._sources += [""] * (size - len(self._keys))
        for name in ("_sketches", "_folded", "_keys", "_spaced"):
            old = getattr(self, name)
            setattr(self, name, new := np.empty((size, *old.shape[1:]), old.dtype))
            new[: len(old)] = old


def _fold(sketches: Sketch) -> Values:
    parts = sketches.reshape(*sketches.shape[:-1], -1, FOLDED)
    return parts.sum(axis=-2, dtype=np.float32)  # type: ignore[no-any-return]


def _scanned(sketches: Sketch) -> Values:
    """The terms of the squared distance that do not depend on the other sketch."""
    folded = _fold(sketches)
    return np.concatenate([-2 * folded, (folded * folded).sum(axis=-1, keepdims=True)], axis=-1)
