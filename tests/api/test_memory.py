"""The analyses of a whole cohort hold about one working copy of it, whatever it is like."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import oncodrift
from oncodrift.ensemble.ranball import RanBALL
from oncodrift.profiles.synthetic import simulate


@pytest.fixture(scope="module")
def cohort():
    """Synthetic counts from two labs, with gaps, silent genes and a class too small to test."""
    made = simulate(1500, 8000, 3, seed=1).cohort
    values = np.round(np.exp2(made.values - made.values.min()).clip(0, 1e6))
    values[::7, 5], values[:, 10:20] = np.nan, 0
    samples = [
        replace(s, source=f"lab-{row % 2}", label="rare" if row < 3 else s.label)
        for row, s in enumerate(made.samples)
    ]
    return replace(made, values=values, samples=tuple(samples))


def copies_held(cohort, job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / cohort.values.nbytes
    finally:
        tracemalloc.stop()


def test_survival_shares_one_copy_among_its_folds(cohort):
    analyse, genes = oncodrift.evaluate_survival, cohort.genes[20:30]
    assert copies_held(cohort, lambda: analyse(cohort, genes, folds=2, permutations=19)) < 1.5


def test_evaluate_ranks_a_fold_in_its_own_copy(cohort):
    evaluate, model = oncodrift.evaluate, RanBALL(ranks=True, genes=100)
    before = cohort.values.copy()
    assert copies_held(cohort, lambda: evaluate(cohort, models=model, repeats=1)) < 1.3
    np.testing.assert_array_equal(cohort.values, before)


def test_markers_hold_the_logs_and_one_correction_of_them(cohort):
    find_markers = oncodrift.find_markers
    assert copies_held(cohort, lambda: find_markers(cohort)) < 3
