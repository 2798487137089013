"""Very sparse random projections (Li, Hastie and Church, 2006)."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csc_array

from oncodrift.arrays import Values

BLOCK = 64
"""Samples projected at a time: few enough for their projections to stay in the cache."""


@lru_cache(maxsize=32)
def sparse_projection(genes: int, dimensions: int, seed: int, member: int = 0) -> csc_array:
    """Dimensions by genes. One entry in sqrt(genes) is not zero. Lengths are kept on average."""
    rng = np.random.default_rng([seed, member])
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


def in_blocks(values: Values) -> list[Values]:
    """Samples by genes, laid out for :func:`project`."""
    return [values[start : start + BLOCK].T.copy() for start in range(0, len(values), BLOCK)]


def project(blocks: list[Values], projection: csc_array) -> Values:
    """Samples by dimensions."""
    return np.concatenate([projection @ block for block in blocks], axis=1).T
