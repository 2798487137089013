"""The watch for groups: which recent profiles it keeps, and when they make, join or leave one."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import compress, count

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oncodrift.arrays import Values, padded
from oncodrift.groups import clusters
from oncodrift.groups.members import (
    KEPT_PROFILES,
    USUAL_BESIDE,
    Candidate,
    CandidateReader,
    Group,
    KeptScores,
)
from oncodrift.groups.remainders import Remainders, Signature, best_match, departure

KEPT_USUAL, KEPT_MISFITS, KEPT_CATCH_ALL = 24, 100, 150
MOST_GROUPS = 20
LEAST_PROFILES = 3
"""A group that labels have left fewer is closed."""

EXPLAINED = 0.1
"""A group is closed when a new model leaves its members less likeness than this."""

BATCH_VARIETY, WHOLE_VARIETY = 0.35, 0.8
"""Samples that moved alike are a batch if they have this much of the subtypes' variety. Among
usual samples of the model's own platform, where a batch is unlikely, it takes nearly all."""

CLEAR_LEAD = 0.35
"""On another platform each subtype is a little off in its own way. So samples from there make
no group if one known subtype has this much more of their blend than the next."""

SHARED_SCATTER = 0.2
"""What divides a catch-all class is no subtype if the other classes vary this share as much along
it: RNA quality, tumour content and sex divide every class."""

CATCH_ALL = re.compile(
    r"(?<![a-z])(others?|rest|misc|miscellaneous|nos|nec|unclassified|unspecified|unassigned"
    r"|not otherwise specified)(?![a-z])",
    re.IGNORECASE,
)


def is_catch_all(label: str) -> bool:
    """Whether a class's name says that it holds whatever fits nowhere else.

    >>> is_catch_all("B-other"), is_catch_all("AML, NOS"), is_catch_all("Nosology")
    (True, True, False)
    """
    return CATCH_ALL.search(label) is not None


class GroupWatch(Struct, kw_only=True, eq=False, dict=True):
    """The groups, and the profiles that could make more. Its size is bounded.

    ``candidates`` are recent, or misfit. ``catch_all`` has the latest profiles of each
    such class, and ``unsearched`` how many of them came since it was last searched.
    """

    groups: list[Group] = []
    candidates: list[Candidate] = []
    catch_all: dict[str, list[Candidate]] = {}
    unsearched: dict[str, int] = {}
    numbered: int = 0
    reported: dict[int, list[int]] = {}
    """The founders of groups that an earlier run over the same stream raised, by number."""
    dismissed: list[list[int]] = []
    """The positions of each dismissed group's members, should a replay raise it only later."""
    named: list[int] = []
    """The positions of the last named group's members."""

    @property
    def open(self) -> list[Group]:
        return [group for group in self.groups if not group.dismissed]

    @cached_property
    def _readers(self) -> list[CandidateReader]:
        """The latest, with its cache. As a field it would be stored."""
        return []

    def reader_for(self, remainders: Remainders) -> CandidateReader:
        if not self._readers or self._readers[0].remainders is not remainders:
            self._readers[:] = [CandidateReader(remainders)]
        return self._readers[0]

    def signatures(self) -> tuple[Signature, ...]:
        """Those of the open groups."""
        return tuple(
            replace(group.signature, may_be_batch=group.may_be_batch)
            for group in self.open
            if group.signature
        )

    def numbered_as(self, number: int) -> Group | None:
        return next((group for group in self.groups if group.number == number), None)

    def holding(self, position: int) -> Group | None:
        return next((group for group in self.groups if position in group.positions), None)

    def group_with(self, positions: Sequence[int]) -> Group | None:
        """The open group that has these members, give or take those that an erasure moved."""
        return next((group for group in self.open if _overlap(group.positions, positions)), None)

    def note_dismissal(self, positions: Sequence[int]) -> None:
        self.dismissed = [*self.dismissed[1 - MOST_GROUPS :], list(positions)]

    def recall(self, founders: Mapping[int, Sequence[int]]) -> None:
        """Before a replay: keep the numbers that groups were reported under. After it: none.

        A number that was reported is never given to another group.
        """
        self.numbered = max([self.numbered, *self.reported])
        self.reported = {n: list(founders[n]) for n in sorted(founders) if n > self.numbered}

    def is_member(self, position: int) -> bool:
        """Whether a sample is in an open group outside every class, or was in the last named."""
        outside = (group for group in self.open if group.inside is None)
        return position in self.named or any(position in group.positions for group in outside)

    def match(self, candidate: Candidate, top: str | None, reader: CandidateReader) -> Group | None:
        """The group, open or dismissed, that a profile belongs to."""
        if not self.groups:
            return None
        signatures = [group.signature for group in self.groups if group.signature]
        features, measured = reader.features([candidate])
        best = best_match(signatures, reader.remainders, features[0], measured[0], top)
        return self.numbered_as(best.group) if best else None

    def keep(self, candidate: Candidate) -> None:
        """Remember a profile that is in no group: for long if it misfits, and briefly if not."""
        kept = [*self.candidates, candidate]
        misfits = [c for c in kept[:-KEPT_USUAL] if c.misfits]
        self.candidates = misfits[-KEPT_MISFITS:] + kept[-KEPT_USUAL:]

    def search(self, reader: CandidateReader, classes: Sequence[str], at: int) -> Group | None:
        """The new group around the latest misfit, if there is one and it is not a batch."""
        misfits = [candidate for candidate in self.candidates if candidate.misfits]
        if len(misfits) < clusters.LEAST_MEMBERS or len(self.open) >= MOST_GROUPS:
            return None
        directions = reader.directions(misfits)
        core = clusters.cluster_around(directions, [misfit.patient_id for misfit in misfits])
        if core is None:
            return None
        axis, least = clusters.axis_of(directions[core])
        # One that is only in the core by chance would pass by its own part in the axis.
        strays = [misfits[core[place]] for place in clusters.strays(directions[core])]
        directions = reader.directions(self.candidates)
        near = list(compress(self.candidates, directions @ axis >= least))
        members = [c for c in near if not c.labelled and c not in strays]
        if len(members) < clusters.LEAST_MEMBERS:
            return None
        likeness = clusters.likeness(directions[[c in members for c in self.candidates]])
        if likeness < clusters.ABOVE_CHANCE * clusters.chance_likeness(directions):
            return None
        group = _group_of(members, classes, at)
        # A few early members may be there by chance, so count from the first third on.
        since = members[len(members) // 3]
        group.usual_beside = sum(
            other.source == since.source and other.position > since.position and other not in near
            for other in self.candidates
        )
        if self.is_batch(group, reader):
            return None
        self.candidates = [c for c in self.candidates if c not in members]
        return self._admit(group, reader, classes)

    def divide(
        self, group: Group, reader: CandidateReader, classes: Sequence[str], at: int
    ) -> Group | None:
        """Split off a new group, if two subtypes that came together were taken for one."""
        if group.inside or len(self.open) >= MOST_GROUPS:
            return None
        if (found := clusters.cluster_inside(reader.directions(group.profiles))) is None:
            return None
        # The part with the earliest member keeps the number.
        leaving = [m for n, m in enumerate(group.profiles) if (n in found) != (0 in found)]
        for member in leaving:
            group.remove(member.position)
        group.sources = list(dict.fromkeys(member.source for member in group.profiles))
        parted = _group_of(leaving, classes, at)
        parted.usual_beside = group.usual_beside = USUAL_BESIDE
        return self._admit(parted, reader, classes)

    def is_batch(self, group: Group, reader: CandidateReader) -> bool:
        """Whether samples that moved alike are of known subtypes all the same."""
        if group.inside:
            return False
        variety, lead = reader.subtypes_among(group.profiles)
        elsewhere = all(member.segment != reader.anchor for member in group.profiles)
        limit = BATCH_VARIETY if elsewhere or group.may_be_batch else WHOLE_VARIETY
        return variety >= limit or (elsewhere and lead >= CLEAR_LEAD)

    def note_catch_all(self, candidate: Candidate, label: str) -> None:
        """Keep a profile with such a label. A patient's latest stands for their others."""
        patient, kept = candidate.patient_id, self.catch_all.get(label, [])
        kept = [other for other in kept if patient is None or other.patient_id != patient]
        self.catch_all[label] = [*kept[1 - KEPT_CATCH_ALL :], candidate]
        self.unsearched[label] = self.unsearched.get(label, 0) + 1

    def search_inside(
        self,
        reader: CandidateReader,
        classes: Sequence[str],
        at: int,
        named_classes: Callable[[], Sequence[Sequence[KeptScores]]],
    ) -> Iterator[Group]:
        """The new groups in each catch-all class that has grown by a tenth.

        One that also runs through the profiles of the ``named_classes`` is dismissed at once.
        """
        for label, kept in self.catch_all.items():
            if self.unsearched[label] < max(len(kept) // 10, 1):
                continue
            self.unsearched[label] = 0
            while len(rest := self._ungrouped(label)) >= 2 * clusters.LEAST_MEMBERS:
                features, measured = reader.features(rest)
                directions = departure(reader.model, features, measured, features.mean(axis=0))
                found = clusters.cluster_inside(directions)
                if found is None or len(self.open) >= MOST_GROUPS:
                    break
                group = _group_of([rest[place] for place in np.sort(found)], classes, at)
                group.inside, axis = label, clusters.axis_of(directions[found])[0]
                shared = reader.scatter_along(axis, named_classes())
                group.dismissed = shared >= SHARED_SCATTER * reader.scatter_along(axis, [rest])
                yield self._admit(group, reader, classes)

    def fit(self, group: Group, reader: CandidateReader, classes: Sequence[str]) -> None:
        rest: Values | None = None
        if group.inside:
            others = self._ungrouped(group.inside) or self.catch_all.get(group.inside)
            rest = reader.features(others)[0].mean(axis=0) if others else reader.model.centre
        group.fit(reader, classes, rest)

    def review(self, reader: CandidateReader, classes: Sequence[str]) -> None:
        """Fit each group to a new model, and close those that it explains."""
        self.groups = [g for g in self.groups if g.inside is None or g.inside in classes]
        for group in self.groups:
            self.fit(group, reader, classes)
        self.groups = [g for g in self.groups if g.likeness >= EXPLAINED]

    def note_label(self, position: int) -> None:
        """A sample that is in no group can no longer start or join one."""
        for candidate in self.candidates:
            if candidate.position == position:
                candidate.labelled, candidate.misfits = True, False

    def take_out(self, group: Group, position: int) -> Candidate | None:
        """A label tells what a member is. Give its profile, if that was kept."""
        member = group.remove(position)
        if len(group.profiles) < LEAST_PROFILES:
            self.groups.remove(group)
        return member

    def drop_catch_all(self, position: int) -> None:
        for label, kept in self.catch_all.items():
            self.catch_all[label] = [other for other in kept if other.position != position]

    def keep_only(self, segments: Set[int]) -> None:
        """Drop the profiles of other segments, whose corrections are gone."""
        for kept in (self.candidates, *self.catch_all.values(), *(g.profiles for g in self.groups)):
            kept[:] = [profile for profile in kept if profile.segment in segments]
        self.groups = [group for group in self.groups if len(group.profiles) >= LEAST_PROFILES]

    def profiles(self) -> Iterable[Candidate]:
        """Every profile that is kept. One may come twice."""
        yield from self.candidates
        for kept in (*self.catch_all.values(), *(group.profiles for group in self.groups)):
            yield from kept

    def widen(self, genes: int) -> None:
        """Pad what is kept to so many genes."""
        for kept in self.profiles():
            kept.scores = padded(kept.scores, genes - len(kept.scores), np.nan)
        for group in self.groups:
            if old := group.signature:
                added = genes - len(old.axis)
                origin = None if old.origin is None else padded(old.origin, added, 0)
                group.signature = replace(old, axis=padded(old.axis, added, 0), origin=origin)

    def _ungrouped(self, label: str) -> list[Candidate]:
        grouped = {position for group in self.groups for position in group.positions}
        return [kept for kept in self.catch_all.get(label, ()) if kept.position not in grouped]

    def _admit(self, group: Group, reader: CandidateReader, classes: Sequence[str]) -> Group:
        """Number a new group, keep it and fit it."""
        group.dismissed |= any(_overlap(group.positions, members) for members in self.dismissed)
        # Nobody sees one that is dismissed already, so it leaves no gap in the numbers.
        group.number = -group.positions[0] if group.dismissed else self._number_for(group)
        spare = [old for old in self.groups if old.dismissed][:-MOST_GROUPS]
        self.groups = [*(old for old in self.groups if old not in spare), group]
        self.fit(group, reader, classes)
        return group

    def _number_for(self, group: Group) -> int:
        """One that was reported before an erasure gets its number back."""
        unused = next(n for n in count(self.numbered + 1) if n not in self.reported)
        same = (n for n, founders in self.reported.items() if _overlap(group.positions, founders))
        self.reported.pop(number := next(same, unused), None)
        self.numbered = max(self.numbered, number)
        return number


def _overlap(some: Sequence[int], others: Sequence[int]) -> bool:
    """Whether half of the shorter list of positions is in the other."""
    return 2 * len(set(some).intersection(others)) >= max(min(len(some), len(others)), 1)


def _group_of(members: list[Candidate], classes: Sequence[str], at: int) -> Group:
    return Group(
        number=0,
        noticed_at=at,
        profiles=members[-KEPT_PROFILES:],
        positions=[member.position for member in members],
        sources=list(dict.fromkeys(member.source for member in members)),
        known_classes=tuple(classes),
    )
