"""How well batch models call samples that they have not seen."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress, count
from pathlib import Path
from typing import Any

import pandas as pd
from msgspec.structs import astuple

from oncodrift.api import arguments
from oncodrift.api.arguments import LARGEST_SEED, PathLike, Progress, public
from oncodrift.api.calls import calls_frame
from oncodrift.api.data import Data, options_for_cohort, read_one, without_controls
from oncodrift.api.labelling import Labels
from oncodrift.api.results import Result, frame_of
from oncodrift.ensemble.estimator import ProfileClassifier
from oncodrift.ensemble.models import MODEL_NAMES, make_estimator
from oncodrift.errors import InputError
from oncodrift.evaluation.comparators import COMPARATOR_NAMES, Comparator
from oncodrift.evaluation.crossvalidation import cross_validation, hold_out
from oncodrift.evaluation.outside import outside_test
from oncodrift.evaluation.studies import Studies, run_studies, study_dimensions
from oncodrift.evaluation.trial import Trial
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.labels import unify_labels
from oncodrift.reports import evaluation_results
from oncodrift.reports.evaluation import comparison_table, design_text, evaluation_sections
from oncodrift.reports.evaluation_files import repeat_table, write_files
from oncodrift.reports.page import Section
from oncodrift.stream.answers import answer_with, prediction_table

log = logging.getLogger(__name__)


@public
def evaluate(
    data: Data,
    labels: Labels = None,
    *,
    models: str | Sequence[str] | ProfileClassifier | Mapping[str, ProfileClassifier] = "ranball",
    folds: int = 5,
    repeats: int = 3,
    test: "Data | None" = None,
    test_labels: Labels = None,
    test_samples: PathLike | pd.DataFrame | None = None,
    covariates: Sequence[str] = (),
    adjust_batches: bool = False,
    studies: bool = False,
    map_weight: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Any,
) -> "Evaluation":
    """Test batch models by repeated cross-validation, or on an outside cohort.

    Parameters
    ----------
    data
        A file, folder, DataFrame, AnnData or cohort, as for `read_cohort`.
    labels
        The subtypes, as for `read_cohort`.
    models
        Any of ``ranball``, ``centroid``, ``lvtrees`` and ``svm``, the comparators ``logistic``,
        ``forest`` and ``pls``, or ``all``. Or one of oncodrift's estimators, or a dict of them.
    folds
        Of the cross-validation. A patient's samples stay in one fold.
    repeats
        How many times the folds are dealt anew.
    test
        A cohort to test on, in place of cross-validation.
    test_labels
        Its subtypes.
    test_samples
        Its sample sheet.
    covariates
        Columns of the sample sheet for the centroid's probit scores, such as age.
    adjust_batches
        Whether to train the centroid on data adjusted by source.
    studies
        Whether to add RanBALL's studies of distances, dimensions and ensemble size.
    map_weight
        Mix the calls into the report's map, where expression weighs this much to their 1.
    seed
        For the folds and the models.
    progress
        Called with the number of fits done, and their total.
    **options
        As for `read_cohort`.

    Returns
    -------
    Evaluation
        With ``scores``, ``class_scores``, ``confusion`` and ``predictions``.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.simulate(samples=60, genes=200, classes=2)
    >>> result = oncodrift.evaluate(cohort, models=["ranball", "centroid"], folds=3, repeats=1)
    >>> list(result.scores.index)
    ['ranball', 'centroid']
    >>> bool(result.scores.loc["ranball", "accuracy"] > 0.8)
    True
    """
    folds = arguments.whole_number("folds", folds, 2)
    repeats = arguments.whole_number("repeats", repeats, 1, 1000)
    seed = arguments.whole_number("seed", seed, 0, LARGEST_SEED)
    studies = arguments.flag("studies", studies)
    arguments.check_progress(progress)
    if map_weight is not None:
        map_weight = arguments.number("map_weight", map_weight, 0.01, 100)
    estimators = choose_estimators(models, seed, covariates, adjust_batches=adjust_batches)
    if test is None and test_samples is not None:
        raise InputError("--test-samples needs --test")
    if test is None and test_labels is not None:
        raise InputError("test_labels needs test")

    cohort = without_controls(read_one(data, options | {"labels": labels}))
    if test is None:
        trial, name = cross_validation(cohort, folds, repeats, seed), _name(data, cohort.name)
    else:
        if isinstance(test, Cohort) and not isinstance(data, Cohort):
            options = options_for_cohort(options)
        elif test_labels is None and isinstance(labels, str):
            test_labels = labels
        own = {"samples": test_samples, "labels": test_labels, "source": None, "expressed_in": None}
        outside = without_controls(read_one(test, options | own, cohort.genes, cohort.units))
        trial, name = outside_test(*unify_labels([cohort, outside])), _name(test, outside.name)
    widths = study_dimensions(trial) if studies else []
    for note in trial.notes:
        log.warning(note)

    steps, done = len(estimators) * len(trial.folds) * len(trial.splits()) + len(widths), count()

    def step() -> None:
        if progress:
            progress(next(done), steps)

    results = {
        model: evaluation_results.judge(trial, hold_out(estimator, trial, step), seed)
        for model, estimator in estimators.items()
    }
    studied = run_studies(trial, seed, step) if studies else None
    step()
    return Evaluation(name, trial, results, studied, map_weight, seed)


def _name(data: Data, otherwise: str) -> str:
    return Path(data).resolve().name if isinstance(data, str | os.PathLike) else otherwise


def choose_estimators(
    models: object, seed: int, covariates: Sequence[str] = (), *, adjust_batches: bool = False
) -> dict[str, ProfileClassifier]:
    """The estimators that `evaluate` was asked for, by name."""
    covariates = arguments.names("covariates", covariates)
    adjust_batches = arguments.flag("adjust_batches", adjust_batches)
    if isinstance(models, ProfileClassifier):
        models = {type(models).__name__: models}
    if isinstance(models, Mapping):
        if covariates or adjust_batches:
            raise InputError("give covariates and adjust_batches to the Centroid in models itself")
        estimators = _checked_estimators(models)
    else:
        estimators = _named_estimators(arguments.names("models", models), seed)
    if not estimators:
        raise InputError("models is empty")
    if covariates or adjust_batches:
        if "centroid" not in estimators:
            raise InputError("--covariate and --adjust-batches need --model centroid")
        estimators["centroid"].set_params(
            covariates=covariates or (), adjust_batches=adjust_batches
        )
    return estimators


def _checked_estimators(models: Mapping[object, object]) -> dict[str, ProfileClassifier]:
    estimators = {}
    for name, estimator in models.items():
        # It becomes part of a file's name.
        if not isinstance(name, str) or not re.fullmatch(r"[\w .=+-]{1,60}", name):
            raise arguments.refuse("a model's name", "up to 60 letters, digits and spaces", name)
        if not isinstance(estimator, ProfileClassifier):
            raise arguments.refuse(f"the model {name!r}", "an estimator of oncodrift's", estimator)
        estimators[name] = estimator
    return estimators


def _named_estimators(names: Sequence[str], seed: int) -> dict[str, ProfileClassifier]:
    known: Sequence[str] = (*MODEL_NAMES, *COMPARATOR_NAMES)
    asked = [name.strip().lower() for given in names for name in given.split(",")]
    if unknown := [name for name in asked if name not in (*known, "all")]:
        raise InputError(f"there is no model {unknown[0]!r}; choose from {', '.join(known)}, all")
    return {
        name: make_estimator(name, seed)
        if name in MODEL_NAMES
        else Comparator(method=name, random_state=seed)
        for name in (known if "all" in asked else asked)
    }


class Evaluation(Result):
    """The held-out calls and scores of batch models, from `evaluate`. Intervals are 95%."""

    def __init__(
        self,
        name: str,
        trial: Trial,
        results: Mapping[str, evaluation_results.ModelResult],
        studies: Studies | None,
        map_weight: float | None,
        seed: int,
    ) -> None:
        self._title = f"Evaluation on {name}"
        self._trial, self._results, self._studies = trial, results, studies
        self._map_weight, self._seed = map_weight, seed

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each model, with each metric and its interval in ``_low`` and ``_high``."""
        rows = {name: _with_intervals(r.scores.overall) for name, r in self._results.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    @cached_property
    def class_scores(self) -> pd.DataFrame:
        """A row for each model and class: PPV, NPV, sensitivity, specificity and AUC."""
        rows = [
            {"model": model, "class": name, **_with_intervals(measures)}
            for model, result in self._results.items()
            for name, measures in zip(self._trial.classes, result.scores.by_class, strict=True)
        ]
        return pd.DataFrame(rows).set_index(["model", "class"]).astype(float)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """A row for each model and label, and a column for each top class: means over repeats."""
        classes = self._trial.classes
        rows = [
            (model, label, *counts)
            for model, result in self._results.items()
            for label, counts in zip(classes, result.scores.confusion, strict=True)
        ]
        index = pd.MultiIndex.from_tuples([row[:2] for row in rows], names=["model", "label"])
        return frame_of(classes, [row[2:] for row in rows]).set_axis(index)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each ``model``'s held-out calls of the first repeat, with the columns of a call."""
        tested = list(compress(self._trial.samples, self._trial.tested))
        frames = {}
        for model, result in self._results.items():
            answers = (
                answer_with(call, sample.sample_id, sample.source, sample.label)
                for sample, call in zip(tested, result.calls, strict=True)
            )
            frames[model] = calls_frame(*prediction_table(answers, self._trial.classes))
        return pd.concat(frames, names=["model"]).reset_index("model").reset_index(drop=True)

    @cached_property
    def repeats(self) -> pd.DataFrame:
        """Every held-out answer of every model and repeat, from which the scores follow."""
        return frame_of(*repeat_table(self._trial, self._results))

    def __repr__(self) -> str:
        scores = ", ".join(
            f"{name} {result.scores.overall['balanced_accuracy'].value:.3f}"
            for name, result in self._results.items()
        )
        return f"<{self._title}: balanced accuracy of {scores}>"

    def __str__(self) -> str:
        lines = [design_text(self._trial)]
        for name, accuracy, balanced, *_ in comparison_table(self._results).rows:
            lines.append(f"  {name:<9} accuracy {accuracy}, balanced {balanced}")
        return "\n".join(lines)

    def _make_sections(self) -> Sequence[Section]:
        return evaluation_sections(
            self._trial, self._results, self._studies, self._map_weight, self._seed
        )

    def _write_tables(self, folder: Path) -> None:
        write_files(folder, self._trial, self._results, self._studies, self._seed)


def _with_intervals(estimates: Mapping[str, Any]) -> dict[str, float | None]:
    return {
        name + suffix: figure
        for name, estimate in estimates.items()
        for suffix, figure in zip(
            ("", "_low", "_high"), astuple(estimate) if estimate else [None] * 3, strict=True
        )
    }
