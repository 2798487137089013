"""What the monitor remembers of a call and of a label, and the figures that follow from them."""

from bisect import insort
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct


class SeenCall(Struct, frozen=True, array_like=True):
    """A call. ``cause`` is the code of the ``reason`` why it is not ``called``."""

    position: int
    status: str
    cause: str | None
    reason: str | None
    confidence: float | None
    coverage: float
    usable: bool


class SeenLabel(Struct, frozen=True, array_like=True):
    """A label beside the call that was issued at ``position``."""

    position: int
    source: str
    label: str
    top: str
    called: bool

    @property
    def missed(self) -> bool:
        return self.label != self.top


def remember(labels: list[SeenLabel], seen: SeenLabel, most: int) -> None:
    """Keep the labels of the latest calls, in the order of the calls, however late they come."""
    insort(labels, seen, key=lambda label: label.position)
    del labels[:-most]


def accuracy(labels: Sequence[SeenLabel]) -> float | None:
    return sum(not seen.missed for seen in labels) / len(labels) if labels else None


def lead_over_guessing(labels: Sequence[SeenLabel]) -> float | None:
    """The share of the way from chance agreement to none wrong: Cohen's kappa.

    With nearly every label of one subtype, there is nothing to tell by.
    """
    given, tops = Counter(s.label for s in labels), Counter(s.top for s in labels)
    if len(labels) - max(given.values(), default=0) < len(labels) / 5 or not labels:
        return None
    chance = sum(count * tops[name] for name, count in given.items()) / len(labels) ** 2
    return ((accuracy(labels) or 0) - chance) / (1 - chance)


def commonest_refusal(calls: Sequence[SeenCall]) -> SeenCall | None:
    """The latest call with the commonest cause. A mere tie of two subtypes comes last."""
    refused = [call for call in calls if call.status != "called"]
    refused = [call for call in refused if call.status != "ambiguous"] or refused
    causes = Counter(call.cause for call in refused)
    return max(reversed(refused), key=lambda call: causes[call.cause], default=None)
