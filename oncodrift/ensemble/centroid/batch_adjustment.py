"""Allspice's adjustment of training data: within each batch, then between batches."""

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.stats.class_moments import class_moments, ratio
from oncodrift.stats.linear import factor_design, fit_cells
from oncodrift.stats.omnibus import anova

_PERMUTATIONS = 19
_PROBE_GENES = 1000
_MOST_FACTORS = 3  # later ones are the tumours' own biology more often than the lab's
_STABLE_CORRELATION = 0.9


def _residuals(values: Values, codes: Ints) -> Values:
    return np.subtract(values, class_moments(values, codes).means[codes], dtype=np.float32)


def _leading_shares(residuals: Values) -> Floats:
    narrow = residuals if len(residuals) <= residuals.shape[1] else residuals.T
    spectrum = np.linalg.eigvalsh(narrow @ narrow.T)[::-1].astype(np.float64)
    return ratio(spectrum[:_MOST_FACTORS], spectrum.sum())


def surrogate_variables(values: Values, codes: Ints, rng: np.random.Generator) -> Values:
    """Samples by factors: the patterns that the classes leave, as far as they exceed chance.

    They are sought in the half of the genes that the classes explain least. A principal component
    counts while its share of variance beats that of every copy with each gene shuffled (Buja and
    Eyuboglu 1992; Leek and Storey 2007).
    """
    explained = anova(class_moments(values, codes)).statistic
    unrelated = np.argsort(explained)[: len(explained) // 2 + 1]
    probe = _residuals(values[:, unrelated[:: len(unrelated) // _PROBE_GENES + 1]], codes)
    shuffled = (_residuals(rng.permuted(probe, axis=0), codes) for _ in range(_PERMUTATIONS))
    chance = np.max([_leading_shares(copy) for copy in shuffled], axis=0)
    real = np.cumprod(_leading_shares(probe) > chance + 1e-4).sum()
    return np.linalg.svd(probe, full_matrices=False).U[:, :real]


def adjust_batches(values: Values, codes: Ints, batches: Ints, rng: np.random.Generator) -> Values:
    """Remove each batch's surrogate variables, then its offset from the same classes elsewhere.

    Comparing like with like leaves a batch's own mix of subtypes alone. Batches that share no
    class are not moved against each other.
    """
    adjusted = values.copy()
    for batch in range(batches.max() + 1):
        rows = np.flatnonzero(batches == batch)
        local = np.unique(codes[rows], return_inverse=True)[1]
        factors = surrogate_variables(values[rows], local, rng)
        adjusted[rows] -= factors @ (factors.T @ values[rows])

    design = factor_design(codes, batches)
    cells = class_moments(adjusted, design.cells)
    classes, in_batch = np.split(design.matrix, [codes.max() + 1], axis=1)
    # With each class's share taken out of the batch columns, only matched samples set an offset.
    matched = in_batch - classes @ class_moments(in_batch[design.cells], codes).means
    offsets = in_batch @ fit_cells(cells, matched).coefficients
    offsets -= cells.sizes @ offsets / len(values)
    return np.subtract(adjusted, offsets[design.cells], dtype=np.float32)


def stable_genes(values: Values, adjusted: Values, fewest: int) -> Ints:
    """Genes that the adjustment hardly changed, which so can be read from an unadjusted sample."""
    before, after = values - values.mean(axis=0), adjusted - adjusted.mean(axis=0)
    norms = np.linalg.norm(before, axis=0) * np.linalg.norm(after, axis=0)
    correlations = ratio(np.einsum("sg,sg->g", before, after), norms)
    stable = max(int(np.count_nonzero(correlations >= _STABLE_CORRELATION)), fewest)
    return np.sort(np.argsort(-correlations, kind="stable")[:stable])
