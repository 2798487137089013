import tracemalloc
from dataclasses import replace

import numpy as np

from oncodrift.engine.knowledge import TrainingSet
from oncodrift.engine.memory import Row, features_of
from oncodrift.engine.settings import make_settings
from oncodrift.profiles.sources import Correction
from oncodrift.profiles.synthetic import simulate


def two_sources(samples, genes):
    cohort, rng = simulate(samples, genes, 3).cohort, np.random.default_rng(0)
    codes = np.unique(cohort.labels, return_inverse=True)[1].tolist()
    rows = [
        Row(order=n + 1, position=n + 1, segment=n % 2, code=code, scores=scores)
        for n, (code, scores) in enumerate(zip(codes, cohort.values, strict=True))
    ]
    other = Correction(*rng.uniform(0.5, 2, (2, genes)).astype(np.float32))
    return rows, {0: Correction.identity(genes), 1: other}


def fitted(training):
    voter = training.knowledge_base(make_settings({}), projected=False)
    return training.factor_model().basis, voter.predictor.weights


def test_rows_corrected_as_they_are_read_give_the_fit_of_a_corrected_copy():
    rows, corrections = two_sources(60, 2500)
    training = TrainingSet.of(rows, corrections, 0)
    copied = replace(training, features=features_of(rows, corrections, None))
    for ours, theirs in zip(fitted(training), fitted(copied), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_refit_makes_no_copy_of_the_training_memory():
    rows, corrections = two_sources(800, 12_000)
    fitted(TrainingSet.of(rows[:20], corrections, 0))  # For its imports.
    tracemalloc.start()
    fitted(TrainingSet.of(rows, corrections, 0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * sum(row.scores.nbytes for row in rows)
