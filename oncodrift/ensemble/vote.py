"""Who votes, and with what weight."""

import math
from collections.abc import Sequence

from oncodrift.ensemble.trees.member import Member

EVEN_LEAD = 5.0
"""The lead at which a member weighs as much as the knowledge base."""

LEAST_WEIGHT = 0.25
"""Naive Bayes leaves are so sure of themselves that even a light vote overturns close calls."""


def best_members(members: Sequence[Member], count: int) -> list[Member]:
    """By prequential balanced accuracy. A tie goes to the older member."""
    return sorted(members, key=lambda member: -member.accuracy)[:count]


def earned_weight(member: Member) -> float:
    """Exponential weights: each recent sample won from the knowledge base doubles the weight."""
    weight = math.pow(2, member.lead - EVEN_LEAD)
    return weight if weight >= LEAST_WEIGHT else 0.0
