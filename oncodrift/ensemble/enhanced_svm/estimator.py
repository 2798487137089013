"""The classifier of the MILE reanalysis: a linear SVM on class-enhanced genes."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from oncodrift.arrays import Ints, Values
from oncodrift.biomarkers.pruning import prune_correlated
from oncodrift.ensemble.calibration import fit_slope
from oncodrift.ensemble.enhanced_svm.predictor import EnhancedSVMPredictor
from oncodrift.ensemble.estimator import (
    LinearProfileClassifier,
    check_correlation,
    inner_folds,
    ranked,
)
from oncodrift.ensemble.ranball.fit import PENALTY, RARITY, SLOPE
from oncodrift.ensemble.ranball.svm import fit_svm
from oncodrift.profiles.cohort import Sample
from oncodrift.stats.class_moments import class_moments
from oncodrift.stats.significance import normal_score, welch
from oncodrift.stats.tails import all_pairs_tail

_LEVEL = 0.05
_FEWEST_A_CLASS = 16
_GENES_A_CLASS = np.array([2, 4, 8, 16, 32])


def enhanced_ranking(scores: Values, codes: Ints) -> Ints:
    """Each class's surest class-enhanced gene, then each one's second, and so on.

    A gene is as sure as the weakest Games-Howell comparison between its highest, or lowest, class
    and another. A class with few genes that are significant gets its next best too.
    """
    moments = class_moments(scores, codes)
    sizes, genes = moments.sizes, np.arange(scores.shape[1])
    errors = (moments.squares + moments.overall_variance) / sizes[:, None] ** 2
    owners = np.array([moments.means.argmax(axis=0), moments.means.argmin(axis=0)])
    p = np.empty(owners.shape)
    for side, owner in enumerate(owners):
        gaps = np.abs(moments.means - moments.means[owner, genes])
        t, df = welch(gaps, (errors, errors[owner, genes]), (sizes[:, None] + 1, sizes[owner] + 1))
        t[owner, genes] = np.inf
        weakest = normal_score(t, df).argmin(axis=0), genes
        p[side] = all_pairs_tail(len(sizes))(t[weakest], df[weakest])
    owner, best = owners[p.argmin(axis=0), genes], p.min(axis=0)
    order = np.lexsort((best, owner))
    turns = genes - np.searchsorted(owner[order], owner[order])
    kept = (best[order] < _LEVEL) | (turns < _FEWEST_A_CLASS)
    return np.take(order[kept], np.lexsort((best[order][kept], turns[kept])))


def _fit(scores: Values, codes: Ints, genes: Ints) -> EnhancedSVMPredictor:
    """An SVM with RanBALL's penalty, class weights and allowance for small classes."""
    sizes = np.bincount(codes)
    centre = class_moments(scores[:, genes], codes).means.mean(axis=0).astype(np.float32)
    features = scores[:, genes] - centre
    length = float(np.linalg.norm(features)) / len(codes) ** 0.5 or 1.0
    costs = (len(codes) / len(sizes) / sizes[codes]).astype(np.float32)
    support = fit_svm(features / length, codes, costs, PENALTY * len(codes) ** 0.5)
    return EnhancedSVMPredictor(
        genes=genes,
        centre=centre,
        weights=(support.T @ features / length**2)[None],
        intercepts=(support.sum(axis=0) + RARITY / np.sqrt(sizes)).astype(np.float32)[None],
    )


class EnhancedSVM(LinearProfileClassifier):
    """A linear SVM on the ranks of genes that set one class apart from all the others.

    It drops genes that correlate with a better one, and keeps as many as give the least error in a
    cross-validation inside ``fit``, in which the genes are chosen anew.

    Parameters
    ----------
    correlation
        The most that two chosen genes may correlate.
    random_state
        The seed of the inner folds.

    Attributes
    ----------
    coef_
        Classes by genes: the log odds per normal score, or per unit with under 50 genes.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"CD3E": [1, 2, 9, 8, 9], "CD19": [9, 8, 1, 2, 2]})
    >>> model = EnhancedSVM().fit(table, ["B", "B", "T", "T", "T"])
    >>> model.predict(pd.DataFrame({"CD19": [3], "CD3E": [7]})).tolist()
    ['T']
    """

    def __init__(self, *, correlation: float = 0.5, random_state: int | None = 0) -> None:
        self.correlation = correlation
        self.random_state = random_state

    def _panel(self, scores: Values, codes: Ints, size: int) -> Ints:
        return prune_correlated(scores, enhanced_ranking(scores, codes), self.correlation, size)

    def _learn(
        self, values: Values, codes: Ints, samples: Sequence[Sample] | None
    ) -> EnhancedSVMPredictor:
        check_correlation(self.correlation)
        scores, ranks = ranked(values)
        class_sizes = np.bincount(codes)
        sizes = np.unique(np.minimum(len(class_sizes) * _GENES_A_CLASS, scores.shape[1]))
        held_out = np.zeros((len(sizes), len(codes), len(class_sizes)))
        for train, test in inner_folds(codes, np.random.default_rng(self.random_state)):
            known, unseen = scores[train], scores[test]
            panel = self._panel(known, codes[train], sizes[-1])
            for place, size in enumerate(sizes):
                held_out[place, test] = _fit(known, codes[train], panel[:size]).scores(unseen)[:, 0]
        tested = class_sizes[codes] > 1
        held_out, truth = held_out[:, tested], codes[tested]
        errors = (held_out.argmax(axis=2) != truth) @ (1 / class_sizes[truth])
        # Of panels that tie, the largest suffers least when genes go missing.
        best = np.flatnonzero(np.isclose(errors, errors.min()))[-1]
        fitted = _fit(scores, codes, self._panel(scores, codes, sizes[best]))
        slope = fit_slope(held_out[best], truth, SLOPE)
        return replace(
            fitted,
            weights=fitted.weights * slope,
            intercepts=fitted.intercepts * slope,
            ranks=ranks,
        )
