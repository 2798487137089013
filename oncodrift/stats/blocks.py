"""Working through a large matrix in parts that stay in the processor's cache."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def blocks(count: int, width: int, cells: int = 1 << 17, least: int = 1) -> Iterator[slice]:
    """Slices of ``count`` items, each ``width`` numbers wide, of about ``cells`` numbers in all."""
    step = max(least, cells // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))


def by_samples(job: Callable[[NDArray[Any]], ArrayLike], values: NDArray[Any]) -> NDArray[Any]:
    """``job(values)`` for a job that takes each sample alone, with no temporary of the whole."""
    return np.concatenate([job(values[block]) for block in blocks(*values.shape)])


def by_genes(job: Callable[[NDArray[Any]], ArrayLike], values: NDArray[Any]) -> NDArray[Any]:
    """The same for a job that takes each gene alone, and has genes last in its result."""
    parts = blocks(values.shape[1], len(values), 1 << 20, least=128)
    return np.concatenate([job(values[:, block]) for block in parts], axis=-1)
