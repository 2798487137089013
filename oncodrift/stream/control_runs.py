"""Comparing a control with the runs and patients that journals hold, and saying what was found."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np

from oncodrift.arrays import Values
from oncodrift.checks import controls
from oncodrift.checks.controls import Placement
from oncodrift.engine.preprocessing import LEAST_DETECTED
from oncodrift.phrases import some
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.quality import Shares
from oncodrift.store.entries import ControlResult, StoredSample
from oncodrift.store.queries import Queries
from oncodrift.stream.messages import Arrival

LOOKED_AT = 200
"""The latest samples, among which the patients of a control's source are sought."""


def compare_control(arrival: Arrival, journals: Sequence[Queries]) -> ControlResult:
    """Judge a control that is not held yet. The ``journals`` are read in their order."""
    source, material = arrival.details.source, arrival.details.control or ""
    if (detected := Shares.of(arrival.values).detected) < LEAST_DETECTED:
        reason = f"the library of {material} may have failed: {detected:.0%} of genes were detected"
        return ControlResult(outcome="failed", reason=reason)
    index = GeneIndex(arrival.ids)

    def rows(found: Iterable[tuple[Queries, StoredSample]], most: int) -> Values:
        others = ((j, s.profile) for j, s in found if s.sample_id != arrival.sample_id)
        held = islice(((j, p) for j, p in others if p and p.details.source == source), most)
        values = [journal.values(profile.seq, index) for journal, profile in held]
        return np.array(values, np.float32).reshape(len(values), len(index))

    runs = controls.BASELINE_RUNS
    baseline = rows(((j, s) for j in journals for s in j.baseline(source, material, runs)), runs)
    if not len(baseline):
        return ControlResult(outcome="not_made", reason=_first_run(source, material, journals))
    latest = ((j, s) for j in reversed(journals) for s in j.samples(limit=LOOKED_AT))
    own = index.arrange(arrival.ids, arrival.values)
    if (found := controls.place(own, baseline, rows(latest, controls.PATIENTS))) is None:
        reason = f"it shares too few genes with the earlier runs of {material} to be compared"
        return ControlResult(outcome="failed", reason=reason, earlier_runs=len(baseline))
    unjudged = found.z is None and found.patients is None
    return ControlResult(
        outcome="not_made" if unjudged else "failed" if found.failed else "passed",
        reason=_account(found, material),
        cause=("swap" if found.like_a_patient else "shift") if found.failed else None,
        earlier_runs=found.runs,
        distance=found.distance,
        z=found.z,
        limit=found.limit,
    )


def _first_run(source: str, material: str, journals: Sequence[Queries]) -> str:
    reason = f"there is no earlier run of {material} from the source {source}"
    known = chain.from_iterable(journal.materials() for journal in journals)
    others = [
        lab for lab, name in known if name.casefold() == material.casefold() and lab != source
    ]
    if others:
        reason += f". If it is the same lab as {some(others)}, give its files one --source"
    return reason


def _account(found: Placement, material: str) -> str:
    if found.usual is not None:
        account = (
            f"it lies {found.distance / found.usual:.1f} times as far from the {found.runs} "
            f"baseline runs of {material} as they do (z = {found.z:.1f}, limit {found.limit:.1f})"
        )
    elif found.patients is not None:
        share = found.distance / found.patients
        account = f"it lies {share:.0%} as far from the first run of {material} as patients do"
    else:
        return f"one earlier run of {material} is too few to judge it by"
    if not found.failed:
        return account
    if found.like_a_patient:
        return f"{account}, as another specimen would: it may have been swapped"
    return f"{account}: the assay may have shifted, or the material be spoiled or swapped"
