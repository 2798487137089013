"""A profile's sketch: 256 bytes that lie close together for two runs of one specimen.

The most expressed genes are weighted by the logarithm of their rank, which by Zipf's law stands
for their log expression. A count sketch (Charikar, Chen and Farach-Colton, 2002) adds the weights
into buckets, and so keeps distances. A hash of its name gives each gene its bucket and its sign,
so the genes' order and ids do not matter. Sketches are stored: these rules cannot change.
"""

import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.profiles.alignment import Plan
from oncodrift.profiles.genes import gene_names
from oncodrift.stats.gaps import count_measured

Sketch = NDArray[np.int8]

BUCKETS = 256
LENGTH = 200
"""About a sketch's Euclidean length, which leaves its entries room in a byte."""
TOP_SHARE, MOST_TOP = 0.4, 6000
"""The genes that count. Below them, counting noise outweighs what tells patients apart."""
LARGEST_WHOLE, THINNING = 5000, 5
"""Of a longer list of genes, one in five is read."""
LEAST_TOP = 16
KEPT_LISTS = 16


@dataclass(frozen=True, eq=False)
class HashedGenes:
    """The genes that are read of one list of ids, in the order of their hashes."""

    plan: Plan
    buckets: Ints
    signs: Floats
    most_top: int

    @classmethod
    def of(cls, ids: tuple[str, ...]) -> "HashedGenes":
        names = gene_names(ids)
        hashes = np.array([zlib.crc32(name.upper().encode()) if name else -1 for name in names])
        thinning = THINNING if len(ids) > LARGEST_WHOLE else 1
        read = (hashes >= 0) & (hashes // (2 * BUCKETS) % thinning == 0)
        targets = np.full(len(ids), -1)
        distinct, targets[read] = np.unique(hashes[read], return_inverse=True)
        plan, signs = Plan.of(targets, len(distinct)), distinct // BUCKETS % 2 * 2.0 - 1
        return cls(plan, distinct % BUCKETS, signs, MOST_TOP // thinning)


_hashed = lru_cache(KEPT_LISTS)(HashedGenes.of)


class Sketcher:
    """Makes sketches, fastest for a series of profiles with one list of gene ids."""

    def __init__(self) -> None:
        self._last: tuple[tuple[str, ...], HashedGenes] | None = None

    def __call__(self, ids: tuple[str, ...], values: Values) -> Sketch | None:
        """None for a profile with too few genes, or too few different values, to be told apart."""
        if self._last and (ids is self._last[0] or ids == self._last[0]):
            hashed = self._last[1]
        else:
            hashed = _hashed(ids)
        self._last = ids, hashed
        lowered = -hashed.plan.apply(values)  # NaN sorts last.
        count = min(int(TOP_SHARE * count_measured(lowered)), hashed.most_top)
        if count < LEAST_TOP:
            return None
        top = lowered.argpartition(count)[:count]
        top = top[lowered[top].argsort()]
        levels = lowered[top]
        if np.count_nonzero(levels[1:] != levels[:-1]) < LEAST_TOP // 2:
            return None
        weights = _weights(count) * hashed.signs[top]
        weights[levels.searchsorted(levels[-1]) :] = 0  # These may be the genes without a read.
        sums = np.bincount(hashed.buckets[top], weights, BUCKETS)
        return np.rint(np.maximum(np.minimum(sums, 127), -127)).astype(np.int8)


@lru_cache(KEPT_LISTS)
def _weights(count: int) -> Floats:
    """By rank. The offset keeps the first few genes from outweighing the rest."""
    weights = -np.log(((np.arange(count) + 0.5) / count + 0.03) / 1.03)
    return weights * (LENGTH / float(np.linalg.norm(weights)))
