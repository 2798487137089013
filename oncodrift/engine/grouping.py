"""Where groups meet sources: a new subtype is kept out of a correction, and a batch is let in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import to_builtins

from oncodrift.engine.memory import Row
from oncodrift.engine.model import Assessment
from oncodrift.engine.novelty import LEAST_EXAMPLES
from oncodrift.engine.preprocessing import Preprocessor
from oncodrift.engine.records import Event
from oncodrift.engine.segments import Segment, Segments
from oncodrift.engine.status import LEAST_OF_CLASS
from oncodrift.groups.clusters import strays
from oncodrift.groups.members import Candidate, CandidateReader, Group
from oncodrift.groups.watch import BATCH_VARIETY, KEPT_USUAL, GroupWatch, is_catch_all
from oncodrift.profiles.profile import Profile

LEAST_MISFIT = 1.0
"""In standard deviations: a sample that fits better than this starts no group."""


@dataclass(frozen=True)
class Grouping:
    """One step of the watch for groups, under the present model and corrections.

    Its methods that return a bool say whether the model is now out of date.
    """

    watch: GroupWatch
    segments: Segments
    preprocessor: Preprocessor
    classes: Sequence[str]
    genes: Sequence[str]
    learned: Sequence[Row]
    position: int
    reference: bool
    events: list[Event]

    @cached_property
    def _reader(self) -> CandidateReader:
        reader = self.watch.reader_for(self.preprocessor.remainders)
        # A new source's own correction has taken in whatever its first profiles share.
        reader.corrections = {s.number: s.borrowed or s.correction for s in self.segments.all}
        reader.anchor = self.segments.anchor
        return reader

    @property
    def _knows_enough(self) -> bool:
        sizes = self.preprocessor.restorer.model.sizes
        return len(sizes) > 1 and int(sizes.sum()) >= LEAST_EXAMPLES

    def observe(self, profile: Profile, assessment: Assessment, segment: Segment) -> bool:
        """Take in a profile that has just joined its segment."""
        if self.reference or not self._knows_enough:
            return False
        watch, candidate = self.watch, _candidate(profile, assessment, segment, self.position)
        unfit = assessment.preprocessed.objection
        if assessment.excess is None:  # Until the usual misfit is known, any sample may misfit.
            unusual = unfit is None or unfit.cause == "unlike"
        else:
            unusual = assessment.excess > LEAST_MISFIT
        candidate.misfits = unusual or segment.borrowed is not None or segment.seen == 1
        group, outdated = watch.match(candidate, assessment.call.top, self._reader), False
        for other in watch.open:
            if other is not group and other.may_be_batch and other.sources == [profile.source]:
                other.usual_beside += 1
                outdated |= not other.may_be_batch
        if group:
            return self._join(group, candidate) or outdated
        watch.keep(candidate)
        return (candidate.misfits and self._search()) or outdated

    def doubts_shift(self, segment: Segment, start: int) -> bool:
        """Whether the recent profiles from ``start`` on may have moved by being a new subtype.

        That is so if most have no label and they look like one subtype. They may then make a group.
        """
        positions = {position for position, _ in segment.recent[start:]}
        moved = [c for c in self.watch.candidates if c.position in positions and not c.labelled]
        if 2 * len(moved) <= min(len(positions), KEPT_USUAL):
            return False
        unmoved = strays(self._reader.directions(moved))
        moved = [candidate for place, candidate in enumerate(moved) if place not in unmoved]
        if len(moved) < 2 or self._reader.subtypes_among(moved).variety >= BATCH_VARIETY:
            return False
        for candidate in moved:
            candidate.misfits = True
        self._search()
        return True

    def follow_split(self, old: Segment, new: Segment) -> None:
        """The profiles from the new segment's start on are its own."""
        for kept in self.watch.profiles():
            if kept.segment == old.number and kept.position >= new.start:
                kept.segment = new.number
        self.watch.keep_only({segment.number for segment in self.segments.all})

    def learn(
        self, profile: Profile, assessment: Assessment, position: int, label: str, doubtful: bool
    ) -> bool:
        """Take in a label. One that is doubtful, or a catch-all, leaves a sample in its group."""
        watch, group = self.watch, self.watch.holding(position)
        if is_catch_all(label):
            if segment := self.segments.at(profile, position):
                watch.note_catch_all(_candidate(profile, assessment, segment, position), label)
            watch.note_label(position)
            return self.search_inside()
        if doubtful and not (group and group.may_be_batch):
            return False
        if group is None:
            watch.note_label(position)
            return False
        member = watch.take_out(group, position)
        if label in group.known_classes:
            self._let_in([member] if member else [])
            group.labelled_known += 1
            if group.may_be_batch and group.labelled_known >= LEAST_OF_CLASS:
                self.dismiss(group)
        if group not in watch.groups:
            self._let_in(group.profiles if label in group.known_classes else [])
        return group not in watch.open

    def search_inside(self) -> bool:
        if self.reference or not self.watch.catch_all:
            return False
        found = [
            *self.watch.search_inside(
                self._reader, self.classes, self.position, self._named_classes
            )
        ]
        for group in found:
            self._report(group)
        return bool(found)

    def review(self) -> None:
        self.watch.review(self._reader, self.classes)

    def close(self, positions: Sequence[int], name: str | None) -> None:
        """A person has named the group of these members, or dismissed it."""
        watch, group = self.watch, self.watch.group_with(positions)
        watch.named = list(positions) if name else []
        if name is None or (group and name in group.known_classes):
            watch.note_dismissal(positions)
            if group:
                self.dismiss(group)
        elif group:
            watch.groups.remove(group)
            # Those that were not picked get no label, and may yet make a group of their own.
            if group.inside is None:
                for member in group.profiles:
                    watch.keep(member)

    def dismiss(self, group: Group) -> None:
        """Its members are usual samples after all, and so are later ones like them."""
        group.dismissed = True
        self._let_in(group.profiles)

    def _named_classes(self) -> list[list[Row]]:
        """The latest learned profiles of each class that is no catch-all."""
        codes = (code for code, name in enumerate(self.classes) if not is_catch_all(name))
        return [[row for row in self.learned if row.code == code][-KEPT_USUAL:] for code in codes]

    def _search(self) -> bool:
        group = self.watch.search(self._reader, self.classes, self.position)
        if group is None or group.dismissed:
            return False
        self._withhold(group.profiles)
        self._report(group)
        return True

    def _report(self, group: Group) -> None:
        if not group.dismissed:
            facts = to_builtins(group.summary(self.genes))
            self.events.append(Event(kind="new_group", position=self.position, evidence=facts))

    def _join(self, group: Group, member: Candidate) -> bool:
        sources = len(group.sources)
        group.add(member)
        if group.dismissed:
            return False
        if group.inside is None:
            self._withhold([member])
        due = 4 * group.joined >= len(group.profiles) or len(group.sources) > sources
        if (due or group.may_be_batch) and self.watch.is_batch(group, self._reader):
            self.dismiss(group)
        elif due:
            if parted := self.watch.divide(group, self._reader, self.classes, self.position):
                self._report(parted)
            self.watch.fit(group, self._reader, self.classes)
        else:
            return False
        return True

    def _withhold(self, members: Sequence[Candidate]) -> None:
        for segment, own in self._by_segment(m for m in members if not m.withheld):
            for member in own:
                segment.withdraw(member.position, member.scores)
                member.withheld = True
            if any(member.position != self.position for member in own):
                self.segments.match(segment, self.preprocessor)

    def _let_in(self, members: Sequence[Candidate]) -> None:
        """Only the latest, so that a test for a shift still has the profiles from before it."""
        for segment, own in self._by_segment(m for m in members[-KEPT_USUAL:] if m.withheld):
            for member in own:
                segment.add(member.position, member.scores)
                member.withheld = False
            segment.recent.sort(key=lambda entry: entry[0])
            segment.tested_at = 0

    def _by_segment(self, members: Iterable[Candidate]) -> list[tuple[Segment, list[Candidate]]]:
        listed = list(members)
        pairs = ((s, [m for m in listed if m.segment == s.number]) for s in self.segments.all)
        return [(segment, own) for segment, own in pairs if own]


def _candidate(
    profile: Profile, assessment: Assessment, segment: Segment, position: int
) -> Candidate:
    return Candidate(
        position=position,
        segment=segment.number,
        source=profile.source,
        patient_id=profile.patient_id,
        scores=assessment.preprocessed.scores,
    )
