import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncodrift.ensemble.models import MODEL_NAMES, make_estimator
from oncodrift.evaluation.comparators import COMPARATOR_NAMES, Comparator
from oncodrift.evaluation.crossvalidation import cross_validation, hold_out
from tests.planted import cohort_of, planted


def accuracy(name, trial):
    estimator = make_estimator(name) if name in MODEL_NAMES else Comparator(method=name)
    return np.mean(hold_out(estimator, trial).probabilities.argmax(axis=2) == trial.codes)


@given(st.lists(st.integers(5, 30), min_size=2, max_size=6), st.integers(2, 5))
def test_folds_are_stratified_and_keep_a_patient_whole(sizes, folds):
    values, codes, _ = planted(sizes, genes=6, markers=0)
    patients = [f"p{row}" for row in range(len(codes))] * 2
    cohort = cohort_of(np.vstack([values] * 2), np.tile(codes, 2), patient_id=patients)
    for dealt in cross_validation(cohort, folds, 2, 0).folds:
        first, second = dealt.reshape(2, -1)
        assert (first == second).all()
        for code in range(len(sizes)):
            assert np.ptp(np.bincount(first[codes == code], minlength=folds)) <= 1


@pytest.mark.parametrize("name", MODEL_NAMES + COMPARATOR_NAMES)
def test_every_model_learns_real_labels_and_is_at_chance_on_shuffled_ones(name):
    values, codes, _ = planted([75, 75], genes=1000)
    assert accuracy(name, cross_validation(cohort_of(values, codes), 2, 1, 0)) > 0.95
    shuffled = np.random.default_rng(1).permutation(codes)
    assert 0.38 < accuracy(name, cross_validation(cohort_of(values, shuffled), 2, 1, 0)) < 0.62


def test_a_patients_twin_sample_gives_nothing_away():
    noise, codes, _ = planted([40, 40], markers=0)
    twins = np.vstack([noise] * 2), np.tile(codes, 2)
    named = cohort_of(*twins, patient_id=[f"p{row % 80}" for row in range(160)])
    assert accuracy("logistic", cross_validation(named, 5, 1, 0)) < 0.65
    assert accuracy("logistic", cross_validation(cohort_of(*twins), 5, 1, 0)) > 0.8


def test_a_class_of_one_is_named_and_never_right():
    values, codes, _ = planted([10, 1])
    trial = cross_validation(cohort_of(values, codes), 3, 1, 0)
    assert "c1" in trial.notes[0]
    assert hold_out(make_estimator("svm"), trial).probabilities[0, codes == 1].tolist() == [[1, 0]]
