"""When to refit: by counts of labels, never by the clock."""

from msgspec import Struct

LONGEST_WAIT = 200
GROWTH, PART_GROWTH = 0.1, 0.25
"""Refit when the labels have grown by a tenth, or those of a class or a source by a quarter."""

LEAST_AFTER_CHANGE = 50
RELAXED = 5
"""The growth is this many times as much when no call depends on the latest fit."""


class Schedule(Struct, kw_only=True):
    """The labels that the last fit had, and those that wait, overall and by class and segment."""

    fitted: dict[str, int] = {}
    waiting: dict[str, int] = {}

    def count(self, code: int, segment: int, *, relaxed: bool, least: int = 0) -> bool:
        """Count one label, and say whether a refit is due. It waits for ``least`` of one part."""
        parts = {"all": GROWTH, f"class {code}": PART_GROWTH, f"segment {segment}": PART_GROWTH}
        due, stretch = False, RELAXED if relaxed else 1
        for part, growth in parts.items():
            self.waiting[part] = self.waiting.get(part, 0) + 1
            enough = min(int(growth * self.fitted.get(part, 0)), LONGEST_WAIT)
            due |= self.waiting[part] >= max(stretch * enough, least)
        return due

    def refitted(self) -> None:
        for part, count in self.waiting.items():
            self.fitted[part] = self.fitted.get(part, 0) + count
        self.waiting = {}

    def note_fitted(self, codes: list[int]) -> None:
        """A model has been fitted elsewhere on labels of these classes."""
        self.fitted = {"all": len(codes)} | {f"class {c}": codes.count(c) for c in set(codes)}

    def without_classes(self) -> "Schedule":
        """For when the classes get other codes."""
        return Schedule(fitted={k: n for k, n in self.fitted.items() if not k.startswith("class")})

    def restart(self, labels: int) -> None:
        """After a change, go by the labels since then."""
        self.fitted["all"] = max(labels, LEAST_AFTER_CHANGE)
