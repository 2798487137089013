"""RanBALL's own studies: what a projection keeps, and how many and how wide they need to be."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.predictor import softmax
from oncodrift.ensemble.ranball.fit import Design, fit_ranball
from oncodrift.ensemble.ranball.projections import in_blocks, project, sparse_projection
from oncodrift.errors import InputError
from oncodrift.evaluation.trial import Trial
from oncodrift.profiles.ranks import score_rows
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.stats.gaps import without_gaps

DIMENSIONS = (25, 50, 100, 200, 400, 800, 1200, 2000)
SIZES = (1, 2, 5, 10, 20, 30, 50)
_PUBLISHED = Design()
_MOST_SAMPLES = 1000
_ENSEMBLES = 20


class Preservation(Struct, frozen=True):
    """Pearson's r between the samples' distances before and after a reduction.

    PCA is learned from half of the samples. It is exact on those once it has as many components,
    so ``pca_unseen``, on the other half, is the figure to set beside a projection's.
    """

    dimensions: int
    projection: float
    pca_unseen: float
    pca_seen: float


class Spread(Struct, frozen=True):
    """Held-out accuracy over several ensembles of the same shape."""

    dimensions: int
    members: int
    mean: float
    lowest: float
    highest: float


class Studies(Struct, frozen=True):
    """The results of the three studies."""

    distances: list[Preservation]
    by_dimensions: list[Spread]
    by_members: list[Spread]


def study_dimensions(trial: Trial) -> list[int]:
    """The sizes of projection that this trial has genes enough for."""
    widths = [width for width in DIMENSIONS if width < trial.values.shape[1]]
    if not widths or len(trial.samples) < 8:
        raise InputError(f"the studies need over {DIMENSIONS[0]} genes and at least 8 samples")
    return widths


def _distances(points: Values) -> Floats:
    """All pairwise distances, as from SciPy's ``pdist``, which is ten times slower here."""
    products = (points @ points.T).astype(np.float64)
    squares = np.diagonal(products)[:, None] + np.diagonal(products) - 2 * products
    return np.asarray(np.sqrt(np.maximum(squares[np.triu_indices(len(points), 1)], 0)))


def distance_preservation(scores: Values, widths: list[int], seed: int) -> list[Preservation]:
    chosen = scores[np.random.default_rng(seed).permutation(len(scores))[:_MOST_SAMPLES]]
    chosen -= chosen[::2].mean(axis=0)
    seen, unseen = chosen[::2], chosen[1::2]
    components = np.linalg.svd(seen, full_matrices=False).Vh[: len(seen) - 1].T
    seen_scores, unseen_scores, blocks = seen @ components, unseen @ components, in_blocks(unseen)
    before_seen, before_unseen = _distances(seen), _distances(unseen)

    def kept(before: Floats, reduced: Values) -> float:
        return float(np.corrcoef(before, _distances(reduced))[0, 1])

    return [
        Preservation(
            width,
            kept(before_unseen, project(blocks, sparse_projection(scores.shape[1], width, seed))),
            kept(before_unseen, unseen_scores[:, :width]),
            kept(before_seen, seen_scores[:, :width]),
        )
        for width in widths
    ]


def _members_held_out(trial: Trial, scores: Values, design: Design) -> Floats:
    """Samples by members by classes: each member's probabilities in the first repeat."""
    chances = np.zeros((len(scores), design.members, len(trial.classes)))
    for train, test in trial.splits():
        classes, codes = np.unique(trial.codes[train], return_inverse=True)
        known = without_gaps(scores[train])
        fitted = fit_ranball(known, codes, ClassMoments.fit(known, codes), design, calibrate=False)
        chances[np.ix_(test, np.arange(design.members), classes)] = softmax(
            fitted.scores(scores[test])
        )
    return chances


def _spread(chances: Floats, codes: Ints, width: int, members: int, seed: int) -> Spread:
    rng = np.random.default_rng(seed)
    ensembles = (rng.permutation(chances.shape[1])[:members] for _ in range(_ENSEMBLES))
    right = [
        float(np.mean(chances[:, some].sum(axis=1).argmax(axis=1) == codes)) for some in ensembles
    ]
    return Spread(width, members, float(np.mean(right)), min(right), max(right))


def run_studies(trial: Trial, seed: int, progress: Callable[[], object] = lambda: None) -> Studies:
    """The studies on all genes, as published. Ensembles are drawn from one pool of members."""
    widths, scored = study_dimensions(trial), trial.scored
    scores = score_rows(trial.values)
    main = max(width for width in widths if width <= _PUBLISHED.dimensions)
    by_dimensions, by_members = [], []
    for width in widths:
        progress()
        design = Design(
            members=SIZES[-1] if width == main else _PUBLISHED.members, dimensions=width, seed=seed
        )
        held_out = _members_held_out(trial, scores, design)[scored], trial.codes[scored], width
        by_dimensions += [_spread(*held_out, members, seed) for members in (1, _PUBLISHED.members)]
        if width == main:
            by_members = [_spread(*held_out, members, seed) for members in SIZES]
    distances = distance_preservation(without_gaps(scores), widths, seed)
    return Studies(distances, by_dimensions, by_members)
