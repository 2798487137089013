"""Dealing patients to folds, and calling each fold with a model that never saw it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from oncodrift.arrays import Floats, Ints
from oncodrift.ensemble.estimator import ProfileClassifier
from oncodrift.errors import InputError
from oncodrift.evaluation.trial import Trial, make_trial
from oncodrift.phrases import counted
from oncodrift.profiles.cohort import Cohort
from oncodrift.stats.blocks import blocks

CALLED_CELLS = 1 << 22
"""The most values that a model is asked about at once."""


def assign_folds(codes: Ints, patients: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Deal whole patients to the folds, class by class. A patient's first label stands for all."""
    labelled_first = np.argsort(codes < 0, kind="stable")
    classes = codes[labelled_first[np.unique(patients[labelled_first], return_index=True)[1]]]
    order = np.lexsort((rng.random(len(classes)), -classes))
    return np.asarray(np.argsort(order)[patients] % folds)


def cross_validation(cohort: Cohort, folds: int, repeats: int, seed: int) -> Trial:
    """A trial of repeated stratified folds. Unlabelled samples are called, but not scored."""
    trial = make_trial(cohort.values, cohort.samples, slice(None), [])
    labelled = trial.codes >= 0
    if folds > (patients := len(np.unique(trial.patients[labelled]))):
        raise InputError(f"{patients} labelled patients cannot fill {folds} folds; lower --folds")
    pairs = np.unique([trial.codes[labelled], trial.patients[labelled]], axis=1)
    if lone := [trial.classes[code] for code in np.flatnonzero(np.bincount(pairs[0]) == 1)]:
        trial.notes.append(counted("classes of one patient, which no fold can get right", lone))
    rng = np.random.default_rng(seed)
    dealt = [assign_folds(trial.codes, trial.patients, folds, rng) for _ in range(repeats)]
    return replace(trial, folds=np.array(dealt))


@dataclass(frozen=True, slots=True, eq=False)
class HeldOut:
    """What a model said of the samples that it had not learned.

    ``probabilities`` is repeats by samples by classes, and ``doubts`` are the first repeat's. The
    times are seconds for one fit, and for one sample's call among a fold's.
    """

    probabilities: Floats
    doubts: dict[int, tuple[str, str]]
    fit_seconds: float
    call_seconds: float


def hold_out(
    estimator: ProfileClassifier, trial: Trial, progress: Callable[[], object] = lambda: None
) -> HeldOut:
    """Fit a copy of the estimator for each fold of each repeat, and call that fold with it."""
    probabilities = np.zeros((*trial.folds.shape, len(trial.classes)))
    doubts: dict[int, tuple[str, str]] = {}
    fits, calling = [], 0.0
    for repeat, chances in enumerate(probabilities):
        for train, test in trial.splits(repeat):
            progress()
            codes = trial.codes[train]
            if (codes == codes[0]).all():
                chances[test, codes[0]] = 1
                continue
            start = time.perf_counter()
            model = clone(estimator)
            if "copy" in model.get_params():
                model.set_params(copy=False)
            model.fit(trial.values[train], codes, [trial.samples[i] for i in train])
            fits.append(time.perf_counter() - start)
            for block in blocks(len(test), trial.values.shape[1], CALLED_CELLS):
                rows, unseen = test[block], trial.values[test[block]]
                predictor = model.predictor_.given([trial.samples[i].covariates for i in rows])
                began = time.perf_counter()
                chances[np.ix_(rows, model.classes_)] = predictor.probabilities(unseen)
                calling += time.perf_counter() - began
                if repeat == 0:
                    found = zip(rows.tolist(), predictor.doubts(unseen), strict=True)
                    doubts |= {row: doubt for row, doubt in found if doubt}
    calls = np.count_nonzero(trial.folds >= 0)
    return HeldOut(probabilities, doubts, float(np.median(fits or [0])), calling / int(calls))
