"""A stored risk model, tried on the patients of a cohort that it has never seen."""

from collections import Counter
from pathlib import Path

from oncodrift.engine.fddes import Engine
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.identity import SeenPatients
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.stream.messages import arrival_at
from oncodrift.survival.cohorts import follow_up_of, patient_rows
from oncodrift.survival.model import RiskSettings
from oncodrift.survival.summary import StoredCheck
from oncodrift.survival.validation import validate


def check_stored(path: Path, engine: Engine, cohort: Cohort, settings: RiskSettings) -> StoredCheck:
    """Validate the risks of the state at ``path`` on the patients who are new to it.

    The profiles go through its ``engine`` as in a replay, so that each is corrected by the earlier
    ones of its source. No label or outcome is learned, and nothing is stored.
    """
    index = GeneIndex(engine.genes)
    aligned = index.align(cohort.genes, cohort.values, copy=False)
    seen = _with_outcomes(path, index).among(cohort.samples, aligned)
    usable = patient_rows(cohort.samples)
    rows = [row for row in usable if not seen[row]]
    risks = [
        engine.call(arrival_at(cohort, row).details.profile(values)).risk
        for row, values in enumerate(aligned)
    ]
    given = [risks[row] for row in rows]
    refusals = Counter(risk.reason for risk in given if risk.risk is None)
    return StoredCheck(
        known=len(usable) - len(rows),
        refused=refusals.total(),
        reason=max(refusals, key=refusals.__getitem__, default=None),
        validation=validate(given, follow_up_of([cohort.samples[row] for row in rows], settings)),
    )


def _with_outcomes(path: Path, index: GeneIndex) -> SeenPatients:
    seen = SeenPatients(ids_span_sources=True)
    with reading(Folder.existing(path)) as journal:
        for held, profile in journal.arrivals():
            if held.outcome:
                details = profile.details
                sample = Sample(held.sample_id, details.source, patient_id=details.patient_id)
                seen.add(sample, journal.values(profile.seq, index))
    return seen
