"""A cohort's patients who have an outcome, ready for a Cox model."""

from collections.abc import Hashable, Sequence

import numpy as np

from oncodrift.arrays import Ints, Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.identity import patient_of
from oncodrift.stats.scale import linear_sources
from oncodrift.survival.deviations import Deviations
from oncodrift.survival.fitting import PatientTable, stratum_codes
from oncodrift.survival.followup import usable_time
from oncodrift.survival.model import RiskSettings, with_subtype
from oncodrift.survival.patients import Patient
from oncodrift.survival.risksets import FollowUp

MIN_LIBRARY_GENES = 1000  # the total of a short list follows the biology, not the depth


def patient_rows(samples: Sequence[Sample]) -> list[int]:
    """Each patient's first sample that has a usable outcome."""
    first: dict[Hashable, int] = {}
    for row, sample in enumerate(samples):
        if usable_time(sample.time):
            first.setdefault(patient_of(sample), row)
    return list(first.values())


def log_expression(matrix: Values, rows: Ints, sources: Sequence[str]) -> Deviations:
    """These rows, with a source of counts or other linear values as log2(1 + parts per million)."""
    if linear := list(linear_sources(matrix, sources, rows)):
        matrix, rows = matrix[rows], np.arange(len(rows))
        for row in np.concatenate(linear):
            amounts = np.maximum(matrix[row], 0)
            if len(amounts) >= MIN_LIBRARY_GENES:
                amounts *= 1e6 / np.maximum(np.nansum(amounts), 1)
            matrix[row] = np.log2(amounts + 1)
    return Deviations.uncentred(matrix, rows, np.unique(sources, return_inverse=True)[1])


def follow_up_of(samples: Sequence[Sample | Patient], settings: RiskSettings) -> FollowUp:
    """The patients' outcomes, with a stratum for each source if the settings ask for it."""
    return FollowUp(
        np.array([sample.time for sample in samples], np.float64),
        np.array([sample.event for sample in samples], bool),
        stratum_codes([sample.source for sample in samples], settings),
    )


def training_set(
    cohort: Cohort, panel: Ints, settings: RiskSettings
) -> tuple[list[Sample], PatientTable]:
    """A cohort's patients with outcomes: their samples, and their log values not yet centred."""
    rows = patient_rows(cohort.samples)
    if not rows:
        raise InputError(
            f"no sample of {cohort.name} has an outcome: the sample sheet needs a 'time' in "
            "months, zero or more, and an 'event'"
        )
    samples = [cohort.samples[row] for row in rows]
    covariates = [with_subtype(sample.covariates, sample.label) for sample in samples]
    present = sorted({name for sample in samples for name in with_subtype(sample.covariates, None)})
    if absent := [name for name in settings.covariates if name.casefold() not in present]:
        raise InputError(
            f"no patient with an outcome has the covariate {some(absent)}; "
            f"the sample sheet has {some(present, 12) or 'no covariates'}"
        )
    sources = [sample.source for sample in samples]
    return samples, PatientTable(
        log_expression(cohort.values, np.array(rows), sources),
        panel,
        follow_up_of(samples, settings),
        sources,
        covariates,
    )
