"""From a matrix and a sheet to a cohort."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.labels import unify_labels
from oncodrift.profiles.reading.conversion import in_wanted_units, keep_expressed
from oncodrift.profiles.reading.formats.matrix import Matrix, check_sample_ids
from oncodrift.profiles.reading.ids.merging import GeneMerge, GeneMerger
from oncodrift.profiles.reading.options import Axis, ReadOptions
from oncodrift.profiles.reading.sheets.clinical import describe_samples
from oncodrift.profiles.reading.sheets.sheet import SampleSheet, rows_for
from oncodrift.profiles.units import FAMILIES, guess_units, usual_units


@dataclass(frozen=True, slots=True, eq=False)
class ReadResult:
    """A cohort, and what was understood of the files that it came from."""

    cohort: Cohort
    format: str
    genes_in: Axis
    id_kinds: Counter[str] = field(default_factory=Counter)
    dropped: int = 0
    sheet: dict[str, list[str]] = field(default_factory=dict)
    """What the files themselves say about the samples."""

    def __repr__(self) -> str:
        return f"<{self.format}, genes in {self.genes_in}: {self.cohort!r}>"


def read_matrix(matrix: Matrix, name: str, merger: GeneMerger, options: ReadOptions) -> ReadResult:
    """Samples with genes and units, and as yet nothing from a sheet."""
    check_sample_ids(matrix.sample_ids)
    merge = merger.merge_for(matrix)
    values, infinite = _merged(_contiguous(matrix.values), merge)
    stated = matrix.units or FAMILIES.get(options.units or "")
    units = [stated or guess_units(profile) for profile in values]
    notes = [*matrix.notes, *merge.notes]
    if infinite:
        notes.append(counted("genes with an infinite value, there read as not measured", infinite))
    samples = tuple(Sample(i, name, units=u) for i, u in zip(matrix.sample_ids, units, strict=True))
    lengths = _lengths(matrix, merge, merger)
    cohort = Cohort(name, merge.genes, samples, values, usual_units(units), lengths, tuple(notes))
    dropped = int((merge.targets < 0).sum())
    return ReadResult(
        in_wanted_units(cohort, options),
        matrix.format,
        matrix.genes_in,
        merge.kinds,
        dropped,
        matrix.sheet,
    )


def _contiguous(values: Values) -> Values:
    if values.flags.c_contiguous:
        return values
    # In strips, which stay in the cache: two to three times as fast as np.ascontiguousarray.
    copy = np.empty(values.shape, np.float32)
    for start in range(0, values.shape[1], 256):
        copy[:, start : start + 256] = values[:, start : start + 256]
    return copy


def _merged(values: Values, merge: GeneMerge) -> tuple[Values, list[str]]:
    """Merge in place: each merged row ends before the next unmerged one starts."""
    shape = len(values), len(merge.genes)
    merged = values.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
    infinite = np.zeros(shape[1], bool)
    for profile, row in zip(values, merged, strict=True):
        row[:] = merge.apply(profile)
        if np.isinf(row).any():
            infinite |= row == np.inf
            row[row == np.inf] = np.nan
            # Minus infinity is the logarithm of no reads, which is a measurement.
            row[row == -np.inf] = row[np.isfinite(row)].min(initial=0) - 1
    # A map may leave a small part of a large array, and a view would keep all of it alive.
    merged = merged.copy() if merged.size < values.size / 2 else merged
    return merged, [merge.genes[i] for i in np.flatnonzero(infinite)]


def _lengths(matrix: Matrix, merge: GeneMerge, merger: GeneMerger) -> Values | None:
    if merger.lengths is not None:
        lengths = np.array([merger.lengths.get(g.upper(), np.nan) for g in merge.genes], np.float32)
        if np.isnan(lengths).all():
            raise InputError(f"none of its genes ({some(merge.genes)}) has a length in --lengths")
        return lengths
    return None if matrix.lengths is None or merge.summed else merge.apply(matrix.lengths)


def add_sheet(reading: ReadResult, sheet: SampleSheet | None, options: ReadOptions) -> ReadResult:
    """Add what the sheet, or else the files themselves, say about each sample."""
    cohort = reading.cohort
    sample_ids = [sample.sample_id for sample in cohort.samples]
    own: tuple[SampleSheet, list[str]] = SampleSheet(cohort.name, reading.sheet), []
    rows, unmatched = rows_for(sheet, sample_ids, options) if sheet else own
    described, notes = describe_samples(rows, sample_ids, cohort.name, options)
    samples = tuple(
        replace(d, units=s.units) for d, s in zip(described, cohort.samples, strict=True)
    )
    if cohort.units and (
        odd := [s.sample_id for s in samples if s.units not in (None, cohort.units)]
    ):
        notes.append(
            counted(f"samples that do not look like {cohort.units}; --units overrules", odd)
        )
    cohort = replace(cohort, samples=samples, notes=(*cohort.notes, *unmatched, *notes))
    if options.expressed_in is not None:
        cohort = keep_expressed(cohort, options.expressed_in)
    return replace(reading, cohort=unify_labels([cohort])[0])
