"""Storing the validation cohort of the gate for new models."""

import logging
from typing import Literal

from oncodrift.checks.gate import LEAST_SAMPLES, MOST_SAMPLES
from oncodrift.errors import InputError
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.labels import class_key
from oncodrift.store.entries import Called, Gated, Labelled, StoredProfile
from oncodrift.stream.checking import record_outside_stream
from oncodrift.stream.learner import Learner
from oncodrift.stream.messages import Arrival, arrival_at
from oncodrift.stream.profile_checks import is_repeat
from oncodrift.stream.scoring import NO_MODEL

log = logging.getLogger(__name__)


def set_gate(learner: Learner, cohort: Cohort | Literal[False] | None) -> None:
    """Lock a cohort for the gate, or with False take it down. None, or the same, does nothing."""
    if cohort is None:
        return
    entries = tuple(_lock(learner, arrival) for arrival in _labelled(cohort)) if cohort else ()
    gate = learner.playback.snapshot.gate
    if set(entries) != set(gate.cohort if gate else ()):
        if gate and entries:
            log.warning("the gate has a new cohort, and the latest model now serves")
        elif gate:
            log.warning("the gate is down, and the latest model now serves")
        learner.enter(Gated(entries))


def _labelled(cohort: Cohort) -> list[Arrival]:
    arrivals = [arrival_at(cohort, row) for row, s in enumerate(cohort.samples) if s.label]
    if not LEAST_SAMPLES <= len(arrivals) <= MOST_SAMPLES:
        raise InputError(
            f"the gate needs from {LEAST_SAMPLES} to {MOST_SAMPLES:,} labelled samples, and "
            f"{cohort.name} has {len(arrivals):,}: give a folder with its sample sheet"
        )
    return arrivals


def _lock(learner: Learner, arrival: Arrival) -> int:
    """Store a sample where no count, list or model sees it, and give the number of its entry."""
    journal, sample_id, details = learner.journal, arrival.sample_id, arrival.details
    if held := journal.sample(sample_id):
        if not (held.locked and held.profile):
            raise _not_new(sample_id, "is in the state")
        relabelled = class_key(held.label or "") != class_key(arrival.label or "")
        if relabelled or not is_repeat(arrival, held.profile, journal):
            raise InputError(
                f"the gate's sample {sample_id!r} was locked with another label, values or "
                "details: give this one another id, or erase that one with 'forget'"
            )
        return held.profile.seq
    if details.patient_id and journal.samples_of_patient(details.patient_id, 1):
        raise _not_new(sample_id, "is of a patient who is in the state")
    if learner.engine.genes:
        learner.playback.index.check_shared(arrival.ids)
    seq = journal.append(Called(sample_id, details))
    journal.save_profile(seq, arrival.ids, arrival.values)
    learner.changes += 1
    sample = learner.checker.identify(arrival, seq)
    if sample.copy_of and (first := journal.sample(sample.copy_of)) and not first.locked:
        raise _not_new(sample_id, f"is a duplicate of {sample.copy_of!r}, which is in the state")
    sample.locked = True
    sample.profile = StoredProfile(seq, details, record_outside_stream(NO_MODEL))
    sample.labelled = Labelled(sample_id, arrival.label, 0, "recorded", None)
    journal.save_sample(sample)
    return seq


def _not_new(sample_id: str, why: str) -> InputError:
    return InputError(
        f"the gate's sample {sample_id!r} {why}: a model must be tested on samples that it has "
        "not learned"
    )
