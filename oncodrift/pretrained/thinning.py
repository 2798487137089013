"""How a model's calls hold when samples have fewer reads, or fewer genes."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Values
from oncodrift.engine.model import Model
from oncodrift.pretrained.performance import Case, overall, rate
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.units import linear_scale
from oncodrift.stats.gaps import count_measured
from oncodrift.stats.intervals import Estimate
from oncodrift.stats.scale import could_be_logs

SHARES = (0.5, 0.25, 0.1, 0.03, 0.01)
MOST_SAMPLES = 300
ASSUMED_READS = 20_000_000
"""The depth of a sample that comes normalised, as TPM or logs do."""


class Thinned(Struct, frozen=True, kw_only=True):
    """The calls on ``samples`` that kept a ``share`` of their reads or genes: ``left``, typically.

    ``same_top`` and ``changed_call`` are against the whole sample. A changed call is one of another
    class, where both are called.
    """

    what: Literal["reads", "genes"]
    share: float
    left: int
    samples: int
    accuracy: Estimate | None
    called_share: Estimate | None
    called_accuracy: Estimate | None
    same_top: Estimate | None
    changed_call: Estimate | None


@dataclass(frozen=True, slots=True)
class Specimen:
    """A labelled case with its profile, whose values are those of ``genes``."""

    case: Case
    genes: tuple[str, ...]
    profile: Profile


def has_counts(values: Values) -> bool:
    present = values[~np.isnan(values)]
    return bool((present >= 0).all() and (present == present.round()).all())


def reads_of(profile: Profile) -> Floats | None:
    """Each gene's reads: its count, or what is expected at the assumed depth. None for an array."""
    if profile.units == "array":
        return None
    if has_counts(profile.values):
        return profile.values.astype(np.float64)
    linear = linear_scale(profile.values) if profile.units else None
    return None if linear is None else linear * (ASSUMED_READS / (np.nansum(linear) or 1))


def with_fewer_reads(
    values: Values, reads: Floats, share: float, rng: np.random.Generator
) -> Values:
    """Keep each read with this chance. Normalised values come back on about their own scale."""
    if has_counts(values):
        kept = rng.binomial(np.nan_to_num(reads).astype(np.int64), share).astype(np.float64)
    else:
        kept = rng.poisson(np.nan_to_num(reads) * share).astype(np.float64)
        kept *= 1e6 / (share * ASSUMED_READS)
        if could_be_logs(float(np.nanmax(values))):
            np.log2(kept + 1, out=kept)
    return np.where(np.isnan(values), np.nan, kept).astype(np.float32)


def with_fewer_genes(values: Values, share: float, rng: np.random.Generator) -> Values:
    measured = np.flatnonzero(~np.isnan(values))
    fewer = values.copy()
    fewer[rng.permutation(measured)[round(share * len(measured)) :]] = np.nan
    return fewer


def thin(
    model: Model,
    specimens: Sequence[Specimen],
    seed: int,
    progress: Callable[[int, int], None] | None = None,
) -> list[Thinned]:
    """A row for the whole samples and for each share: of reads, if any sample has them, and genes.

    A sample's draws follow from its values and the seed, and so not from its place in the file.
    """
    chosen = sorted(specimens, key=_checksum)[:MOST_SAMPLES]
    index = GeneIndex(model.genes)
    trials: dict[tuple[Literal["reads", "genes"], float], list[_Trial]] = {
        (what, share): [] for what in ("reads", "genes") for share in (1.0, *SHARES)
    }
    for done, specimen in enumerate(chosen, 1):
        rng = np.random.default_rng([seed, _checksum(specimen)])
        profile, case, reads = specimen.profile, specimen.case, reads_of(specimen.profile)
        aligned = index.align(specimen.genes, profile.values)
        for (what, share), found in trials.items():
            if what == "genes":
                values = with_fewer_genes(aligned, share, rng)
                left = float(count_measured(values))
            elif reads is not None:
                fewer = with_fewer_reads(profile.values, reads, share, rng)
                values, left = index.align(specimen.genes, fewer), share * float(np.nansum(reads))
            else:
                continue
            call = case.call if share == 1 else model.classify(replace(profile, values=values))
            found.append(_Trial(case, replace(case, call=call), left))
        if progress:
            progress(done, len(chosen))
    return [_summarise(what, share, found) for (what, share), found in trials.items() if found]


@dataclass(frozen=True, slots=True)
class _Trial:
    whole: Case
    thinned: Case
    left: float


def _checksum(specimen: Specimen) -> int:
    return zlib.crc32(specimen.profile.values.tobytes())


def _summarise(what: Literal["reads", "genes"], share: float, trials: list[_Trial]) -> Thinned:
    scores = overall([trial.thinned for trial in trials])
    pairs = [(t.whole, t.thinned, t.whole.call.top == t.thinned.call.top) for t in trials]
    return Thinned(
        what=what,
        share=share,
        left=round(float(np.median([trial.left for trial in trials]))),
        samples=len(trials),
        accuracy=scores.accuracy,
        called_share=scores.called_share,
        called_accuracy=scores.called_accuracy,
        same_top=rate((whole.patient, same) for whole, _, same in pairs),
        changed_call=rate((w.patient, not same) for w, t, same in pairs if w.called and t.called),
    )
