"""What a model was learned from, for exporting it and for keeping its patients out of a test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from oncodrift.api.arguments import Progress
from oncodrift.engine.fddes import Engine
from oncodrift.pretrained.exporting import History
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.identity import SeenPatients
from oncodrift.store.entries import Called, StoredProfile
from oncodrift.store.folder import Folder
from oncodrift.store.playback import pretrained_of
from oncodrift.store.queries import Queries, reading


@dataclass(frozen=True)
class Origin:
    """What a state's journal would tell of a model that was trained without one."""

    history: History
    learned: SeenPatients

    @classmethod
    def of(cls, engine: Engine, journal: Queries) -> Self:
        return cls(_history(engine, journal), _learned(engine.model.genes, journal))


def stored_history(state: Path, progress: Progress | None) -> History:
    folder = Folder.existing(state)
    engine = folder.engine(progress)
    with reading(folder) as journal:
        return _history(engine, journal)


def stored_patients(state: Path, genes: Sequence[str]) -> SeenPatients:
    """Those with a label in a state, with their values in the order of ``genes``."""
    with reading(Folder.existing(state)) as journal:
        return _learned(genes, journal)


def started_from(state: Path, pretrained: Path) -> bool:
    """Whether a state's stream went on from this bundled model or model file."""
    with reading(Folder.existing(state)) as journal:
        first = pretrained_of(journal)
    return first is not None and first.hash == ModelFile.read(pretrained).hash


def _history(engine: Engine, journal: Queries) -> History:
    samples = {profile.record.position: sample for sample, profile in _samples(journal)}
    return History(engine, samples, pretrained_of(journal))


def _learned(genes: Sequence[str], journal: Queries) -> SeenPatients:
    seen, index = SeenPatients(ids_span_sources=True), GeneIndex(genes)
    for sample, profile in _samples(journal):
        if sample.label is not None:
            seen.add(sample, journal.values(profile.seq, index))
    return seen


def _samples(journal: Queries) -> Iterator[tuple[Sample, StoredProfile]]:
    for logged in journal.entries():
        if isinstance(entry := logged.entry, Called):
            held, details = journal.sample(entry.sample_id), entry.details
            if held and held.profile and not held.is_standard:
                sample = Sample(held.sample_id, details.source, held.label, details.patient_id)
                yield sample, held.profile
