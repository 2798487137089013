"""Whether genes relate to the subtypes differently in a window than they did before it."""

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Ints, Values
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.stats.ordering import largest

CANDIDATES = 300
STRONGEST = 10
PERMUTATIONS = 199
"""The alarm needs the real split to beat them all: one false alarm in 200 windows."""

LEAST_PER_CLASS = 3


class FeatureDrift(Struct, frozen=True, eq=False):
    """The genes that changed most, and their moments on each side, over the same classes."""

    genes: Ints
    before: ClassMoments
    after: ClassMoments
    p_value: float


def find_feature_drift(
    values: Values, labels: Ints, earlier: int, rng: np.random.Generator
) -> FeatureDrift | None:
    """Test the first ``earlier`` rows against the rest, by permutation within each class.

    A gene's statistic is its class-by-period interaction. A new mix of subtypes does not raise
    it, and neither does a shift that is the same for every subtype.
    """
    later = np.arange(len(labels)) >= earlier
    sides = [np.bincount(labels[side], minlength=labels.max() + 1) for side in (~later, later)]
    shared = np.minimum(*sides) >= LEAST_PER_CLASS
    if shared.sum() < 2:
        return None
    if not (rows := shared[labels]).all():
        values, labels, later = values[rows], labels[rows], later[rows]
    # The candidates are chosen blind to the period, so the permutations stay exact.
    pooled = ClassMoments.fit(values, labels)
    genes = largest(pooled.relevance, CANDIDATES)
    values = values.take(genes, axis=1)

    squares, total = np.zeros((2, PERMUTATIONS + 1, len(genes)))
    weights = 0.0
    for code, mean in zip(pooled.codes, pooled.means[:, genes], strict=True):
        residuals = (values[labels == code] - mean) / np.sqrt(pooled.moderated_variance[genes])
        real = later[labels == code]
        splits = np.vstack([real, rng.permuted(np.tile(real, (PERMUTATIONS, 1)), axis=1)])
        weight = real.sum() * (1 - real.mean())
        sums = splits.astype(np.float32) @ residuals  # The difference of means, times the weight.
        squares += sums**2 / weight
        total += sums
        weights += weight
    interaction = squares - total**2 / weights
    statistic = np.sort(interaction, axis=1)[:, -STRONGEST:].sum(axis=1)
    if statistic[0] <= statistic[1:].max():
        return None
    chance = np.quantile(interaction[1:].max(axis=1), 0.95)
    order = np.argsort(-interaction[0], kind="stable")
    changed = order[: np.clip((interaction[0] > chance).sum(), 3, 2 * STRONGEST)]
    before, after = (ClassMoments.fit(values[s][:, changed], labels[s]) for s in (~later, later))
    return FeatureDrift(genes[changed], before, after, 1 / (PERMUTATIONS + 1))
