"""Whether a source's latest profiles have all moved the same way. It needs no labels."""

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Values

LEAST_BEFORE = 12
LEAST_AFTER = 6
LEAST_SIZE = 0.5
"""In standard deviations of a gene. A smaller shift does not change calls."""

PERMUTATIONS = 1999
"""The alarm needs the real order to beat them all: one false alarm in 2,000 tests."""


class SourceShift(Struct, frozen=True, eq=False):
    """The profiles from ``start`` on moved by ``change``, whose root mean square is ``size``."""

    start: int
    size: float
    change: Values
    p_value: float


def find_source_shift(remainders: Values, rng: np.random.Generator) -> SourceShift | None:
    """Scan profiles, in order and with their subtypes taken out, for a step in the mean."""
    count, genes = remainders.shape
    starts = np.arange(LEAST_BEFORE, count - LEAST_AFTER + 1)
    if not len(starts):
        return None
    # No single wild profile may pass for a step: none counts as much longer than the typical one.
    products = (remainders @ remainders.T).astype(np.float64) / genes
    lengths = np.sqrt(products.diagonal())
    shrunk = 1 / np.maximum(lengths / (1.5 * np.median(lengths) + 1e-12), 1)
    centring = (np.eye(count) - 1 / count) * shrunk
    products = centring @ products @ centring.T
    weights = starts * (1 - starts / count)

    def steps(order: Floats) -> Floats:
        """The between-sides sum of squares at each start."""
        return order.cumsum(axis=-1).cumsum(axis=-2)[..., starts - 1, starts - 1] / weights  # type: ignore[no-any-return]

    real = steps(products)
    best = int(real.argmax())
    within = (products.trace() - real[best]) / (count - 2)
    if (real[best] - within) / weights[best] <= LEAST_SIZE**2 * within:
        return None
    orders = rng.permuted(np.tile(np.arange(count), (PERMUTATIONS, 1)), axis=1)
    for batch in np.array_split(orders, 20):
        if steps(products[batch[:, :, None], batch[:, None, :]]).max() >= real[best]:
            return None
    start = int(starts[best])
    change = remainders[start:].mean(axis=0) - remainders[:start].mean(axis=0)
    size = np.sqrt(max(np.mean(change**2) / (within + 1e-12) - 1 / weights[best], LEAST_SIZE**2))
    return SourceShift(start, float(size), change, 1 / (PERMUTATIONS + 1))
