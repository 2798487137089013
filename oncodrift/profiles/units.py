"""The units of a sample, as far as they change how its genes rank.

Logarithms and library size leave a sample's ranks alone, so there are only a few families:
"counts" (with CPM) grows with a gene's length, "tpm" (with FPKM) is divided by it, and "array" is
known only when the user says so.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from oncodrift.arrays import Floats, Values
from oncodrift.stats.scale import could_be_logs

FAMILIES = {"counts": "counts", "cpm": "counts", "tpm": "tpm", "fpkm": "tpm", "array": "array"}
FEWEST_GENES = 1000
GENES_LOOKED_AT = 4096
LOG_BASES = (2.0, np.e, 10.0)
ROUNDINGS = (1e-1, 1e-2, 1e-3, 1e-4)


def guess_units(profile: Values) -> str | None:
    """The family of one sample's values, or None if they do not tell.

    Many genes have exactly 1, 2 or 3 reads, and no rescaling or logarithm breaks those ties.
    Dividing by length does, and leaves only the tie at zero. Arrays have neither.
    """
    values = np.sort(profile[:: max(1, len(profile) // GENES_LOOKED_AT)])
    values = values[: values.searchsorted(np.float32(np.inf))]
    if len(values) < FEWEST_GENES:
        return None
    lowest, middle, high = values[[0, len(values) // 2, len(values) * 99 // 100]].tolist()
    linear = not could_be_logs(values[-1])
    if linear and (lowest < 0 or high < 5 * middle):
        return None
    ends = (values[1:] != values[:-1]).nonzero()[0]
    levels, ties = values[ends[1:]], ends[1:] - ends[:-1]
    if len(levels) < 20:
        return None
    has_zeros = ends[0] >= len(values) / 200 and lowest <= 0
    if np.count_nonzero(ties >= 4) >= 5:
        common = np.sort(ties.argpartition(-5)[-5:])
        rounding = _rounding(levels[common].tolist(), levels[common[0] :][:10].tolist())
        if rounding is None:
            return "counts" if lowest < 20 or not linear else None
        if rounding > 0.05:
            return None
    if not has_zeros:
        return None
    # Fractional counts add up to the library size, and TPM to a million.
    return "counts" if linear and np.nansum(profile) > 2e6 else "tpm"


def _scales(values: list[float]) -> Iterator[list[float]]:
    """The values as they are, and as they were before each possible logarithm."""
    yield values
    if could_be_logs(values[-1]):
        yield from ([base**value for value in values] for base in LOG_BASES)


def _on_steps(values: list[float], step: float) -> bool:
    steps = [(value - values[0]) / step for value in values[1:]]
    return steps[0] > 0.5 and all(abs(count - round(count)) < 0.015 for count in steps)


def _rounding(common: list[float], next_levels: list[float]) -> float | None:
    """The decimal step that explains the ties at the ``common`` levels, if one does."""
    if any(_on_steps(scale, 1) for scale in _scales(common)):
        return None
    for scale, near in zip(_scales(common), _scales(next_levels), strict=False):
        # TPM at two decimals fills every step; CPM at two decimals skips some.
        gaps = sorted(high - low for low, high in pairwise(near))
        step = gaps[0] if gaps[0] < 0.002 else gaps[len(gaps) // 2]
        for rounding in ROUNDINGS:
            if abs(step / rounding - 1) < 0.02 and _on_steps(scale, rounding):
                return rounding
    return None


def usual_units(units: Iterable[str | None]) -> str | None:
    """The units of most samples."""
    return next((family for family, _ in Counter(units).most_common(1)), None)


def linear_scale(profile: Values) -> Floats | None:
    """Sequencing values with any logarithm undone, or None where its base cannot be told."""
    values = profile.astype(np.float64)
    present = values[np.isfinite(values)]
    if not len(present) or not could_be_logs(present.max()) or (present == present.round()).all():
        return None if (present < 0).any() else values
    for base in LOG_BASES:
        # Genes without reads hold the pseudocount.
        undone = base**values - base ** present.min()
        whole = np.nanmedian(np.abs(undone - undone.round())[undone > 0.5].tolist() or [1]) < 0.01
        # FPKM, or TPM of part of the genes, adds up to less; no other base of a million gets there.
        if whole or (4e5 if base == 2 else 9.7e5) < np.nansum(undone) < 1.03e6:
            return undone  # type: ignore[no-any-return]
    return None
