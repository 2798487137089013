import numpy as np

from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.identity import SeenPatients

VALUES = np.arange(18, dtype=np.float32).reshape(6, 3)


def test_a_patient_is_known_by_any_mark_of_any_of_their_samples():
    seen = SeenPatients()
    seen.add(Sample("a", "lab", patient_id="P1"), VALUES[0] - 1)
    seen.add(Sample("b", "lab"), VALUES[2])
    samples = [
        Sample("x", "other", patient_id="P1"),
        Sample("b", "lab"),
        Sample("copied", "other", patient_id="P2"),
        Sample("relapse", "other", patient_id="P2"),
        Sample("b", "other"),
        Sample("new", "lab"),
    ]
    assert seen.among(samples, VALUES).tolist() == [True] * 4 + [False] * 2


def test_in_a_state_a_sample_id_is_the_same_sample_in_any_source():
    seen = SeenPatients(ids_span_sources=True)
    seen.add(Sample("a", "lab"), VALUES[0])
    assert seen.among([Sample("a", "other")], VALUES[1:2]).all()


def test_genes_that_nobody_measured_do_not_hide_a_copy():
    seen = SeenPatients()
    seen.add(Sample("a", "lab"), VALUES[0])
    assert seen.among([Sample("z", "other")], np.float32([[0, 1, 2, np.nan]])).all()
