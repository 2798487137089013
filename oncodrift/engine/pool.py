"""The pool of trees: their birth, schooling and retirement, and their part in the vote."""

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Ints, Values
from oncodrift.engine.model import Voter
from oncodrift.engine.settings import Settings
from oncodrift.ensemble.trees.member import Member, standardised_on
from oncodrift.ensemble.vote import best_members, earned_weight

SPARE_MEMBERS = 2
"""The pool holds this many trees beyond those that may vote."""

OLDEST = 3000
FADING = 0.97
KEPT_RETIRED = 50


class MemberSummary(Struct, frozen=True, kw_only=True):
    """Accuracies are prequential and balanced. The one at birth is on the window that chose the
    genes, so it flatters. ``weight`` is the member's share of the vote now.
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
    members: list[Member] = []
    retired: list[MemberSummary] = []
    births: int = 0
    panel_tree: Member | None = None
    """The knowledge base of FDD-ES as published."""

    def start_panel_tree(self, genes: Ints, seed: int) -> None:
        centre, scale = np.zeros(len(genes)), np.ones(len(genes))
        self.panel_tree = Member(
            number=0, born=0, seed=seed, genes=genes, centre=centre, scale=scale
        )

    def start_member(
        self, window: Values, labels: Ints, genes: Ints, position: int, settings: Settings
    ) -> None:
        self.births += 1
        centre, scale = standardised_on(window[:, genes])
        member = Member(
            number=self.births, born=position, seed=settings.seed + self.births, genes=genes,
            centre=centre, scale=scale, fading=1.0 if settings.as_published else FADING,
        )  # fmt: skip
        for features, label in zip(window, labels.tolist(), strict=True):
            member.learn(features, label)
        member.birth_accuracy = member.accuracy
        self.members.append(member)

    def retire(self, position: int, top_k: int, names: tuple[str, ...]) -> None:
        """Let the worst and the aged go. The newest always stays."""
        *older, newest = self.members
        young = [member for member in older if len(member.rows) < OLDEST]
        staying = [*best_members(young, top_k + SPARE_MEMBERS - 1), newest]
        self.retired += [describe(m, names, retired=position) for m in older if m not in staying]
        del self.retired[:-KEPT_RETIRED]
        self.members = [member for member in self.members if member in staying]

    def learn(self, features: Values, label: int, knowledge_hit: bool, *, ageing: bool) -> None:
        """With ``ageing``, a tree stops learning at its greatest age."""
        for member in [self.panel_tree, *self.members]:
            if member and not (ageing and len(member.rows) >= OLDEST):
                member.learn(features, label, knowledge_hit)

    def note_source(self, source: str) -> None:
        for member in self.members:
            member.accuracy_before[source] = member.accuracy

    def has_a_say(self, settings: Settings) -> bool:
        return any(map(earned_weight, best_members(self.members, settings.top_k)))

    def voters(
        self, knowledge: Voter | None, classes: int, settings: Settings
    ) -> tuple[Voter, ...]:
        """The knowledge base first, if there is one."""
        codes = np.arange(classes)
        if self.panel_tree and self.panel_tree.rows:
            knowledge = Voter(predictor=self.panel_tree.predictor(classes), codes=codes)
        voters = [knowledge] if knowledge else []
        for member in best_members(self.members, settings.top_k):
            weight = 1.0 if settings.as_published or not knowledge else earned_weight(member)
            if weight:
                tree = member.predictor(classes)
                voters.append(
                    Voter(predictor=tree, codes=codes, weight=weight, member=member.number)
                )
        return tuple(voters)


def describe(
    member: Member, names: tuple[str, ...], weight: float = 0.0, retired: int | None = None
) -> MemberSummary:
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
