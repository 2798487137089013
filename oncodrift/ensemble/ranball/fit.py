"""Fitting RanBALL: a linear SVM on each of several random projections of the genes."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oncodrift.arrays import ComputedValues, Floats, Ints, Values
from oncodrift.ensemble.calibration import fit_slope
from oncodrift.ensemble.ranball.predictor import RanBALLPredictor
from oncodrift.ensemble.ranball.projections import (
    MemberProjections,
    in_blocks,
    member_projections,
    project,
)
from oncodrift.ensemble.ranball.svm import by_class, fit_svms, linear_kernel
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.stats.ordering import largest

PENALTY, UNWEIGHTED_PENALTY = 0.15, 0.02
"""Times the square root of the number of samples, on features of unit mean length. Without gene
weights most of that length is noise, and the same margin needs a lighter penalty."""

RARITY = 0.7
"""Over the square root of a class's size, this is added to its score. A new sample lies further
from a small class's few samples than they do from each other, so the plain SVM seldom calls it."""

SLOPE = 3.0
"""Log odds per unit of margin, before any calibration."""

START_TOLERANCE, JOINT_TOLERANCE, MEMBER_TOLERANCE = 0.01, 0.3, 0.05
"""For the SVM on all genes, the members that start from it, and those fitted in turn. Stopping
this early moves the ensemble's probabilities about as much as another seed does."""

MOST_WEIGHTS = 60_000
"""Genes times classes. Up to this it is quicker to project the weights at each step of a fit than
the samples once."""

FOLDS = 10


class Design(Struct, frozen=True, kw_only=True):
    """The shape of an ensemble.

    ``genes`` keeps that many of the most relevant genes, weighted by their relevance.
    """

    members: int = 30
    dimensions: int = 1200
    genes: int | None = None
    seed: int = 0


def fit_ranball(
    values: Values | ComputedValues,
    codes: Ints,
    classes: ClassMoments,
    design: Design,
    *,
    calibrate: bool,
    emphasis: Floats | None = None,
) -> RanBALLPredictor:
    """Fit to samples by genes, with no NaN, whose classes are 0, 1, ... with the given moments.

    Every class costs the same in all, and its samples share that by their ``emphasis``.
    To ``calibrate``, each member leaves out a tenth of the samples, and the slope from margins to
    log odds is fitted on those. A stream has no need of it: every new sample is held out.
    """
    genes, scales = _weigh_genes(classes, design.genes)
    centre = classes.means.mean(axis=0)[genes]
    features = values.take(genes, axis=1)
    features -= centre
    features *= scales
    length = float(np.sqrt(np.einsum("ij,ij->i", features, features).mean())) or 1.0
    features /= length
    members = design.members if len(genes) > design.dimensions else 1
    held_out = _held_out(codes, members, design.seed) if calibrate else [[]] * members
    emphasis = np.ones(len(codes)) if emphasis is None else emphasis
    costs = emphasis / np.bincount(codes, emphasis)[codes] * len(codes) / len(classes.sizes)
    weights, intercepts = _fit_members(features, codes, costs, held_out, design)
    fitted = RanBALLPredictor(
        genes=genes,
        centre=centre,
        weights=weights * (scales / length),
        intercepts=intercepts + (RARITY / np.sqrt(classes.sizes)).astype(np.float32),
    )
    slope = _held_out_slope(fitted, values, codes, held_out) if calibrate else SLOPE
    return replace(fitted, weights=fitted.weights * slope, intercepts=fitted.intercepts * slope)


def _weigh_genes(classes: ClassMoments, limit: int | None) -> tuple[Ints, Values]:
    if limit is None:
        return np.arange(classes.means.shape[1]), np.ones(classes.means.shape[1], np.float32)
    genes = np.sort(largest(classes.relevance, limit))
    return genes, classes.relevance[genes]


def _held_out(codes: Ints, members: int, seed: int) -> list[list[int]]:
    """The rows that each member leaves out. A class of under three samples gives up none."""
    order = np.lexsort((np.random.default_rng(seed).random(len(codes)), codes))
    order = order[np.bincount(codes)[codes[order]] > 2]
    return [order[member % FOLDS :: FOLDS].tolist() for member in range(max(members, FOLDS))]


def _fit_members(
    features: Values, codes: Ints, all_costs: Floats, held_out: list[list[int]], design: Design
) -> tuple[Values, Values]:
    """The weights, as members by classes by genes, and the intercepts.

    With no more genes than dimensions, a projection could only lose something: none is made.
    """
    samples, genes = features.shape
    penalty = (PENALTY if design.genes else UNWEIGHTED_PENALTY) * samples**0.5
    costs = np.tile(all_costs.astype(np.float32), (len(held_out), 1))
    for own, rows in zip(costs, held_out, strict=True):
        own[rows] = 0
    if genes <= design.dimensions:
        solutions = fit_svms(linear_kernel(features), codes, costs, penalty)
        return solutions @ features, solutions.sum(axis=2)
    projections = member_projections(genes, design.dimensions, len(costs), design.seed)
    fit = _fit_together if genes * (codes.max() + 1) <= MOST_WEIGHTS else _fit_in_turn
    weights, solutions = fit(features, projections, codes, costs, penalty)
    return weights, solutions.sum(axis=2)


def _fit_together(
    features: Values, projections: MemberProjections, codes: Ints, costs: Values, penalty: float
) -> tuple[Values, Values]:
    """All members at once, from the SVM on all genes. The samples are never projected."""

    def weights_of(combinations: Values) -> Values:
        return projections.there_and_back(features.T @ combinations.reshape(-1, len(codes)).T).T

    def kernel(combinations: Values) -> Values:
        return np.asarray(weights_of(combinations) @ features.T).reshape(combinations.shape)

    def members_weights(combinations: Values) -> Values:
        return weights_of(combinations).reshape(*combinations.shape[:2], features.shape[1])

    # Members that leave out the same samples share a start, which has not seen those either.
    folds = costs[:FOLDS] if (costs != costs[0]).any() else costs[:1]
    starts = fit_svms(linear_kernel(features), codes, folds, penalty, None, START_TOLERANCE)
    start = starts[np.arange(len(costs)) % len(folds)]
    solutions = fit_svms(kernel, codes, costs, penalty, start, JOINT_TOLERANCE)
    return np.ascontiguousarray(by_class(members_weights, solutions)), solutions


def _fit_in_turn(
    features: Values, projections: MemberProjections, codes: Ints, costs: Values, penalty: float
) -> tuple[Values, Values]:
    """Each member on its projection of the samples, from the mean solution of those before it."""
    blocks, weights = in_blocks(features), []
    solutions = np.empty((len(costs), codes.max() + 1, len(codes)), np.float32)
    for member, projection in enumerate(projections):
        projected, own = project(blocks, projection), slice(member, member + 1)
        start = solutions[:member].mean(axis=0) if member else None
        solutions[own] = fit_svms(
            linear_kernel(projected), codes, costs[own], penalty, start, MEMBER_TOLERANCE
        )
        weights.append(solutions[member] @ projected @ projection)
    return np.array(weights), solutions


def _held_out_slope(
    fitted: RanBALLPredictor,
    values: Values | ComputedValues,
    codes: Ints,
    held_out: list[list[int]],
) -> float:
    """Judged on the mean score of the members that left a sample out, as the vote will be."""
    folds = [np.array(rows, np.int64) for rows in held_out[:FOLDS]]
    unseen = [fitted.scores(values[r])[:, n::FOLDS].mean(axis=1) for n, r in enumerate(folds)]
    return fit_slope(np.concatenate(unseen), codes[np.concatenate(folds)], SLOPE)
