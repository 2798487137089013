"""A stored risk model, tried unchanged on the patients of a cohort that it has never seen."""

from collections import Counter
from pathlib import Path

from oncodrift.engine.model import Model
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Cohort
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.stream.messages import arrival_at, profile_of
from oncodrift.survival.cohorts import follow_up_of, patient_rows
from oncodrift.survival.model import RiskSettings
from oncodrift.survival.summary import StoredCheck
from oncodrift.survival.validation import validate


def check_stored(path: Path, model: Model, cohort: Cohort, settings: RiskSettings) -> StoredCheck:
    """A patient is known by any sample's id, patient id or very values, since ids get changed."""
    aligned = GeneIndex(model.genes).align(cohort.genes, cohort.values)
    ids, patients, profiles = _with_outcomes(path)
    known = {
        sample.patient_id or row
        for row, sample in enumerate(cohort.samples)
        if sample.sample_id in ids
        or sample.patient_id in patients
        or hash(aligned[row].tobytes()) in profiles
    }
    usable = patient_rows(cohort.samples)
    rows = [row for row in usable if (cohort.samples[row].patient_id or row) not in known]
    given = []
    for row in rows:
        profile = profile_of(arrival_at(cohort, row).details, aligned[row])
        given.append(model.assess(profile).risk)
    refusals = Counter(risk.reason for risk in given if risk.reason)
    return StoredCheck(
        known=len(usable) - len(rows),
        refused=refusals.total(),
        reason=max(refusals, key=refusals.__getitem__, default=None),
        validation=validate(given, follow_up_of([cohort.samples[row] for row in rows], settings)),
    )


def _with_outcomes(path: Path) -> tuple[set[str], set[str], set[int]]:
    ids, patients, profiles = set(), set(), set()
    with reading(Folder.existing(path)) as journal:
        for held, profile in journal.arrivals():
            if held.outcome:
                ids.add(held.sample_id)
                patients.add(profile.details.patient_id or "")
                profiles.add(hash(journal.values(profile.seq).tobytes()))
    return ids, patients, profiles
