"""What each of a lab's checks says of a sample: one that a journal holds, or one of a file."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from oncodrift.checks.duplicates import LEAST_GENES
from oncodrift.checks.outcomes import FLAG_OF, Check, CheckResult
from oncodrift.checks.sex import NOT_STATED, check_sex, stated_sex
from oncodrift.engine.records import Call
from oncodrift.phrases import some
from oncodrift.store.entries import Called, Details, Labelled, StoredProfile, StoredSample
from oncodrift.store.journal import TransientJournal
from oncodrift.store.queries import Queries
from oncodrift.stream.checking import COMPARED_SAMPLES, Checker, record_outside_stream, subtype_of
from oncodrift.stream.messages import Arrival
from oncodrift.stream.profile_checks import is_repeat


def check_results(journal: Queries, sample: StoredSample) -> list[CheckResult]:
    """The four checks of a sample as they stand now. A control has only its own."""
    if (profile := sample.profile) is None:
        return []
    if found := sample.comparison:
        outcome = "flagged" if found.outcome == "failed" else found.outcome
        return [CheckResult("control", outcome, found.reason)]
    details = profile.details
    return [
        _flagged(sample, "duplicate") or _duplicate(sample),
        _flagged(sample, "patient") or _patient(journal, sample, details),
        _flagged(sample, "sex") or _sex(journal, profile.seq, details),
        _flagged(sample, "control") or _control(journal, details),
    ]


def check_file(
    arrivals: Sequence[Arrival], calls: Sequence[Call], state: Queries | None = None
) -> dict[str, list[CheckResult]]:
    """The checks of samples among themselves, by sample id. Nothing is stored.

    The samples and controls that a ``state`` holds count too, and so do the flags of a sample that
    it holds itself.
    """
    with closing(_FileJournal(state, arrivals)) as journal, journal.transaction():
        checker = Checker(journal, state)
        # Patients go first, so that a control is measured against them wherever it stands.
        pairs = sorted(zip(arrivals, calls, strict=True), key=lambda p: bool(p[0].details.control))
        for arrival, call in pairs:
            seq = journal.append(Called(arrival.sample_id, arrival.details))
            journal.save_profile(seq, arrival.ids, arrival.values)
            if arrival.details.control:
                checker.admit_control(arrival, seq, call)
                continue
            sample = checker.identify(arrival, seq)
            if arrival.label:
                sample.labelled = Labelled(arrival.sample_id, arrival.label, 0, "recorded", None)
            sample.profile = StoredProfile(seq, arrival.details, record_outside_stream(call, seq))
            checker.admit(sample, arrival)
        checker.search_first_again(arrivals)
        samples = [journal.sample(arrival.sample_id) for arrival in arrivals]
        results = {sample.sample_id: check_results(journal, sample) for sample in samples if sample}
    for arrival in arrivals:
        held = state and state.sample(arrival.sample_id)
        if state and held and held.profile and is_repeat(arrival, held.profile, state):
            both = zip(results[held.sample_id], check_results(state, held), strict=True)
            results[held.sample_id] = [
                new if new.outcome == "flagged" != old.outcome and not held.comparison else old
                for new, old in both
            ]
    return results


class _FileJournal(TransientJournal):
    """A file's samples, in front of those of a state, which it leaves as they are."""

    def __init__(self, state: Queries | None, arrivals: Sequence[Arrival]) -> None:
        super().__init__()
        self._state, self._own = state, {arrival.sample_id for arrival in arrivals}

    def save_sample(self, sample: StoredSample) -> None:
        if sample.sample_id in self._own:
            super().save_sample(sample)

    def samples_of_patient(self, patient_id: str, limit: int = 50) -> list[StoredSample]:
        held = self._state.samples_of_patient(patient_id, limit) if self._state else []
        return self._others(held) + super().samples_of_patient(patient_id, limit)

    def controls_of_run(self, source: str, run: str, outcome: str = "%") -> list[StoredSample]:
        held = self._state.controls_of_run(source, run, outcome) if self._state else []
        return self._others(held) + super().controls_of_run(source, run, outcome)

    def sketches(self, limit: int) -> Iterator[tuple[int, str, float | None, bytes]]:
        """The state's, under negative keys. A sample that it holds is no duplicate of itself."""
        if state := self._state:
            held = (sample.profile for sample in map(state.sample, self._own) if sample)
            own = {profile.seq for profile in held if profile}
            yield from ((-row[0], *row[1:]) for row in state.sketches(limit) if row[0] not in own)

    def sample_entered(self, seq: int) -> StoredSample | None:
        if self._state is None or seq > 0:
            return super().sample_entered(seq)
        held = self._state.sample_entered(-seq)
        return None if held is None or held.copy_of in self._own else held

    def _others(self, held: list[StoredSample]) -> list[StoredSample]:
        return [sample for sample in held if sample.sample_id not in self._own]


def _flagged(sample: StoredSample, check: Check) -> CheckResult | None:
    reasons = [flagged.reason for flagged in sample.flags if flagged.flag == FLAG_OF[check]]
    return CheckResult(check, "flagged", "; ".join(reasons)) if reasons else None


def _duplicate(sample: StoredSample) -> CheckResult:
    if sample.copy_of:
        reason = f"it repeats {sample.copy_of}, which is of the same patient"
        return CheckResult("duplicate", "passed", reason)
    if sample.sought == "reruns":
        return CheckResult("duplicate", "passed", "it is no copy or re-run of another profile")
    reason = "it was stored before this check existed"
    if sample.sought == "nothing":
        reason = "it has too few genes, or too few different values"
    elif sample.sought:
        reason = (
            f"it is no copy of another profile, but telling a re-run takes {LEAST_GENES} genes and "
            "a few earlier samples"
        )
    return CheckResult("duplicate", "not_made", reason)


def _patient(journal: Queries, sample: StoredSample, details: Details) -> CheckResult:
    if details.patient_id is None:
        return CheckResult("patient", "not_made", "no patient id is given")
    held = journal.samples_of_patient(details.patient_id, COMPARED_SAMPLES)
    if not (others := [other for other in held if other.sample_id != sample.sample_id]):
        return CheckResult("patient", "not_made", "the patient has no other sample")
    known = [other.sample_id for other in others if subtype_of(other).subtype]
    if not (known and subtype_of(sample).subtype):
        return CheckResult("patient", "not_made", "two samples must be called or labelled")
    return CheckResult("patient", "passed", f"its subtype agrees with that of {some(known)}")


def _sex(journal: Queries, seq: int, details: Details) -> CheckResult:
    if stated_sex(details.covariates) is None:  # This spares reading the profile.
        return CheckResult("sex", "not_made", NOT_STATED)
    return check_sex(*journal.sent(seq), details.covariates, details.units)


def _control(journal: Queries, details: Details) -> CheckResult:
    if details.run is None:
        return CheckResult("control", "not_made", "no run is given")
    controls = journal.controls_of_run(details.source, details.run)
    results = {each.sample_id: each.comparison for each in controls if each.comparison}
    if passed := [name for name, result in results.items() if result.outcome == "passed"]:
        return CheckResult("control", "passed", f"its run's control passed: {some(passed)}")
    reasons = (f"its run's control was not judged: {result.reason}" for result in results.values())
    return CheckResult("control", "not_made", next(reasons, "its run has no control"))
