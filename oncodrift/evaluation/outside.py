"""A trial that trains on one cohort and tests on another."""

from dataclasses import replace
from itertools import compress

import numpy as np

from oncodrift.arrays import Values
from oncodrift.ensemble.estimator import ranked
from oncodrift.ensemble.predictor import MIN_GENES_TO_NORMALISE
from oncodrift.errors import InputError
from oncodrift.evaluation.trial import Trial, make_trial
from oncodrift.phrases import counted
from oncodrift.profiles.alignment import GeneIndex, shared_genes
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.identity import SeenPatients


def _rank_alike(*cohorts: Values) -> bool:
    """Whether the mean profiles agree, or are both as flat as those of z-scores."""
    first, second = (
        ranked(values[:: len(values) // 100 + 1])[0].mean(axis=0) for values in cohorts
    )
    return bool(np.mean((first - second) ** 2) < 0.6) or len(first) < MIN_GENES_TO_NORMALISE


def outside_test(training: Cohort, test: Cohort) -> Trial:
    """A trial on the genes that both cohorts have. A patient in both is left out of training."""
    if all(sample.label is None for sample in test.samples):
        raise InputError(f"{test.name} has no labels to score the calls against")
    index = GeneIndex(shared_genes([training, test]))
    notes = [f"{len(index)} of the {len(training.genes)} training genes are in {test.name}"]
    ours, theirs = (index.align(cohort.genes, cohort.values) for cohort in (training, test))
    tested = SeenPatients()
    for sample, profile in zip(test.samples, theirs, strict=True):
        tested.add(sample, profile)
    seen = tested.among(training.samples, ours)
    rows = np.flatnonzero(~seen).tolist()
    if shared := [sample.sample_id for sample in compress(training.samples, seen)]:
        notes.append(counted("training samples left out, of patients in the test cohort", shared))
    parts = ours[rows], theirs
    if rows and not _rank_alike(*parts):
        notes.append(
            "the cohorts rank their genes differently, as z-scores and logs do, so expect poor "
            "calls; replay, unlike a frozen model, corrects for a new source"
        )
    samples = [*(training.samples[row] for row in rows), *test.samples]
    trial = make_trial(np.vstack(parts), samples, slice(len(rows)), notes)
    return replace(trial, folds=np.repeat([-1, 0], [len(rows), len(test.samples)])[None])
