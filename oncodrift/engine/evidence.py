"""What each alarm tells its reader."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oncodrift.arrays import Floats
from oncodrift.detectors.feature_drift import FeatureDrift
from oncodrift.detectors.source_shift import SourceShift
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.stats.significance import false_discovery_rates

SHOWN_GENES = 10
FALSE_DISCOVERIES = 0.01
"""The false-discovery rate of the genes that an alarm names."""

LEAST_CHANGE = 0.05
"""A gene has gained or lost relevance only if that moved by this much."""


def feature_drift(
    drift: FeatureDrift, genes: Sequence[str], classes: Sequence[str]
) -> dict[str, Any]:
    """The evidence of a feature drift.

    The test found that some genes changed. These are the ones that stand a test of their own.
    """
    names = [genes[gene] for gene in drift.genes]
    facts = _changed_genes(drift.before, drift.after, names, classes, searched=len(genes))
    return facts | {"p_value": drift.p_value}


def relevance_change(
    before: ClassMoments, after: ClassMoments, genes: Sequence[str], classes: Sequence[str]
) -> dict[str, Any]:
    """The genes that changed when accuracy fell. Soon after the fall there may be none to show."""
    facts = _changed_genes(before, after, genes, classes, searched=len(genes))
    return {name: fact for name, fact in facts.items() if name != "size"}


def _changed_genes(
    before: ClassMoments,
    after: ClassMoments,
    names: Sequence[str],
    classes: Sequence[str],
    searched: int,
) -> dict[str, Any]:
    """The genes whose relation to the subtypes changed, with their figures on each side.

    Expression is in the engine's corrected units. Relevance counts every subtype alike.
    """
    sides = {"before": before, "after": after}
    relevance = {side: _even_relevance(centroids) for side, centroids in sides.items()}
    change = relevance["after"] - relevance["before"]
    p = _interaction_p(before, after)
    passed = np.flatnonzero(false_discovery_rates(p, searched) < FALSE_DISCOVERIES)
    columns = passed[np.argsort(p[passed], kind="stable")][: 2 * SHOWN_GENES].tolist()

    def by_subtype(centroids: ClassMoments, column: int) -> dict[str, float]:
        means = centroids.means[:, column].tolist()
        return {classes[code]: mean for code, mean in zip(centroids.codes, means, strict=True)}

    return {
        "genes": [names[column] for column in columns],
        "gained": [names[column] for column in columns if change[column] > LEAST_CHANGE],
        "lost": [names[column] for column in columns if change[column] < -LEAST_CHANGE],
        "size": float(np.abs(change).max()),
        "relevance": {
            names[column]: {side: float(relevance[side][column]) for side in sides}
            for column in columns
        },
        "expression": {
            names[column]: {side: by_subtype(found, column) for side, found in sides.items()}
            for column in columns
        },
    }


def _interaction_p(before: ClassMoments, after: ClassMoments) -> Floats:
    """For each gene, the F test of subtype by period in a two-way analysis of variance."""
    from scipy.special import fdtrc

    shared, early, late = np.intersect1d(before.codes, after.codes, return_indices=True)
    degrees = before.residual_df + after.residual_df
    if len(shared) < 2 or degrees < 1:
        return np.ones(before.means.shape[1])
    weights = 1 / (1 / before.sizes[early] + 1 / after.sizes[late])
    steps = after.means[late] - before.means[early]
    squares = weights @ np.square(steps - weights @ steps / weights.sum())
    variance = (
        before.residual_df * before.moderated_variance
        + after.residual_df * after.moderated_variance
    ) / degrees
    return np.asarray(fdtrc(len(shared) - 1, degrees, squares / (len(shared) - 1) / variance))


def _even_relevance(centroids: ClassMoments) -> Any:
    """Each gene's relevance with every subtype weighted alike.

    What chance alone puts between the means of small classes is taken off.
    """
    chance = (
        centroids.moderated_variance * np.mean(1 / centroids.sizes) * (1 - 1 / len(centroids.sizes))
    )
    between = np.maximum(centroids.means.var(axis=0) - chance, 0)
    return between / (between + centroids.moderated_variance)


def source_shift(
    shift: SourceShift, source: str, since: int, genes: Sequence[str]
) -> dict[str, Any]:
    """The evidence of a source's shift.

    ``size`` and ``change`` are in standard deviations of a gene within a subtype.
    """
    most = np.argsort(-np.abs(shift.change), kind="stable")[:SHOWN_GENES]
    return {
        "source": source,
        "since": since,
        "size": shift.size,
        "p_value": shift.p_value,
        "genes": [genes[gene] for gene in most],
        "change": {genes[gene]: float(shift.change[gene]) for gene in most},
    }
