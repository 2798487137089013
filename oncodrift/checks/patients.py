"""Whether two samples of one patient disagree in subtype."""

from typing import NamedTuple

from oncodrift.profiles.labels import class_key


class Subtyped(NamedTuple):
    """What is known of a sample's subtype. ``called`` is its top class, if it was called."""

    label: str | None
    called: str | None

    @property
    def subtype(self) -> str | None:
        return self.label or self.called

    def __str__(self) -> str:
        return f"labelled {self.label}" if self.label else f"called {self.called}"


def disagreement(one: Subtyped, other: Subtyped) -> tuple[str, str] | None:
    """What each sample is, if they disagree.

    Two calls that differ disagree whatever the labels say, since a swapped sample gets its
    patient's label.

    >>> disagreement(Subtyped("LumA", None), Subtyped(None, "Basal"))
    ('labelled LumA', 'called Basal')
    >>> disagreement(Subtyped("LumA", "LumA"), Subtyped("LumA", "Basal"))
    ('called LumA', 'called Basal')
    >>> disagreement(Subtyped("LumA", None), Subtyped(None, None)) is None
    True
    """
    calls = one._replace(label=None), other._replace(label=None)
    for first, second in ((one, other), calls):
        if (
            first.subtype
            and second.subtype
            and class_key(first.subtype) != class_key(second.subtype)
        ):
            return str(first), str(second)
    return None
