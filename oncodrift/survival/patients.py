"""The patients whose outcomes are held: each once, and never more than a fixed number."""

import bisect
import hashlib

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from oncodrift.arrays import Values, padded
from oncodrift.stats.gaps import has_gaps
from oncodrift.survival.model import Risk

# Fixed point: half the size of float32, and many times quicker to read than float16.
UNIT, LARGEST = 1 / 1024, 31.0


class Patient(Struct, frozen=True, kw_only=True, array_like=True):
    """A patient's earliest sample that has an outcome.

    ``entered`` is a day's ordinal. ``held_out`` is the patient's standard score from the last model
    that knew nothing of their outcome.
    """

    key: int
    source: str
    time: float
    event: bool
    entered: int | None
    covariates: dict[str, float | str]
    given: Risk
    held_out: float | None


def lot_of(key: int, patient_id: str | None) -> int:
    """A hash that stands for the patient, and is also their ticket for a place in memory."""
    name = f"sample {key}" if patient_id is None else f"patient {patient_id}"
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=7).digest())


def _fixed_point(deviations: Values) -> Values:
    """Whole multiples of ``UNIT``. Zero is kept for a gap, so a measured zero moves up by one."""
    steps = np.rint(deviations.clip(-LARGEST, LARGEST) * (1 / UNIT))
    steps += steps == 0
    return np.where(np.isnan(steps), np.float32(0), steps) if has_gaps(steps) else steps


class Patients(Struct, kw_only=True, eq=False):
    """A bounded random sample of a stream's patients: those with the lowest lots.

    It holds ``max_scored`` outcomes, and the genes of ``max_profiles`` as deviations from their
    source's mean. The lot ignores the outcome. Keeping the latest news instead would fill the
    memory with deaths, or with patients who have had no time for one.
    """

    max_scored: int = 10_000
    max_profiles: int = 2_000
    lots: list[int] = []
    held: dict[int, Patient] = {}
    rows: dict[int, int] = {}
    profiles: NDArray[np.int16] = field(default_factory=lambda: np.zeros((0, 0), np.int16))

    @property
    def genes(self) -> int:
        return int(self.profiles.shape[1])

    def widen(self, genes: int) -> None:
        """Make room for more genes, which no held patient has measured."""
        if (more := genes - self.genes) > 0:
            self.profiles = np.pad(self.profiles, ((0, 0), (0, more)))

    def put(self, lot: int, patient: Patient, deviations: Values) -> None:
        self.widen(len(deviations))
        if lot not in self.held:
            self._admit(lot)
        self.held[lot] = patient
        if lot in self.rows:
            self.profiles[self.rows[lot]] = _fixed_point(
                padded(deviations, self.genes - len(deviations), np.nan)
            )
        if len(self.lots) > self.max_scored:
            del self.held[self.lots.pop()]

    def _admit(self, lot: int) -> None:
        place = bisect.bisect(self.lots, lot)
        self.lots.insert(place, lot)
        if place >= self.max_profiles:
            return
        row = len(self.rows)
        if row == self.max_profiles:
            row = self.rows.pop(self.lots[self.max_profiles])
        elif row == len(self.profiles):
            more = min(row // 2 + 16, self.max_profiles - row)
            self.profiles = np.pad(self.profiles, ((0, more), (0, 0)))
        self.rows[lot] = row

    def with_profiles(self) -> tuple[list[Patient], NDArray[np.int16]]:
        """The patients whose genes are held, and those in multiples of ``UNIT``."""
        lots = sorted(self.rows, key=self.rows.__getitem__)
        return [self.held[lot] for lot in lots], self.profiles[: len(lots)]
