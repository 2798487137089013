"""Forgetting what a drift made untrue, gene by gene, and nothing else.

Dropping every profile from before a drift would also drop what the unchanged genes still teach,
and each subtype that has not been seen since.
"""

import numpy as np

from oncodrift.arrays import Ints, Mask, Values
from oncodrift.stats.class_moments import ClassMoments

FALSE_DISCOVERIES = 0.1
ENOUGH_TO_COPY = 10
SHRINKAGE = 3
"""A subtype's new mean is pulled to the overall one with the weight of this many samples."""


def forget_changed_genes(features: Values, codes: Ints, earlier: int, comparable: Mask) -> int:
    """In the first ``earlier`` rows, overwrite the genes whose class means have since changed.

    Each such row takes them from a later row of its class. While the class has few, the row is
    moved to their mean instead. Where nothing changed, as after a false alarm, nothing is lost.
    Only ``comparable`` genes can have changed, and the result is how many did.
    """
    old = ClassMoments.fit(features[:earlier], codes[:earlier])
    new = ClassMoments.fit(features[earlier:], codes[earlier:])
    shared, in_old, in_new = np.intersect1d(old.codes, new.codes, return_indices=True)
    if not len(shared):
        return 0
    genes = _changed_genes(old, in_old, new, in_new)
    genes = genes[comparable[genes]]
    for code, before, after in zip(shared, in_old, in_new, strict=True):
        rows = np.flatnonzero(codes == code)
        stale, fresh = rows[rows < earlier], rows[rows >= earlier]
        if len(fresh) >= ENOUGH_TO_COPY:
            copied = np.resize(fresh, len(stale))
            features[np.ix_(stale, genes)] = features[np.ix_(copied, genes)]
        else:
            trust = len(fresh) / (len(fresh) + SHRINKAGE)
            mean = trust * new.means[after] + (1 - trust) * new.grand_mean
            features[np.ix_(stale, genes)] += (mean - old.means[before])[genes]
    return len(genes)


def _changed_genes(old: ClassMoments, in_old: Ints, new: ClassMoments, in_new: Ints) -> Ints:
    from scipy import stats

    weights = 1 / (1 / old.sizes[in_old] + 1 / new.sizes[in_new])
    statistic = weights @ (new.means[in_new] - old.means[in_old]) ** 2 / old.moderated_variance
    p_values = stats.chi2.sf(statistic, len(weights))
    return np.flatnonzero(stats.false_discovery_control(p_values) < FALSE_DISCOVERIES)
