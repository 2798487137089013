"""Very sparse random projections (Li, Hastie and Church, 2006)."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.sparse import csc_array

from oncodrift.arrays import Ints, Values

BLOCK = 64
"""Samples projected at a time: few enough for their projections to stay in the cache."""


@lru_cache(maxsize=4)
def sparse_projection(genes: int, dimensions: int, seed: int) -> csc_array:
    """Dimensions by genes. One entry in sqrt(genes) is not zero. Lengths are kept on average."""
    rng = np.random.default_rng([seed, 0])
    cells, density = genes * dimensions, genes**-0.5
    # The gaps between the non-zero cells are geometric, so the zeros are never drawn.
    expected = cells * density
    filled = np.cumsum(rng.geometric(density, int(expected + 8 * expected**0.5) + 8)) - 1
    filled = filled[filled < cells]
    signs = rng.integers(0, 2, len(filled)) * 2 - 1
    entries = (signs / np.sqrt(density * dimensions)).astype(np.float32)
    # Stored by gene, so that projecting reads each gene once, in order.
    starts = np.searchsorted(filled, np.arange(genes + 1) * dimensions).astype(np.int32)
    return csc_array((entries, (filled % dimensions).astype(np.int32), starts), (dimensions, genes))


class MemberProjections:
    """A projection for each member: one sparse matrix, which each applies to its own gene order.

    Each is distributed as a fresh draw would be, and one product serves all of them.
    """

    def __init__(self, genes: int, dimensions: int, members: int, seed: int) -> None:
        self._matrix = sparse_projection(genes, dimensions, seed)
        rng = np.random.default_rng([seed, 1])
        self._columns = np.array([rng.permutation(genes) for _ in range(members)])
        # For each gene and member, its row among the same when each member's genes are shuffled.
        self._shuffled = (self._columns.T * members + np.arange(members)).ravel()
        self._in_order = np.empty_like(self._shuffled)
        self._in_order[self._shuffled] = np.arange(genes * members)

    def __iter__(self) -> Iterator[csc_array]:
        return (self._matrix[:, columns] for columns in self._columns)

    def there_and_back(self, weights: Values) -> Values:
        """``P.T @ P @ w`` for each member's ``P``. The columns are members, then classes."""

        def rows(matrix: Values, order: Ints) -> Values:
            return (
                matrix.reshape(len(order), matrix.size // len(order))
                .take(order, axis=0)
                .reshape(weights.shape)
            )

        projected = self._matrix @ rows(weights, self._in_order)
        return rows(self._matrix.T @ projected, self._shuffled)


member_projections = lru_cache(maxsize=1)(MemberProjections)
"""A stream's refits all ask for the same."""


def in_blocks(values: Values) -> list[Values]:
    """Samples by genes, laid out for :func:`project`."""
    return [values[start : start + BLOCK].T.copy() for start in range(0, len(values), BLOCK)]


def project(blocks: list[Values], projection: csc_array) -> Values:
    """Samples by dimensions."""
    return np.concatenate([projection @ block for block in blocks], axis=1).T
