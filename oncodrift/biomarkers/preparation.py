"""From a cohort to what the tests take: labelled, independent samples, on a log scale, no gaps."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from oncodrift.arrays import Floats, Ints, Mask, Values
from oncodrift.biomarkers.tmm import expressed, tmm_factors
from oncodrift.biomarkers.voom import log_cpm
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.identity import patient_of
from oncodrift.stats.blocks import blocks, by_samples
from oncodrift.stats.gaps import gene_sums
from oncodrift.stats.scale import linear_sources, on_linear_scale, row_quantiles

MOST_CLASSES = 100
MOST_BATCHES = 200
_MOST_MISSING = 0.2


@dataclass(frozen=True, slots=True, eq=False)
class Prepared:
    """The samples and genes of a cohort that can be tested, as logs with no gaps.

    ``rows`` are the samples' rows in the cohort. ``libraries`` is set for counts alone. ``dropped``
    gives the reason for each gene left out, and ``notes`` say what else was done.
    """

    genes: list[str]
    rows: Ints
    samples: list[Sample]
    classes: list[str]
    codes: Ints
    batch_names: list[str]
    batches: Ints
    logs: Values
    libraries: Floats | None
    dropped: dict[str, str]
    notes: list[str]


def _coded(names: Sequence[str]) -> tuple[list[str], Ints]:
    levels, codes = np.unique(np.array(names, object), return_inverse=True)
    return levels.tolist(), codes


def _batch_reader(samples: Sequence[Sample], column: str | None) -> Callable[[Sample], str]:
    if column is None:
        several_sources = len({sample.source for sample in samples}) > 1
        runs = Counter(sample.run for sample in samples)
        real_runs = len(runs) <= min(len(samples) / 4, MOST_BATCHES)
        column = "run" if real_runs and not several_sources else "source"
    covariates = {name.casefold(): name for sample in samples for name in sample.covariates}
    key = column.casefold()
    if key in covariates:
        return lambda sample: str(sample.covariates.get(covariates[key], "unknown"))
    if key in ("source", "run", "date"):
        return lambda sample: str(getattr(sample, key) or "unknown")
    if key == "none":
        return lambda sample: ""
    known = some(["none", "source", "run", "date", *covariates.values()], 20)
    raise InputError(f"there is no column {column!r} to take batches from; choose from {known}")


def _usable_rows(cohort: Cohort, batch_of: Callable[[Sample], str], notes: list[str]) -> list[int]:
    samples = cohort.samples
    rows = list(range(len(samples)))

    def keep(kept: list[int], reason: str) -> None:
        if left := sorted(set(rows) - set(kept)):
            names = some(samples[row].sample_id for row in left)
            notes.append(f"Left out {len(left)} of the samples, {reason} ({names}).")
        rows[:] = kept

    def not_alone(group: Callable[[Sample], object]) -> list[int]:
        sizes = Counter(group(samples[row]) for row in rows)
        return [row for row in rows if sizes[group(samples[row])] > 1]

    keep([row for row in rows if samples[row].label is not None], "with no label")
    signal = by_samples(lambda part: np.count_nonzero(np.abs(part) > 0, axis=1), cohort.values)
    keep([row for row in rows if signal[row] > np.median(signal) / 10], "nearly empty")
    # Two samples of one patient's disease are not two pieces of evidence.
    first = {(patient_of(samples[row]), samples[row].label): row for row in reversed(rows)}
    keep(sorted(first.values()), "which repeat a patient and label")
    before = None
    while len(rows) != before:
        before = len(rows)
        keep(not_alone(lambda sample: sample.label), "each alone in its class")
        keep(not_alone(batch_of), "each alone in its batch")
    return rows


def _are_counts(values: Values, samples: Sequence[Sample]) -> bool:
    """Whether these are reads as counted. Their logs and CPM have lost the depth."""
    families = {sample.units for sample in samples}
    few = np.nan_to_num(values[:: len(values) // 50 + 1])
    if families - {"counts", None} or np.nanmin(values) < 0 or not on_linear_scale(few).all():
        return False
    per_million = np.allclose(few.sum(axis=1), 1e6, rtol=0.01)
    return bool((few == few.round()).all() or (families == {"counts"} and not per_million))


def _measured(values: Values, batches: Ints, tolerated: float) -> Mask:
    in_batch = (np.flatnonzero(batches == batch) for batch in range(batches.max() + 1))
    counts = np.array([gene_sums(values, rows)[1] for rows in in_batch])
    gaps = len(values) - counts.sum(axis=0)
    return np.asarray((gaps / len(values) <= tolerated) & counts.all(axis=0))


def _compressed(values: Values, kept: Mask) -> Values:
    """The kept genes, in the memory of ``values``: each row ends before the next one starts."""
    shape = len(values), np.count_nonzero(kept)
    compressed = values.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
    for block in blocks(*values.shape):
        compressed[block] = values[block].compress(kept, axis=1)
    return compressed


def _take_logs(values: Values, sources: Sequence[str], notes: list[str]) -> None:
    for rows in linear_sources(values, sources):
        # Negative intensities show how large the noise is, and the offset damps that much.
        negative = np.concatenate([values[row][values[row] < 0] for row in rows])
        offset = max(1.0, -float(np.median(negative))) if len(negative) else 1.0
        for row in rows:
            values[row] = np.log2(np.maximum(values[row], 0) + offset)
        notes.append(f"{len(rows)} samples on a linear scale became log2(x + {offset:.3g}).")


def _fill_gaps(values: Values, batches: Ints, notes: list[str]) -> None:
    """Fill each gap with its batch's median, which knows no label and so makes no marker."""
    genes = np.flatnonzero(np.isnan(values.min(axis=0)))
    if len(genes):
        notes.append(f"Gaps in {len(genes)} genes were filled with the median of their batch.")
        for batch, block in product(range(batches.max() + 1), blocks(len(genes), 1, 512)):
            cells = np.ix_(batches == batch, genes[block])
            part = values[cells]
            values[cells] = np.where(np.isnan(part), row_quantiles(part.T, [0.5]).T, part)


def _check_groups(classes: list[str], batch_names: list[str], notes: list[str]) -> None:
    if len(classes) < 2:
        found = f"there is only {some(classes)}" if classes else "there is none"
        raise InputError(" ".join([f"markers need two classes of two samples; {found}.", *notes]))
    limits = ("classes", classes, MOST_CLASSES), ("batches", batch_names, MOST_BATCHES)
    for kind, names, most in limits:
        if len(names) > most:
            raise InputError(f"there are {len(names)} {kind} ({some(names)}); the limit is {most}")


def prepare(cohort: Cohort, batch_column: str | None = None) -> Prepared:
    """Choose and normalise what can be tested.

    With no ``batch_column``, batches are the sources or, within one source, the runs.
    """
    notes: list[str] = []
    batch_of = _batch_reader(cohort.samples, batch_column)
    rows = _usable_rows(cohort, batch_of, notes)
    samples = [cohort.samples[row] for row in rows]
    classes, codes = _coded([sample.label or "" for sample in samples])
    batch_names, batches = _coded([batch_of(sample) for sample in samples])
    _check_groups(classes, batch_names, notes)

    values, genes = cohort.values[rows], np.array(cohort.genes, dtype=object)
    dropped: dict[str, str] = {}

    def keep(kept: Mask, reason: str) -> None:
        nonlocal values, genes
        if kept.sum() < 2:
            raise InputError(f"fewer than two genes are left to test; the others are {reason}")
        if not kept.all():
            dropped.update(dict.fromkeys(genes[~kept], reason))
            notes.append(f"Left out {np.sum(~kept)} of the genes, {reason} ({some(genes[~kept])}).")
            values, genes = _compressed(values, kept), genes[kept]

    counts = _are_counts(values, samples)
    keep(
        _measured(values, batches, 0 if counts else _MOST_MISSING), "not measured in enough samples"
    )
    keep(np.fmax.reduce(values) > np.fmin.reduce(values), "constant")
    libraries = None
    if counts:
        keep(expressed(values, np.bincount(codes).min()), "below the count filter")
        libraries = values.sum(axis=1, dtype=np.float64) * tmm_factors(values)
        for block in blocks(*values.shape):
            values[block] = log_cpm(values[block], libraries[block])
    else:
        _take_logs(values, [sample.source for sample in samples], notes)
        _fill_gaps(values, batches, notes)
    return Prepared(
        genes=genes.tolist(),
        rows=np.array(rows),
        samples=samples,
        classes=classes,
        codes=codes,
        batch_names=batch_names,
        batches=batches,
        logs=values,
        libraries=libraries,
        dropped=dropped,
        notes=notes,
    )
