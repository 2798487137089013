"""A stored risk model, tried on the patients of a cohort that it has never seen."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from oncodrift.arrays import Values
from oncodrift.engine.model import Model
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.identity import SeenPatients
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.stream.messages import arrival_at, profile_of
from oncodrift.survival.cohorts import follow_up_of, patient_rows
from oncodrift.survival.learner import RiskLearner
from oncodrift.survival.model import Risk, RiskSettings
from oncodrift.survival.summary import StoredCheck
from oncodrift.survival.validation import validate


def check_stored(path: Path, model: Model, cohort: Cohort, settings: RiskSettings) -> StoredCheck:
    """Validate the risks of ``model``, of the state at ``path``, on the patients new to it."""
    index = GeneIndex(model.genes)
    aligned = index.align(cohort.genes, cohort.values)
    seen = _with_outcomes(path, index).among(cohort.samples, aligned)
    usable = patient_rows(cohort.samples)
    rows = [row for row in usable if not seen[row]]
    risks = list(_risks(model, cohort, aligned))
    given = [risks[row] for row in rows]
    refusals = Counter(risk.reason for risk in given if risk.risk is None)
    return StoredCheck(
        known=len(usable) - len(rows),
        refused=refusals.total(),
        reason=max(refusals, key=refusals.__getitem__, default=None),
        validation=validate(given, follow_up_of([cohort.samples[row] for row in rows], settings)),
    )


def _risks(model: Model, cohort: Cohort, aligned: Values) -> Iterator[Risk]:
    """Each sample's risk. No outcome or label is learned, so the model's weights stay as stored.

    A source that is new to the model is centred as in a replay, on its earlier profiles.
    """
    new_sources, stored_sources = RiskLearner(model=model.risk), set(model.risk.centres)
    for row, values in enumerate(aligned):
        profile = profile_of(arrival_at(cohort, row).details, values)
        if model.risk is not new_sources.model:
            model = replace(model, risk=new_sources.model)
        assessment = model.assess(profile)
        yield assessment.risk
        prepared = assessment.preprocessed
        if profile.source not in stored_sources and prepared.objection is None:
            new_sources.note_profile(prepared.features, profile.source, prepared.measured)


def _with_outcomes(path: Path, index: GeneIndex) -> SeenPatients:
    seen = SeenPatients(ids_span_sources=True)
    with reading(Folder.existing(path)) as journal:
        for held, profile in journal.arrivals():
            if held.outcome:
                details = profile.details
                sample = Sample(held.sample_id, details.source, patient_id=details.patient_id)
                seen.add(sample, journal.values(profile.seq, index))
    return seen
