"""LVTrees (Rupapara et al. 2022): a vote of logistic regression, a linear SVM and extra trees."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import ExtraTreesClassifier

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.calibration import fit_slope
from oncodrift.ensemble.estimator import (
    ProfileClassifier,
    check_count,
    inner_folds,
    logistic_regression,
    ranked,
)
from oncodrift.ensemble.lvtrees.adasyn import adasyn
from oncodrift.ensemble.lvtrees.predictor import Forest, LVTreesPredictor
from oncodrift.ensemble.ranball.fit import SLOPE
from oncodrift.ensemble.ranball.svm import fit_svm
from oncodrift.profiles.cohort import Sample
from oncodrift.stats.class_moments import class_moments, ratio

_COST = 2.0
_DEPTH = 25
_ENOUGH_HELD_OUT = 100


def chi_square(values: Values, codes: Ints) -> Floats:
    """Each gene's chi-square of the classes' totals against their shares of the samples.

    The statistic takes values for counts, so each gene is first moved to start at zero.
    """
    moments = class_moments(values, codes)
    return ratio(moments.between_squares, moments.grand_mean - values.min(axis=0))


def export_forest(fitted: ExtraTreesClassifier) -> Forest:
    """A fitted forest as plain arrays."""
    trees = [member.tree_ for member in fitted.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.vstack([np.column_stack([t.children_left, t.children_right]) for t in trees])
    own = np.arange(len(children))[:, None]
    children = np.where(children < 0, own, children + np.repeat(roots, sizes)[:, None])
    return Forest(
        roots=roots.astype(np.int32),
        features=np.hstack([tree.feature for tree in trees]).clip(0).astype(np.int32),
        thresholds=np.hstack([tree.threshold for tree in trees]),
        children=children.astype(np.int32),
        shares=np.vstack([tree.value[:, 0] for tree in trees]).astype(np.float16),
        depth=max(tree.max_depth for tree in trees),
    )


def _linear_members(features: Values, codes: Ints) -> tuple[Values, Values]:
    """Members by classes: the weights and intercepts that give log odds."""
    length = float(np.sqrt(np.mean(np.sum(features**2, axis=1)))) or 1.0
    scaled = features / length
    logistic = logistic_regression(_COST).fit(scaled, codes)
    weights, intercepts = logistic.coef_, logistic.intercept_
    if len(weights) == 1:
        weights = np.vstack([-weights, weights]) / 2
        intercepts = np.hstack([-intercepts, intercepts]) / 2
    support = SLOPE * fit_svm(scaled, codes, np.ones(len(codes), np.float32), 1 / _COST)
    return (
        np.array([weights, support.T @ scaled], np.float32) / length,
        np.array([intercepts, support.sum(axis=0)], np.float32),
    )


class LVTrees(ProfileClassifier):
    """A vote of three models, after chi-square selection of genes and balancing by ADASYN.

    Both steps are part of ``fit``, so in cross-validation they see the training fold alone. The
    voters are logistic regression, a linear SVM and extra trees, on each profile's ranks.

    Parameters
    ----------
    genes
        How many genes to keep.
    trees
        The size of the forest.
    random_state
        The seed of ADASYN, the forest and the inner folds.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"CD3E": [1, 2, 9, 8, 9], "CD19": [9, 8, 1, 2, 2]})
    >>> model = LVTrees().fit(table, ["B", "B", "T", "T", "T"])
    >>> model.predict(pd.DataFrame({"CD19": [3], "CD3E": [7]})).tolist()
    ['T']
    """

    def __init__(self, *, genes: int = 400, trees: int = 50, random_state: int | None = 0) -> None:
        self.genes = genes
        self.trees = trees
        self.random_state = random_state

    def _fit(self, scores: Values, codes: Ints, trees: int) -> LVTreesPredictor:
        genes = np.sort(np.argsort(-chi_square(scores, codes), kind="stable")[: self.genes])
        features, codes = adasyn(scores[:, genes], codes, np.random.default_rng(self.random_state))
        centre = features.mean(axis=0)
        features -= centre
        weights, intercepts = _linear_members(features, codes)
        extra = ExtraTreesClassifier(trees, max_depth=_DEPTH, random_state=self.random_state)
        forest = export_forest(extra.fit(np.asfortranarray(features), codes))
        return LVTreesPredictor(
            genes=genes, centre=centre, weights=weights, intercepts=intercepts, forest=forest
        )

    def _learn(
        self, values: Values, codes: Ints, samples: Sequence[Sample] | None
    ) -> LVTreesPredictor:
        check_count("genes", self.genes)
        check_count("trees", self.trees)
        scores, ranks = ranked(values)
        # A mean of three members is too hesitant. Smaller forests, on held-out samples, show by
        # how much; a hundred such samples are enough for one number.
        votes, truth = [np.empty((0, codes.max() + 1))], [codes[:0]]
        for train, test in inner_folds(codes, np.random.default_rng(self.random_state), 3):
            if sum(map(len, truth)) < _ENOUGH_HELD_OUT:
                trial = self._fit(scores[train], codes[train], self.trees // 10 + 1)
                votes.append(trial.log_votes(scores[test]))
                truth.append(codes[test])
        power = fit_slope(np.vstack(votes), np.hstack(truth), 1.5)
        return replace(self._fit(scores, codes, self.trees), ranks=ranks, power=power)
