"""Classifiers: every batch model on six cohorts, by five-fold cross-validation.

python -m benchmarks.classifiers FOLDER [--shuffled], where FOLDER/cohorts holds the cohorts.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.streams import print_table
from oncodrift.api.evaluating import choose_estimators
from oncodrift.evaluation.crossvalidation import cross_validation, hold_out
from oncodrift.evaluation.scores import score
from oncodrift.profiles.reading import read_cohort

COHORTS = "allsorts", "chiaretti", "golub_armstrong", "metabric", "scanb", "yeoh"
LARGEST_SHUFFLED = 500


def shuffled(cohort):
    samples = cohort.samples[:LARGEST_SHUFFLED]
    labels = np.random.default_rng(0).permutation([sample.label for sample in samples]).tolist()
    samples = tuple(replace(s, label=label) for s, label in zip(samples, labels, strict=True))
    return replace(cohort, samples=samples, values=cohort.values[:LARGEST_SHUFFLED])


def measure(estimator, trial):
    held_out, scored = hold_out(estimator, trial), trial.codes >= 0
    scores = score(held_out.probabilities[:, scored], trial.codes[scored], trial.patients[scored])
    return scores.overall["balanced_accuracy"].value, held_out.fit_seconds


def main(folder, *flags):
    cohorts = [read_cohort(Path(folder) / "cohorts" / name) for name in COHORTS]
    if "--shuffled" in flags:
        cohorts = list(map(shuffled, cohorts))
    trials = [cross_validation(cohort, folds=5, repeats=1, seed=0) for cohort in cohorts]

    def rows():
        for name, estimator in choose_estimators(["all"], seed=0).items():
            found = np.array([measure(estimator, trial) for trial in trials])
            cells = (f"{value:.3f} ({fit:.1f} s)" for value, fit in found)
            yield name, *cells, found[:, 0].mean()
        chances = [1 / len(trial.classes) for trial in trials]
        yield "chance", *chances, np.mean(chances)

    columns = ["Balanced accuracy (one fit)", *(cohort.name for cohort in cohorts), "Mean"]
    print_table("Five-fold cross-validation", columns, rows())


if __name__ == "__main__":
    main(*sys.argv[1:])
