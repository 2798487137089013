"""The pool of trees: their birth, training and retirement, and their part in the vote."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Ints, Values
from oncodrift.engine.memory import Row
from oncodrift.engine.model import Voter
from oncodrift.engine.settings import Settings
from oncodrift.ensemble.trees.member import Member, standardised_on
from oncodrift.ensemble.vote import best_members

KEPT_RETIRED = 50


class MemberSummary(Struct, frozen=True, kw_only=True):
    """A tree as reports show it. ``weight`` is its share of the vote now.

    Accuracies are prequential and balanced. The one at birth is on the window that chose the
    genes, so it flatters.
    """

    number: int
    genes: list[str]
    born: int
    retired: int | None = None
    samples: int
    accuracy_at_birth: float
    accuracy_before_source: dict[str, float]
    accuracy: float
    weight: float = 0.0


class Pool(Struct, kw_only=True, eq=False):
    """The living trees, and what is kept of the retired ones."""

    members: list[Member] = []
    retired: list[MemberSummary] = []
    births: int = 0
    sources: list[str] = []
    panel_tree: Member | None = None
    """The knowledge base of FDD-ES as published."""

    def start_panel_tree(self, genes: Ints, seed: int) -> None:
        centre, scale = np.zeros(len(genes)), np.ones(len(genes))
        self.panel_tree = Member(
            number=0, born=0, seed=seed, genes=genes, centre=centre, scale=scale
        )

    def start_member(
        self, window: Values, rows: Sequence[Row], genes: Ints, position: int, settings: Settings
    ) -> None:
        """A tree on a window's genes, trained first on that window."""
        self.births += 1
        centre, scale = standardised_on(window[:, genes])
        member = Member(
            number=self.births,
            born=position,
            seed=settings.seed + self.births,
            genes=genes,
            centre=centre,
            scale=scale,
            window=len(rows),
            fading=settings.parts.vote.fading,
        )
        for features, row in zip(window, rows, strict=True):
            member.add(features, row.code, row.position)
        self.members.append(member)

    def retire(
        self, position: int, settings: Settings, names: tuple[str, ...], *, tested: bool
    ) -> None:
        """Let the worst and the aged go. The newest always stays.

        Trees that are not being ``tested`` go by age alone, and leave no record.
        """
        retention, (*older, newest) = settings.parts.retention, self.members
        young = [member for member in older if len(member.rows) < retention.oldest]
        room = int(min(settings.top_k + retention.spare - 1, len(young)))
        staying = [*(best_members(young, room) if tested else young[len(young) - room :]), newest]
        if tested:
            gone = (member for member in older if member not in staying)
            self.retired += [describe(member, names, retired=position) for member in gone]
            del self.retired[:-KEPT_RETIRED]
        self.members = [member for member in self.members if member in staying]

    @property
    def _trees(self) -> list[Member]:
        return [self.panel_tree, *self.members] if self.panel_tree else self.members

    def learn(
        self, features: Values, row: Row, knowledge_hit: bool, settings: Settings, *, tested: bool
    ) -> None:
        """Trees that are not being ``tested`` only keep the row, and learn it once they are."""
        for member in self._trees:
            if len(member.rows) >= settings.parts.retention.oldest:
                continue
            if tested:
                member.learn(features, row.code, row.position, knowledge_hit)
            else:
                member.add(features, row.code, row.position)

    def correct(self, position: int, code: int | None) -> None:
        for member in self._trees:
            member.correct(position, code)

    def recode(self, codes: Mapping[int, int]) -> None:
        for member in self._trees:
            member.recode(codes)

    def clear_leads(self) -> None:
        """They were won against a knowledge base that is now replaced by a much better one."""
        for member in self.members:
            member.lead = 0.0

    def note_source(self, source: str) -> None:
        """Keep each tree's accuracy as it was before a source's first label."""
        if source not in self.sources:
            self.sources.append(source)
            for member in self.members:
                member.accuracy_before[source] = member.accuracy

    def has_a_say(self, settings: Settings) -> bool:
        weight = settings.parts.vote.weight
        if not any(map(weight, self.members)):
            return False  # Ranking them would make them learn the rows that wait.
        return any(map(weight, best_members(self.members, settings.top_k)))

    def voters(
        self, knowledge: Voter | None, classes: int, settings: Settings
    ) -> tuple[Voter, ...]:
        """The knowledge base first, if there is one."""
        codes = np.arange(classes)
        if self.panel_tree and self.panel_tree.rows:
            knowledge = Voter(predictor=self.panel_tree.predictor(classes), codes=codes)
        voters = [knowledge] if knowledge else []
        if knowledge and not self.has_a_say(settings):
            return tuple(voters)
        for member in best_members([m for m in self.members if m.rows], settings.top_k):
            if weight := settings.parts.vote.weight(member) if knowledge else 1.0:
                tree = member.predictor(classes)
                voters.append(
                    Voter(predictor=tree, codes=codes, weight=weight, member=member.number)
                )
        return tuple(voters)


def describe(
    member: Member, names: tuple[str, ...], weight: float = 0.0, retired: int | None = None
) -> MemberSummary:
    member.catch_up()
    return MemberSummary(
        number=member.number,
        genes=[names[gene] for gene in member.genes],
        born=member.born,
        retired=retired,
        samples=len(member.rows),
        accuracy_at_birth=member.birth_accuracy,
        accuracy_before_source=dict(member.accuracy_before),
        accuracy=member.accuracy,
        weight=weight,
    )
