"""A preset is a choice of three parts: a normaliser, a vote and a retention of trees."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from msgspec import Struct

from oncodrift.arrays import Values
from oncodrift.ensemble.trees.member import Member
from oncodrift.ensemble.vote import earned_weight
from oncodrift.profiles.ranks import normal_scores


class Ranks(Struct, frozen=True, tag="ranks"):
    """Normal scores of ranks within a sample, and each source matched to the factor model."""

    matches_sources: ClassVar[bool] = True

    def scores(self, values: Values) -> Values:
        return normal_scores(values)


class ZScores(Struct, frozen=True, tag="z-scores"):
    """The values as they come, standardised by their source's running mean and variance."""

    matches_sources: ClassVar[bool] = False

    def scores(self, values: Values) -> Values:
        return values


Normaliser = Ranks | ZScores


@dataclass(frozen=True)
class Vote:
    """A tree's ``weight`` beside the knowledge base's 1, and the ``fading`` of its past hits.

    While a tree votes, the model takes its latest state after every ``renewed_every`` labels.
    """

    weight: Callable[[Member], float]
    fading: float
    renewed_every: int


@dataclass(frozen=True)
class Retention:
    """How many trees stay beyond those that may vote, and the most samples that one learns."""

    spare: float
    oldest: float


@dataclass(frozen=True)
class Preset:
    """A choice of the engine's parts."""

    normaliser: Normaliser
    vote: Vote
    retention: Retention


PRESETS = {
    "default": Preset(Ranks(), Vote(earned_weight, 0.97, 5), Retention(spare=2, oldest=3000)),
    "paper": Preset(ZScores(), Vote(lambda _: 1.0, 1.0, 1), Retention(math.inf, math.inf)),
}
