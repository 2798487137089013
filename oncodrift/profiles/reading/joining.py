"""The files of a folder as one cohort."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from oncodrift.profiles.alignment import distinct_genes
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.assembly import ReadResult
from oncodrift.profiles.reading.formats.matrix import check_sample_ids
from oncodrift.profiles.units import usual_units


def join_readings(parts: Sequence[ReadResult], name: str) -> ReadResult:
    """The samples of several files. A gene that a file lacks is not measured in its samples."""
    cohorts = [part.cohort for part in parts]
    lists = list({id(cohort.genes): cohort.genes for cohort in cohorts}.values())
    genes, _ = distinct_genes([gene for listed in lists for gene in listed])
    positions = {gene.upper(): position for position, gene in enumerate(genes)}
    columns = {id(listed): np.array([positions[g.upper()] for g in listed]) for listed in lists}
    samples = tuple(sample for cohort in cohorts for sample in cohort.samples)
    limits.check_shape(len(samples), len(genes))
    check_sample_ids([sample.sample_id for sample in samples], "; two files give that name")
    values = np.full((len(samples), len(genes)), np.nan, np.float32)
    lengths = np.full(len(genes), np.nan, np.float32)
    start = 0
    for cohort in cohorts:
        values[start : start + len(cohort.samples), columns[id(cohort.genes)]] = cohort.values
        start += len(cohort.samples)
        if cohort.lengths is not None:
            lengths[columns[id(cohort.genes)]] = cohort.lengths
    joined = Cohort(
        name,
        genes,
        samples,
        values,
        usual_units(sample.units for sample in samples),
        None if np.isnan(lengths).all() else lengths,
        _once(note for cohort in cohorts for note in cohort.notes),
    )
    kind = f"{len(parts)} files: " + "; ".join(_once(part.format for part in parts))
    return replace(parts[0], cohort=joined, format=kind, sheet=_joined_sheet(parts))


def _once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _joined_sheet(parts: Sequence[ReadResult]) -> dict[str, list[str]]:
    return {
        name: [cell for p in parts for cell in p.sheet.get(name, [""] * len(p.cohort.samples))]
        for name in _once(name for part in parts for name in part.sheet)
    }
