"""The off-the-shelf classifiers that the papers compare themselves with.

They get the same normalisation as ours, and the 2,000 genes with the highest F in the training
fold. They hold live scikit-learn objects, so they can be evaluated but not stored.
"""

from collections.abc import Callable, Sequence
from typing import Literal, get_args

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.estimator import ProfileClassifier, logistic_regression, ranked
from oncodrift.ensemble.predictor import Predictor, softmax
from oncodrift.errors import InputError
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.ranks import score_rows
from oncodrift.stats.class_moments import class_moments
from oncodrift.stats.omnibus import anova

ComparatorName = Literal["logistic", "forest", "pls"]
COMPARATOR_NAMES: tuple[ComparatorName, ...] = get_args(ComparatorName)
_GENES = 2000
_PLS_COMPONENTS = 5
_PLS_SLOPE = 6.0  # a fitted 1 against a fitted 0 is then odds of 400 to 1

Predict = Callable[[Values], Floats]


class _Fitted(Predictor, frozen=True, kw_only=True):
    ranks: bool
    genes: Ints
    centre: Values
    spread: Values
    predict: Predict

    def probabilities(self, values: Values) -> Floats:
        scores = score_rows(values) if self.ranks else values
        return self.predict(np.nan_to_num((scores[:, self.genes] - self.centre) / self.spread))


def _pls(features: Values, codes: Ints) -> Predict:
    """Partial least squares. As in Allspice, each class has its own model against the rest."""
    rank = np.linalg.matrix_rank(features[:: len(codes) // 50 + 1])
    components = min(_PLS_COMPONENTS, len(codes) // 4 + 1, int(rank))
    if not components:
        return lambda new: np.tile(np.bincount(codes) / len(codes), (len(new), 1))
    models = [
        PLSRegression(components, scale=False).fit(features, codes == code)
        for code in range(codes.max() + 1)
    ]
    return lambda new: softmax(_PLS_SLOPE * np.column_stack([m.predict(new) for m in models]))


class Comparator(ProfileClassifier):
    """A stock classifier behind our normalisation and gene selection.

    Parameters
    ----------
    method
        ``"logistic"`` regression, a random ``"forest"``, or ``"pls"`` for partial least squares.
    random_state
        The seed of the forest.
    """

    def __init__(self, *, method: str = "logistic", random_state: int | None = 0) -> None:
        self.method = method
        self.random_state = random_state

    def _fit_method(self, features: Values, codes: Ints) -> Predict:
        if self.method == "pls":
            return _pls(features, codes)
        if self.method == "logistic":
            model = logistic_regression(20 / features.shape[1])
        else:
            model = RandomForestClassifier(300, max_depth=25)
        model.set_params(class_weight="balanced", random_state=self.random_state)
        model.fit(features, codes)
        return lambda new: np.asarray(model.predict_proba(new), np.float64)

    def _learn(self, values: Values, codes: Ints, samples: Sequence[Sample] | None) -> Predictor:
        if self.method not in COMPARATOR_NAMES:
            raise InputError(
                f"there is no comparator {self.method!r}; choose from {', '.join(COMPARATOR_NAMES)}"
            )
        scores, ranks = ranked(values)
        genes = np.argsort(-anova(class_moments(scores, codes)).statistic, kind="stable")[:_GENES]
        features = scores[:, genes]
        centre, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-3)
        predict = self._fit_method((features - centre) / spread, codes)
        return _Fitted(ranks=ranks, genes=genes, centre=centre, spread=spread, predict=predict)
