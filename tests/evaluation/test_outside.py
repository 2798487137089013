import pytest

from oncodrift.errors import InputError
from oncodrift.evaluation.outside import outside_test
from tests.planted import cohort_of, planted


def test_an_outside_test_trains_on_no_patient_of_its_own():
    values, codes, _ = planted([20, 20, 5])
    ours = cohort_of(values[codes < 2], codes[codes < 2], patient_id=[f"p{i}" for i in range(40)])
    theirs = cohort_of(values[:, :200] + 1, codes, patient_id=[f"p{i + 35}" for i in range(45)])
    trial = outside_test(ours, theirs)
    [(train, test)] = trial.splits()
    assert (len(train), len(test), trial.values.shape[1]) == (35, 45, 200)
    assert trial.classes == ["c0", "c1", "c2"]
    with pytest.raises(InputError, match="patients in the test cohort: 40"):
        outside_test(ours, ours)


def test_says_when_the_test_cohort_is_on_another_scale():
    logs, codes, _ = planted([20, 20])
    scores = (logs - logs.mean(axis=0)) / logs.std(axis=0)
    for ours, theirs, warns in (
        (logs, 2**logs, False),
        (scores, scores, False),
        (scores, logs, True),
    ):
        trial = outside_test(
            cohort_of(ours[:20], codes[:20]),
            cohort_of(theirs[20:], codes[20:], source=["other"] * 20),
        )
        assert any("rank their genes differently" in note for note in trial.notes) == warns


def test_a_profile_copied_into_the_test_cohort_takes_its_patient_out_of_training():
    values, codes, _ = planted([20, 20])
    ours = cohort_of(values, codes, patient_id=[f"p{row % 35}" for row in range(40)])
    theirs = cohort_of(values[:10, :200], codes[:10], source=["another folder"] * 10)
    trial = outside_test(ours, theirs)
    [(train, _)] = trial.splits()
    assert [trial.samples[row].sample_id for row in train] == [f"s{row}" for row in range(10, 35)]
    assert "patients in the test cohort: 15" in trial.notes[1]
