"""What each of a lab's checks says of a sample: one that a journal holds, or one of a file."""

from collections.abc import Sequence
from contextlib import closing

from oncodrift.checks.duplicates import LEAST_GENES
from oncodrift.checks.outcomes import Check, CheckResult
from oncodrift.checks.sex import check_sex
from oncodrift.engine.records import Call, Flag
from oncodrift.phrases import some
from oncodrift.store.entries import Called, Details, Labelled, StoredProfile, StoredSample
from oncodrift.store.journal import TransientJournal
from oncodrift.store.queries import Queries
from oncodrift.stream.checking import COMPARED_SAMPLES, Checker, record_outside_stream, subtype_of
from oncodrift.stream.messages import Arrival

CHECK_COLUMNS = ("sample_id", "check", "outcome", "reason")

_FLAGS: dict[Check, Flag] = {
    "duplicate": "duplicate",
    "patient": "patient_discordant",
    "sex": "sex_mismatch",
    "control": "control_failed",
}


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

    Controls are also compared with the runs that a ``state`` holds.
    """
    with closing(TransientJournal()) as journal, journal.transaction():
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
        samples = [journal.sample(arrival.sample_id) for arrival in arrivals]
        return {sample.sample_id: check_results(journal, sample) for sample in samples if sample}


def _flagged(sample: StoredSample, check: Check) -> CheckResult | None:
    reasons = [flagged.reason for flagged in sample.flags if flagged.flag == _FLAGS[check]]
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
