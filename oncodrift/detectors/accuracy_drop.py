"""Whether calls have begun to fail more often, by river's ADWIN."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

HISTORY = 2000
DELTA = 0.1
"""ADWIN's bound is loose: at this setting, under 1 in 100 steady windows of 200 raises an alarm."""


class AccuracyDrop(Struct, frozen=True):
    """Accuracy fell from ``before`` to ``after`` over the last ``samples`` calls."""

    before: float
    after: float
    samples: int

    @property
    def clear(self) -> bool:
        """Whether the fall is large enough to date a change by."""
        return self.samples >= 10 and self.before - self.after > 1.5 * self.samples**-0.5


class AccuracyWatch(Struct, dict=True):
    """ADWIN on whether calls were right.

    ADWIN's state is a function of ``hits``, so they are all that is stored.
    """

    hits: list[bool] = []

    @cached_property
    def _adwin(self) -> Any:
        from river.drift import ADWIN

        adwin = ADWIN(delta=DELTA, clock=8)
        for hit in self.hits:
            adwin.update(hit)
        return adwin

    def update(self, hit: bool) -> AccuracyDrop | None:
        self._adwin.update(hit)
        self.hits.append(hit)
        drop = None
        if self._adwin.drift_detected:
            drop = self.likeliest_drop(len(self.hits))
            rise = self._adwin.estimation >= np.mean(self.hits)
            drop = None if rise else drop
            self._keep(drop.samples if drop else int(self._adwin.width))
        elif len(self.hits) > HISTORY:
            self._keep(HISTORY // 2)
        return drop

    def likeliest_drop(self, within: int) -> AccuracyDrop | None:
        """The split among the last ``within`` calls that best fits a fall, if any is a fall."""
        hits = np.array(self.hits[::-1], np.float64)
        after = np.arange(1, min(within + 1, len(hits)))
        if not len(after):
            return None
        shortfall = np.cumsum(hits.mean() - hits)[: len(after)]
        samples = int(after[np.argmax(shortfall / np.sqrt(after * (len(hits) - after)))])
        drop = AccuracyDrop(float(hits[samples:].mean()), float(hits[:samples].mean()), samples)
        return drop if drop.after < drop.before else None

    def clear(self) -> None:
        self.hits = []
        self.__dict__.pop("_adwin", None)

    def _keep(self, count: int) -> None:
        self.hits = self.hits[-count:]
        del self._adwin
