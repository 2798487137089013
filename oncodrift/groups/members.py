"""A group of samples, the profiles that are kept of it, and its description."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Mask, Values
from oncodrift.groups.clusters import axis_of, likeness
from oncodrift.groups.remainders import Remainders, Signature, SubtypesAmong, departure
from oncodrift.profiles.sources import Correction

KEPT_PROFILES, KEPT_POSITIONS = 40, 1000
MARKERS = 10
"""Of each direction."""

USUAL_BESIDE = 3
"""A group is no change of protocol once its source has sent so many usual samples beside it."""


class Candidate(Struct, kw_only=True, eq=False):
    """A profile that may turn out to be of a group. Only one that ``misfits`` can start one.

    It is ``withheld`` while it is left out of its source's correction. A ``labelled`` one joins
    no group, but shows that its source still sends usual samples.
    """

    position: int
    segment: int
    source: str
    patient_id: str | None
    scores: Values
    misfits: bool = False
    withheld: bool = False
    labelled: bool = False


class KeptScores(Protocol):
    """A profile's scores, with the segment whose correction they need."""

    @property
    def segment(self) -> int: ...
    @property
    def scores(self) -> Values: ...


class CandidateReader:
    """Reads candidates under one factor model and the ``corrections`` of their segments."""

    def __init__(self, remainders: Remainders) -> None:
        self.remainders, self.model = remainders, remainders.model
        self.corrections: Mapping[int, Correction] = {}
        self.anchor: int | None = None
        """The segment that the others are matched to."""
        self._directions: dict[int, tuple[Correction, Values]] = {}

    def features(self, candidates: Sequence[KeptScores]) -> tuple[Values, Mask]:
        """Samples by genes, and which of them were measured."""
        centre = self.model.centre
        features = [self.corrections[c.segment].apply(c.scores, centre) for c in candidates]
        return np.array(features), ~np.isnan([c.scores for c in candidates])

    def directions(self, candidates: Sequence[Candidate]) -> Values:
        """Their remainders. Those of the last list are kept, as the next is nearly the same."""
        known = {}
        for candidate in candidates:
            correction = self.corrections[candidate.segment]
            found = self._directions.get(candidate.position)
            if found is None or found[0] is not correction:
                features, measured = self.features([candidate])
                found = correction, self.remainders.direction(features[0], measured[0])
            known[candidate.position] = found
        self._directions = known
        return np.array([direction for _, direction in known.values()])

    def scatter_along(self, axis: Values, classes: Sequence[Sequence[KeptScores]]) -> float:
        """The variance along an axis within these classes, pooled."""
        places = [self.model.deviation(*self.features(own)) @ axis for own in classes if own]
        squares = sum(len(own) * float(own.var()) for own in places)
        return squares / max(sum(len(own) - 1 for own in places), 1)

    def subtypes_among(self, candidates: Sequence[Candidate]) -> SubtypesAmong:
        return self.remainders.subtypes_among(*self.features(candidates))


class GroupSummary(Struct, frozen=True, kw_only=True):
    """An unnamed group, as events and reports show it.

    ``positions`` are its members' places in the stream, and ``noticed_at`` is where it was raised.
    ``up`` and ``down`` are its markers, in standard deviations from the learned samples, or from
    the rest of the catch-all class that it is ``inside``. ``likeness`` is the median correlation
    between its members of what is unexplained. While it ``may_be_batch``, its source has sent
    nothing else, so that a change of protocol would look the same.
    """

    group: int
    noticed_at: int
    positions: list[int]
    sources: list[str]
    nearest: str
    inside: str | None
    up: dict[str, float]
    down: dict[str, float]
    likeness: float
    may_be_batch: bool


class Group(Struct, kw_only=True, eq=False):
    """Samples that are more like each other than like any known subtype.

    ``profiles`` are those of its latest members. A ``dismissed`` group is kept so that it is not
    raised again.
    """

    number: int
    noticed_at: int
    profiles: list[Candidate]
    positions: list[int]
    sources: list[str]
    known_classes: tuple[str, ...]
    """Those that the model had when the group was noticed."""
    inside: str | None = None
    usual_beside: int = 0
    labelled_known: int = 0
    dismissed: bool = False
    signature: Signature | None = None
    joined: int = 0
    """Members since the signature was fitted."""
    likeness: float = 0.0
    nearest: str = ""
    markers: list[tuple[int, float]] = []

    @property
    def may_be_batch(self) -> bool:
        alone = self.usual_beside < USUAL_BESIDE and len(self.sources) == 1
        return alone and self.inside is None

    def add(self, member: Candidate) -> None:
        self.profiles = [*self.profiles[1 - KEPT_PROFILES :], member]
        self.positions = [*self.positions[1 - KEPT_POSITIONS :], member.position]
        self.sources = list(dict.fromkeys([*self.sources, member.source]))
        self.joined += 1

    def remove(self, position: int) -> Candidate | None:
        """Take a member out, and give its profile if that was kept."""
        self.positions.remove(position)
        member = next((kept for kept in self.profiles if kept.position == position), None)
        self.profiles = [kept for kept in self.profiles if kept is not member]
        return member

    def fit(self, reader: CandidateReader, classes: Sequence[str], rest: Values | None) -> None:
        """Renew its signature and markers. ``rest`` is the mean of the class that it is inside."""
        model, (features, measured) = reader.model, reader.features(self.profiles)
        if rest is None:
            directions = np.array(list(map(reader.remainders.direction, features, measured)))
        else:
            directions = departure(model, features, measured, rest)
        axis, least = axis_of(directions)
        self.signature = Signature(
            group=self.number, axis=axis, least=least, inside=self.inside, origin=rest
        )
        self.likeness, self.joined = likeness(directions), 0

        mean, genes = features.mean(axis=0), (measured.mean(axis=0) > 0.5) & model.known
        distances = np.square(model.deviation(mean, genes) - model.subtypes) @ genes
        self.nearest = self.inside or classes[model.codes[distances.argmin()]]
        change = (mean - (model.centre if rest is None else rest)) * genes
        # As Welch's t does, prefer the genes on which the members agree.
        order = np.argsort(change / np.sqrt(model.variance + features.var(axis=0)), kind="stable")
        effects = change / np.sqrt(model.variance)
        up = [gene for gene in order[::-1][:MARKERS].tolist() if effects[gene] > 0]
        down = [gene for gene in order[:MARKERS].tolist() if effects[gene] < 0]
        self.markers = [(gene, round(float(effects[gene]), 2)) for gene in up + down]

    def summary(self, genes: Sequence[str]) -> GroupSummary:
        return GroupSummary(
            group=self.number,
            noticed_at=self.noticed_at,
            positions=sorted(self.positions),
            sources=list(self.sources),
            nearest=self.nearest,
            inside=self.inside,
            up={genes[gene]: effect for gene, effect in self.markers if effect > 0},
            down={genes[gene]: effect for gene, effect in self.markers if effect < 0},
            likeness=round(self.likeness, 3),
            may_be_batch=self.may_be_batch,
        )
