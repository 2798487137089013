"""The scikit-learn interface that every batch classifier shares, and the steps common to fits."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.predictor import MIN_GENES_TO_NORMALISE, Predictor
from oncodrift.ensemble.ranball.predictor import RanBALLPredictor
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.alignment import GeneIndex, Plan
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.ranks import score_rows
from oncodrift.stats.gaps import without_gaps

MIN_SHARED_GENES = 0.5
"""Of the training genes, the share that a table to be classified must have."""

_RAW: dict[str, Any] = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class InputTypeError(InputError, TypeError):
    """Input of the wrong type, for which scikit-learn's conventions ask for a ``TypeError``."""


class ProfileClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the batch classifiers. A subclass writes :meth:`_learn`.

    Attributes
    ----------
    classes_
        The labels, in the order of the columns of :meth:`predict_proba`.
    feature_names_in_
        The training genes, if they came as the columns of a DataFrame.
    predictor_
        The fitted model as plain arrays, which is stored without pickle.
    """

    classes_: NDArray[Any]
    feature_names_in_: NDArray[np.object_]
    n_features_in_: int
    predictor_: Predictor
    random_state: Any

    def _learn(self, values: Values, codes: Ints, samples: Sequence[Sample] | None) -> Predictor:
        """Fit to the class codes 0, 1, ... Each occurs, and there are at least two."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, samples: Sequence[Sample] | None = None) -> Self:
        """Learn from labelled profiles. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X
            Samples by genes, with NaN for a gene not measured. A DataFrame's gene names are kept.
        y
            Each sample's label, in the order of the rows.
        samples
            A cohort's ``samples`` for those rows. Only the centroid's options read them.
        """
        if not isinstance(self.random_state, np.random.RandomState | None):
            check_count("random_state", self.random_state, least=0)
        _check_labels(X, y)
        fitted = copy.copy(self)
        with _as_input_error():
            values, labels = validate_data(fitted, X, y, **_RAW)
            check_classification_targets(labels)
            fitted.classes_, codes = np.unique(labels, return_inverse=True)
        if len(fitted.classes_) < 2:
            raise InputError("the labels hold one class, and a classifier needs at least two")
        _check_samples(samples, len(values))
        fitted.predictor_ = fitted._learn(values, codes, samples)
        self.__dict__ = fitted.__dict__
        return self

    def predict_proba(self, X: ArrayLike, samples: Sequence[Sample] | None = None) -> Floats:
        """Each sample's probability of each of ``classes_``.

        Parameters
        ----------
        X
            Samples by genes. If the training genes had names, a DataFrame's columns are matched to
            them in any order and under any id, and an absent gene counts as not measured.
        samples
            A cohort's ``samples`` for those rows, for a centroid model with covariates.
        """
        check_is_fitted(self)
        with _as_input_error():
            values = self._in_training_order(X)
        _check_samples(samples, len(values))
        if samples is None:
            return self.predictor_.probabilities(values)
        return self.predictor_.given([s.covariates for s in samples]).probabilities(values)

    def predict(self, X: ArrayLike, samples: Sequence[Sample] | None = None) -> NDArray[Any]:
        """Each sample's most probable label. The parameters are those of :meth:`predict_proba`."""
        best = self.predict_proba(X, samples).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _in_training_order(self, X: ArrayLike) -> Values:
        if not (isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")):
            return np.asarray(validate_data(self, X, reset=False, **_RAW))
        genes, ids = self.feature_names_in_.tolist(), [str(column) for column in X.columns]
        places = GeneIndex(genes).locate(ids)
        if (shared := len(np.unique(places[places >= 0]))) < MIN_SHARED_GENES * len(genes):
            raise InputError(
                f"the columns ({some(ids)}) name only {shared:,} of the {len(genes):,} training "
                f"genes ({some(genes)}); give samples as rows, and at least half of those genes"
            )
        used = np.flatnonzero(places >= 0)
        values = check_array(X.iloc[:, used].set_axis(used, axis=1), **_RAW)
        return Plan.of(places[used], len(genes)).apply(values)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class LinearProfileClassifier(ProfileClassifier):
    """A classifier whose scores are linear in the genes, after any ranking that it does."""

    predictor_: RanBALLPredictor

    @property
    def coef_(self) -> Floats:
        """Classes by genes: the log odds per unit of each gene, averaged over the members.

        A gene that the model left out has zero. Two classes give one row, for the second.
        """
        weights = np.zeros((len(self.classes_), self.n_features_in_))
        weights[:, self.predictor_.genes] = self.predictor_.weights.mean(axis=0)
        return np.diff(weights, axis=0) if len(weights) == 2 else weights

    @property
    def intercept_(self) -> Floats:
        """The log odds at zero, one for each row of ``coef_``."""
        fitted = self.predictor_
        scores = (fitted.intercepts - fitted.weights @ fitted.centre).mean(axis=0, dtype=np.float64)
        return np.asarray(np.diff(scores) if len(scores) == 2 else scores)


@contextmanager
def _as_input_error() -> Iterator[None]:
    """scikit-learn's own checks of the input, with their messages, as our one kind of error."""
    try:
        yield
    except InputError:
        raise
    except TypeError as error:
        raise InputTypeError(str(error)) from error
    except ValueError as error:
        raise InputError(str(error)) from error


def _check_labels(X: ArrayLike, y: ArrayLike) -> None:
    if isinstance(y, pd.Series | list | tuple | np.ndarray):
        missing = np.count_nonzero(pd.isna(np.asarray(y, dtype=object)))
        if missing:
            raise InputError(f"{missing:,} labels are None or NaN; leave those samples out")
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series):
        named = X.index.inferred_type == y.index.inferred_type == "string"
        if named and not X.index.equals(y.index) and y.index.isin(X.index).any():
            raise InputError(
                "the labels are not in the order of the rows; give labels.loc[table.index]"
            )


def _check_samples(samples: Sequence[Sample] | None, profiles: int) -> None:
    if samples is None:
        return
    if not isinstance(samples, Sequence | np.ndarray) or not all(
        isinstance(sample, Sample) for sample in samples
    ):
        raise InputError("samples must be a cohort's .samples, one for each profile")
    if len(samples) != profiles:
        raise InputError(f"there are {profiles} profiles but {len(samples)} samples")


def check_count(name: str, value: object, least: int = 1) -> int:
    """A parameter that must be a whole number."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_flag(name: str, value: object) -> None:
    """A parameter that must be true or false."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")


def check_correlation(value: object) -> None:
    """The parameter that limits how far two chosen genes may correlate."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"correlation must be a number from 0 to 1, not {value!r}")


def ranked(values: Values) -> tuple[Values, bool]:
    """Each profile's normal scores, with no gaps, and whether there were genes enough to rank."""
    ranks = values.shape[1] >= MIN_GENES_TO_NORMALISE
    return without_gaps(score_rows(values) if ranks else values), ranks


def inner_folds(codes: Ints, rng: np.random.Generator, folds: int = 5) -> list[tuple[Ints, Ints]]:
    """Stratified training and test rows for tuning inside a fit.

    A class's only sample is never held out, so every training part has every class.
    """
    order = np.lexsort((rng.random(len(codes)), codes))
    order = order[np.bincount(codes)[codes[order]] > 1]
    tests = [order[fold::folds] for fold in range(min(folds, len(order)))]
    return [(np.setdiff1d(np.arange(len(codes)), test), test) for test in tests]


def logistic_regression(cost: float) -> LogisticRegression:
    """scikit-learn's, with an L2 penalty of ``1 / cost``.

    Version 1.10 deprecates ``C`` for ``alpha = 1 / C``, which 1.9 lacks.
    """
    model = LogisticRegression(max_iter=1000)
    return model.set_params(**{"alpha": 1 / cost} if hasattr(model, "alpha") else {"C": cost})
