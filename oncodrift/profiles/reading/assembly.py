"""The cohort that a matrix and a sheet make, with what was understood of them."""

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
from oncodrift.profiles.reading.sheets.matching import JoinedSheet, join_sheet
from oncodrift.profiles.reading.sheets.sheet import SampleSheet
from oncodrift.profiles.reading.tables.columns import dropped_columns
from oncodrift.profiles.units import FAMILIES, guess_units, usual_units


@dataclass(frozen=True, slots=True, eq=False)
class ReadResult:
    """A cohort, and what was understood of the files that it came from.

    Attributes
    ----------
    cohort
        The samples and their expression.
    format
        Such as "CSV matrix" or "salmon, column NumReads".
    genes_in
        "rows" or "columns".
    id_kinds
        How many ids were symbols, aliases, Ensembl ids and so on.
    dropped
        How many ids were left out.
    sheet
        What the expression files themselves say about the samples.
    dropped_columns
        The headings of the columns that were not read.
    joined
        The sample sheet's rows in the order of the samples, with the column that joined them.
    outcome
        Which value was read as the event, and the unit and range of the times.
    """

    cohort: Cohort
    format: str
    genes_in: Axis
    id_kinds: Counter[str] = field(default_factory=Counter)
    dropped: int = 0
    sheet: dict[str, list[str]] = field(default_factory=dict)
    dropped_columns: tuple[str, ...] = ()
    joined: JoinedSheet | None = None
    outcome: str | None = None

    def __repr__(self) -> str:
        return f"<{self.format}, genes in {self.genes_in}: {self.cohort!r}>"


def read_matrix(matrix: Matrix, name: str, merger: GeneMerger, options: ReadOptions) -> ReadResult:
    """Samples with genes and units, and as yet nothing from a sheet."""
    check_sample_ids(
        matrix.sample_ids, "; --id-column names other ids, and --drop-column leaves out a column"
    )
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
        matrix.dropped_columns,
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


def add_sheet(result: ReadResult, sheet: SampleSheet | None, options: ReadOptions) -> ReadResult:
    """Add what the sheet, or else the files themselves, say about each sample."""
    cohort = result.cohort
    sample_ids = [sample.sample_id for sample in cohort.samples]
    own = SampleSheet(cohort.name, result.sheet)
    joined = JoinedSheet(own, sample_ids)
    if sheet:
        joined = join_sheet(sheet, sample_ids, own.columns, options)
        named = [own.find(n) for n in options.sheet_headings() if own.has(n) and not sheet.has(n)]
        columns = joined.sheet.columns | {name: own.columns[name] for name in named}
        joined = replace(joined, sheet=replace(joined.sheet, columns=columns))
    described, outcome, notes = describe_samples(joined, sample_ids, cohort.name, options)
    gone = [*result.dropped_columns, *joined.sheet.dropped]
    for given in options.dropped():
        if "," not in given and not dropped_columns(gone, [given]):
            notes.append(f"--drop-column {some([given])} names no column")
    samples = tuple(
        replace(d, units=s.units) for d, s in zip(described, cohort.samples, strict=True)
    )
    if cohort.units and (
        odd := [s.sample_id for s in samples if s.units not in (None, cohort.units)]
    ):
        notes.append(
            counted(f"samples that do not look like {cohort.units}; --units overrules", odd)
        )
    cohort = replace(cohort, samples=samples, notes=(*cohort.notes, *joined.notes, *notes))
    if options.expressed_in is not None:
        cohort = keep_expressed(cohort, options.expressed_in)
    return replace(
        result,
        cohort=unify_labels([cohort], options.model_classes)[0],
        joined=joined,
        outcome=outcome,
    )
