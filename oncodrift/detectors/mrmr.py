"""Minimum-redundancy maximum-relevance gene selection (Ding and Peng, 2003)."""

from collections.abc import Callable
from numbers import Integral
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from oncodrift.arrays import Floats, Ints, Mask, Values
from oncodrift.errors import InputError
from oncodrift.stats.class_moments import ClassMoments

Criterion = Literal["mid", "miq", "fcq"]
Words = NDArray[np.uint64]
Measures = tuple[Floats, Callable[[int], Floats], Mask]
"""Each gene's relevance, its redundancy with a given gene, and whether it varies at all."""

LEAST_REDUNDANCY = 1e-3
"""Keeps the quotient criteria finite."""


def mrmr(values: Values, labels: Ints, count: int = 10, criterion: Criterion = "mid") -> Ints:
    """The columns of up to ``count`` genes in the order chosen, from samples by genes with no NaN.

    A gene's merit is its relevance minus (``mid``) or over (``miq``, ``fcq``) its mean redundancy
    with the genes chosen before it. ``fcq`` measures them by the F statistic and by correlation,
    the others by mutual information. A constant gene is never chosen, and a tie goes to the first.

    Parameters
    ----------
    values
        Samples by genes.
    labels
        Each sample's class.
    count
        The most genes to choose.
    criterion
        ``mid``, ``miq`` or ``fcq``.

    Examples
    --------
    >>> values = np.float32([[0, 5, 0], [0, 7, 1], [1, 5, 9], [1, 7, 9]])
    >>> mrmr(values, np.array([0, 0, 1, 1]), count=1).tolist()
    [0]
    """
    values, labels = np.asarray(values), np.asarray(labels)
    if values.ndim != 2 or values.dtype.kind not in "fiu" or labels.shape != values.shape[:1]:
        raise InputError("mRMR takes numbers as samples by genes, and a label for each sample")
    if not len(values) or np.isnan(values.sum()):
        raise InputError("mRMR needs at least one sample, and no missing value")
    if criterion not in get_args(Criterion) or not isinstance(count, Integral):
        raise InputError("mRMR's count is a whole number, and its criterion mid, miq or fcq")
    measure = _by_variance if criterion == "fcq" else _by_information
    relevance, redundancy_with, open_genes = measure(values, labels)
    chosen: list[int] = []
    quotient = criterion != "mid"
    merit, redundancy = relevance, np.zeros(len(relevance))
    while len(chosen) < count and open_genes.any():
        if chosen:
            shared = redundancy_with(chosen[-1])
            redundancy += np.maximum(shared, LEAST_REDUNDANCY) if quotient else shared
            mean = redundancy / len(chosen)
            merit = relevance / mean if quotient else relevance - mean
        # Rounding keeps the order of a sum from breaking an exact tie.
        chosen.append(int(np.argmax(np.where(open_genes, merit.round(10), -np.inf))))
        open_genes[chosen[-1]] = False
    return np.array(chosen, np.int64)


def _by_variance(values: Values, labels: Ints) -> Measures:
    classes = ClassMoments.fit(values, labels)
    between = classes.between_squares.astype(np.float64)
    # What float32 rounding alone leaves in the sum of squares of a constant gene.
    dust = len(values) * np.square(classes.grand_mean * 1e-5, dtype=np.float64) + 1e-30
    norms = np.sqrt(between + classes.within_squares + dust)
    ratio = max(classes.residual_df, 1) / max(len(classes.codes) - 1, 1)

    def correlation(gene: int) -> Floats:
        # One side centred is enough, which saves a copy of the matrix.
        centred = values[:, gene] - classes.grand_mean[gene]
        products = centred @ values - centred.sum() * classes.grand_mean
        return np.abs(products) / (norms * norms[gene])  # type: ignore[no-any-return]

    return (
        ratio * between / (classes.within_squares + dust),
        correlation,
        between + classes.within_squares > dust,
    )


def _by_information(values: Values, labels: Ints) -> Measures:
    """Over three levels of expression, cut half a standard deviation either side of the mean."""
    samples = len(values)
    spread = ClassMoments.fit(values, np.zeros(samples, np.int64))
    mean, margin = spread.grand_mean, np.sqrt(spread.within_squares / samples) / 2
    low, high = _as_bits(values < mean - margin), _as_bits(values > mean + margin)
    n_log_n = np.arange(samples + 1) * np.log(np.maximum(np.arange(samples + 1), 1))

    def joint_entropy(groups: Ints) -> Floats:
        """Of each gene's level together with ``groups``."""
        members = groups[:, None] == np.unique(groups)
        total = np.zeros(values.shape[1])
        for size, words in zip(members.sum(axis=0), _as_bits(members).T, strict=True):
            lows, highs = (_ones(level & words[:, None]) for level in (low, high))
            total += n_log_n.take(lows) + n_log_n.take(highs) + n_log_n.take(size - lows - highs)
        return (n_log_n[samples] - total) / samples  # type: ignore[no-any-return]

    entropy = joint_entropy(np.zeros(samples, np.int64))

    def information(groups: Ints) -> Floats:
        sizes = np.unique(groups, return_counts=True)[1]
        own = float(n_log_n[samples] - n_log_n[sizes].sum()) / samples
        return entropy + own - joint_entropy(groups)

    def shared_with(gene: int) -> Floats:
        column, middle, reach = values[:, gene], mean[gene], margin[gene]
        return information((column > middle + reach).astype(np.int64) - (column < middle - reach))

    return information(labels), shared_with, entropy > 0


def _as_bits(flags: Mask) -> Words:
    """Each 64 rows as one row of words, so that counting in a group of samples is one AND."""
    octets = np.zeros((-(-len(flags) // 64) * 8, flags.shape[1]), np.uint8)
    for bit in range(8):  # np.packbits is slow down the columns.
        rows = flags[bit::8].view(np.uint8)
        octets[: len(rows)] |= rows * np.uint8(1 << bit)
    by_word = octets.reshape(-1, 8, flags.shape[1]).transpose(0, 2, 1)
    return by_word.copy().view(np.uint64)[..., 0]


def _ones(words: Words) -> Ints:
    return np.bitwise_count(words).sum(axis=0, dtype=np.uint32).astype(np.int64)  # type: ignore[no-any-return]
