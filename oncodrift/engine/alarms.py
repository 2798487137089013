"""The two alarms that need labels: a drift of the genes, and a drop in accuracy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Values
from oncodrift.detectors.accuracy_drop import AccuracyWatch
from oncodrift.detectors.feature_drift import find_feature_drift
from oncodrift.engine import evidence
from oncodrift.engine.memory import Memory, Row, codes_of, comparable_genes
from oncodrift.stats.class_moments import ClassMoments

COMPARED_WINDOWS = 3
"""A window is tested against up to this many before it."""


class Alarm(Struct, frozen=True):
    """An alarm's evidence. ``labels`` is how many ago the change began, if it cost accuracy."""

    evidence: dict[str, Any]
    labels: int | None


class Scope(Struct, frozen=True, kw_only=True):
    """What an alarm is tested on: the memory, and how to get its rows' features and names."""

    memory: Memory
    window: int
    features: Callable[[Sequence[Row]], Values]
    genes: Sequence[str]
    classes: Sequence[str]


class DriftWatch(Struct, kw_only=True, eq=False):
    """The record of hits, and the stretch of labels within which nothing has changed."""

    accuracy: AccuracyWatch = field(default_factory=AccuracyWatch)
    steady_since: int = 0
    """The order of the last label before the windows that may be compared."""

    def test_call(self, hit: bool, scope: Scope, *, learned: bool) -> Alarm | None:
        """Take in whether an issued call was right. Only ``learned`` samples can name genes."""
        if not (drop := self.accuracy.update(hit)):
            return None
        facts: dict[str, Any] = {"before": drop.before, "after": drop.after}
        facts |= {"size": drop.before - drop.after, "samples": drop.samples}
        rows = scope.memory.rows[-drop.samples - COMPARED_WINDOWS * scope.window :]
        if learned and len(rows) > drop.samples:
            sides = rows[: -drop.samples], rows[-drop.samples :]
            genes = comparable_genes(*sides)
            before, after = (
                ClassMoments.fit(scope.features(s) * genes, codes_of(s)) for s in sides
            )
            facts |= evidence.relevance_change(before, after, scope.genes, scope.classes)
            facts["since"] = min(row.position for row in sides[1])
        return Alarm(facts, drop.samples if learned else 0)

    def test_window(
        self, window: Sequence[Row], scope: Scope, rng: np.random.Generator
    ) -> Alarm | None:
        """Compare a full window with those before it. Doubtful labels take no part."""
        memory = scope.memory
        earlier = memory.since(self.steady_since)[: -len(window)]
        earlier = [row for row in earlier[-COMPARED_WINDOWS * scope.window :] if not row.doubt]
        later = [row for row in window if not row.doubt]
        if not earlier or not later:
            return None
        features = scope.features(earlier + later)
        features *= comparable_genes(earlier, later)
        drift = find_feature_drift(features, codes_of(earlier + later), len(earlier), rng)
        if drift is None:
            return None
        self.steady_since = memory.labels
        # A drift that costs no accuracy is no reason to forget.
        drop = self.accuracy.likeliest_drop(2 * len(window))
        noted = memory.before_drift >= max(window[0].order - 2 * scope.window, 1)
        labels = drop.samples if drop and drop.clear and not noted else None
        return Alarm(evidence.feature_drift(drift, scope.genes, scope.classes), labels)
