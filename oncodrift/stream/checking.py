"""Running a lab's checks on the samples of a journal, and keeping their flags up to date.

What a check found is stored with the sample and never worked out again, so a restart, a rebuild
or a later release keeps it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import get_args

from msgspec.structs import replace

from oncodrift.checks import duplicates
from oncodrift.checks.duplicates import Search, SketchIndex
from oncodrift.checks.patients import Subtyped, disagreement
from oncodrift.checks.sex import check_sex
from oncodrift.checks.sketches import Sketcher
from oncodrift.engine.records import Call, Event, Flag, Record
from oncodrift.evaluation.progressive import Guesses
from oncodrift.stats.gaps import count_measured
from oncodrift.store.entries import Flagged, StoredProfile, StoredSample
from oncodrift.store.journal import Journal
from oncodrift.store.queries import Queries
from oncodrift.stream.control_runs import compare_control
from oncodrift.stream.messages import Arrival
from oncodrift.survival.model import Risk

COMPARED_SAMPLES = 10
"""A sample is compared with so many of its patient's latest."""
NAMED_COPIES = 10
"""A profile's flags name at most so many of its duplicates."""


class Checker:
    """The checks of one journal. A patient's sample goes through ``identify``, then ``admit``.

    ``earlier`` is another journal whose controls count too.
    """

    def __init__(self, journal: Journal, earlier: Queries | None = None) -> None:
        self.journal = journal
        self._journals = [journal] if earlier is None else [earlier, journal]
        self.sketcher = Sketcher()

    @cached_property
    def index(self) -> SketchIndex:
        return SketchIndex.of(self.journal.sketches(duplicates.CAPACITY))

    def reset(self) -> None:
        """Drop what is kept in memory, since the journal has lost some of it."""
        vars(self).pop("index", None)

    def identify(self, arrival: Arrival, seq: int) -> StoredSample:
        """A new sample, without its call yet, with what the search for its duplicates found."""
        sample, source = StoredSample(arrival.sample_id, sought="nothing"), arrival.details.source
        if (sketch := self.sketcher(arrival.ids, arrival.values)) is None:
            return sample
        found = self.index.search(sketch, count_measured(arrival.values))
        self.index.add(seq, source, sketch, found.spacing)
        self.journal.save_sketch(seq, source, found.spacing, sketch.tobytes())
        self._record_search(sample, arrival.details.patient_id, seq, found)
        return sample

    def search_first_again(self, arrivals: Iterable[Arrival]) -> None:
        """Seek re-runs among the samples that came before their source's spacing was known.

        That looks ahead, so it is for a file, and not for a stream.
        """
        index = self.index.emptied()
        for arrival in arrivals:
            sample, genes = self.journal.sample(arrival.sample_id), count_measured(arrival.values)
            if not (sample and sample.profile) or sample.sought != "copies" or sample.copy_of:
                continue
            sketch, seq = self.sketcher(arrival.ids, arrival.values), sample.profile.seq
            assert sketch is not None, "it was searched for before"
            source = arrival.details.source
            if index.tells_reruns(source, genes):
                found = index.search(sketch, genes)._replace(sought_reruns=True)
                index.add(seq, source, sketch, None)
                self._record_search(sample, arrival.details.patient_id, seq, found)
                self.journal.save_sample(sample)

    def admit(self, sample: StoredSample, arrival: Arrival) -> Call:
        """Make the other checks, and store the sample. Give its call, with all its flags."""
        assert sample.profile is not None
        seq, details, record = sample.profile.seq, sample.profile.details, sample.profile.record
        call = record.call
        sample.flags += tuple(
            Flagged(flag, call.reason or "", seq) for flag in call.flags if flag == "mixture"
        )
        sex = check_sex(arrival.ids, arrival.values, details.covariates, details.units)
        if sex.outcome == "flagged":
            sample.flags += (Flagged("sex_mismatch", sex.reason, seq),)
        if details.run:
            for control in self.journal.controls_of_run(details.source, details.run, "failed")[:1]:
                sample.flags += (_run_failed(control, seq),)
                if self._find_material(control) == seq:
                    sample.flags += (_holds_material(control, seq),)
        self.compare_with_patient(sample, seq)
        if sample.flags:
            call = replace(call, flags=flag_names(sample))
            sample.profile = StoredProfile(seq, details, replace(record, call=call))
        self.journal.save_sample(sample)
        return call

    def admit_control(self, arrival: Arrival, seq: int, call: Call) -> tuple[Call, Event | None]:
        """Judge and store a control. One that fails flags its run, and gives an event."""
        details, result = arrival.details, compare_control(arrival, self._journals)
        sample = StoredSample(arrival.sample_id, comparison=result)
        if result.outcome == "failed":
            sample.flags = (Flagged("control_failed", result.reason, seq),)
        call = replace(call, flags=flag_names(sample), audit=False)
        sample.profile = StoredProfile(seq, details, record_outside_stream(call))
        self.journal.save_sample(sample)
        if not sample.flags:
            return call, None
        run = self.journal.samples_of_run(details.source, details.run) if details.run else []
        holder = self._find_material(sample)
        for each in run:
            if "control_failed" not in flag_names(each):
                each.flags += (_run_failed(sample, seq),)
            if each.profile and each.profile.seq == holder:
                each.flags += (_holds_material(sample, seq),)
            self.journal.save_sample(each)
        evidence = {
            "source": details.source,
            "run": details.run,
            "control": details.control,
            "cause": result.cause,
            "reason": result.reason,
            "z": result.z,
            "positions": [each.profile.record.position for each in run if each.profile],
        }
        return call, Event(kind="control_failed", position=0, evidence=evidence)

    def before_first_label(self, sample: StoredSample) -> None:
        """Of a patient's runs of one specimen, only the first to get a label is learned."""
        patient = _patient_of(sample)
        if patient is None or sample.redundant:
            return
        others = self.journal.samples_of_patient(patient, COMPARED_SAMPLES)
        if sample.copy_of and (first := self.journal.sample(sample.copy_of)):
            others.append(first)
        specimen = sample.copy_of or sample.sample_id
        if any(_is_learned(o) and (o.copy_of or o.sample_id) == specimen for o in others):
            sample.redundant = True
            self.journal.save_sample(sample)

    def compare_with_patient(self, sample: StoredSample, seq: int) -> None:
        """Raise and clear ``patient_discordant``, on both sides. The caller stores ``sample``."""
        if (patient := _patient_of(sample)) is None:
            return
        others = {
            s.sample_id: s for s in self.journal.samples_of_patient(patient, COMPARED_SAMPLES)
        }
        for name in (f.other for f in sample.flags if f.flag == "patient_discordant"):
            if name and name not in others and (named := self.journal.sample(name)):
                others[name] = named
        others.pop(sample.sample_id, None)
        for other in others.values():
            sides = disagreement(subtype_of(sample), subtype_of(other))
            _set_discord(sample, other, sides, seq)
            if _set_discord(other, sample, sides and (sides[1], sides[0]), seq):
                self.journal.save_sample(other)

    def release(self, erased: Collection[StoredSample]) -> None:
        """Before an erasure: take back what other samples say of these, and owe to them."""
        self.reset()
        gone, seq = {sample.sample_id for sample in erased}, self.journal.last_seq()
        specimens = {sample.copy_of or sample.sample_id for sample in erased}
        linked = {sample.sample_id: sample for sample in self.journal.linked_samples()}
        linked |= {name: first for name in specimens if (first := self.journal.sample(name))}
        changed, runs = [], defaultdict(list)
        for sample in sorted(linked.values(), key=lambda s: s.profile.seq if s.profile else 0):
            specimen = sample.copy_of or sample.sample_id
            if sample.sample_id in gone:
                continue
            if specimen in specimens:
                runs[specimen].append(sample)
            if specimen in specimens or any(flagged.other in gone for flagged in sample.flags):
                self._drop_flags(sample, gone)
                changed.append(sample)
        for first, *later in runs.values():
            first.copy_of, first.redundant = None, False
            learned = _is_learned(first)
            for sample in later:
                self._link(sample, _patient_of(sample), first, seq)
                sample.redundant |= learned and sample.labelled is not None
                learned |= _is_learned(sample)
        for sample in changed:
            self.journal.save_sample(sample)

    def _record_search(
        self, sample: StoredSample, patient: str | None, seq: int, found: Search
    ) -> None:
        sample.sought = "reruns" if found.sought_reruns else "copies"
        if found.match and (match := self.journal.sample_entered(found.match)):
            first = (match.copy_of and self.journal.sample(match.copy_of)) or match
            self._link(sample, patient, first, seq, found)
            self.journal.save_sample(first)

    def _find_material(self, control: StoredSample) -> int | None:
        """The entry of a patient's profile that is a re-run of a failed control's material."""
        assert control.profile is not None
        source, material = control.profile.details.source, control.profile.details.control or ""
        for journal in self._journals:
            for first in journal.baseline(source, material, 1):
                assert first.profile is not None
                ids, values = journal.sent(first.profile.seq)
                if (sketch := self.sketcher(ids, values)) is not None:
                    return self.index.search(sketch, count_measured(values)).match
        return None

    def _drop_flags(self, sample: StoredSample, gone: Collection[str]) -> None:
        """A run stays flagged for as long as any of its failed controls is held."""
        dropped = [flagged for flagged in sample.flags if flagged.other in gone]
        sample.flags = tuple(flagged for flagged in sample.flags if flagged not in dropped)
        for flagged in dropped:
            if flagged.flag == "control_failed" and sample.profile:
                source, run = sample.profile.details.source, sample.profile.details.run or ""
                failed = self.journal.controls_of_run(source, run, "failed")
                left = [control for control in failed if control.sample_id not in gone]
                sample.flags += tuple(_run_failed(control, flagged.raised) for control in left[:1])

    def _link(
        self,
        sample: StoredSample,
        patient: str | None,
        first: StoredSample,
        seq: int,
        found: Search | None = None,
    ) -> None:
        """Note that two samples are of one specimen, and flag both unless of one patient."""
        sample.copy_of = first.sample_id
        sample.redundant = patient is None or patient != _patient_of(first)
        if not sample.redundant:
            if found is None:  # It may have been flagged as the erased sample's duplicate.
                sample.flags = tuple(f for f in sample.flags if f.flag != "duplicate")
            return
        what, evidence = "a copy or a re-run", ""
        if found and found.closeness:
            what = "a re-run"
            evidence = f": the two lie {found.closeness:.0%} as far apart as the closest patients"
        elif found:
            what = "a copy"
        if not _names(sample, "duplicate", first):
            reason = f"it is {what} of {_described(first.sample_id, _patient_of(first))}{evidence}"
            sample.flags += (Flagged("duplicate", reason, seq, first.sample_id),)
        named = sum(flagged.flag == "duplicate" for flagged in first.flags)
        if named < NAMED_COPIES and not _names(first, "duplicate", sample):
            reason = f"{_described(sample.sample_id, patient)} is {what} of it{evidence}"
            first.flags += (Flagged("duplicate", reason, seq, sample.sample_id),)


def flag_names(sample: StoredSample) -> tuple[Flag, ...]:
    """The flags that stand, each once."""
    raised = {flagged.flag for flagged in sample.flags}
    return tuple(flag for flag in get_args(Flag) if flag in raised)


def subtype_of(sample: StoredSample) -> Subtyped:
    call = sample.profile.record.call if sample.profile else None
    return Subtyped(sample.label, call.top if call and call.status == "called" else None)


def record_outside_stream(call: Call, position: int = 0) -> Record:
    """The record of a call that is never scored."""
    guesses = Guesses(
        majority_class=None, previous_label=None, knowledge_base=None, during_alarm=False
    )
    return Record(position=position, call=call, guesses=guesses, risk=Risk())


def _patient_of(sample: StoredSample) -> str | None:
    return sample.profile.details.patient_id if sample.profile else None


def _is_learned(sample: StoredSample) -> bool:
    return sample.label is not None and not sample.redundant


def _names(sample: StoredSample, flag: Flag, other: StoredSample) -> bool:
    return any((each.flag, each.other) == (flag, other.sample_id) for each in sample.flags)


def _described(sample_id: str, patient: str | None) -> str:
    return f"the sample {sample_id}" + (f" (patient {patient})" if patient else "")


def _run_failed(control: StoredSample, seq: int) -> Flagged:
    assert control.profile is not None
    assert control.comparison is not None
    run, why = control.profile.details.run, control.comparison.reason
    reason = f"the control {control.sample_id} of its run {run} failed: {why}"
    return Flagged("control_failed", reason, seq, control.sample_id)


def _holds_material(control: StoredSample, seq: int) -> Flagged:
    assert control.profile is not None
    reason = (
        f"it is a re-run of the control material {control.profile.details.control}, and may have "
        f"been swapped with {control.sample_id}"
    )
    return Flagged("duplicate", reason, seq, control.sample_id)


def _set_discord(
    sample: StoredSample, other: StoredSample, sides: tuple[str, str] | None, seq: int
) -> bool:
    """Say whether the sample's flags changed. A flag that still holds keeps its ``raised``."""
    key, before = ("patient_discordant", other.sample_id), sample.flags
    if sides is None and not before:
        return False
    flags = [flagged for flagged in before if (flagged.flag, flagged.other) != key]
    if sides:
        raised = next((each.raised for each in before if each not in flags), seq)
        reason = f"it is {sides[0]}, but the patient's sample {other.sample_id} is {sides[1]}"
        flags.append(Flagged("patient_discordant", reason, raised, other.sample_id))
    if set(flags) != set(before):
        sample.flags = tuple(flags)
    return sample.flags is not before
