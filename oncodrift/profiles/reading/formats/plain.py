"""A plain matrix: which axis holds the genes, and what on it or the other is neither."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.genes import Kind, is_numbering, read_id
from oncodrift.profiles.reading.formats.matrix import TOTALS, Matrix
from oncodrift.profiles.reading.options import Axis, ReadOptions
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import (
    ANNOTATION,
    GENE_HEADING,
    SAMPLE_HEADING,
    clinical_names,
    heading_key,
    names_a_gene,
    share_of_genes,
    unusual_names,
)
from oncodrift.profiles.reading.tables.numbers import looks_numeric, number_text
from oncodrift.profiles.units import HIGHEST_LOG

IDS_LOOKED_AT = 300


def plain_matrix(grid: Grid, options: ReadOptions, listed: Collection[str]) -> Matrix:
    """A table of genes by samples, or the reverse. ``listed`` holds the ids of the sample sheet."""
    axis = options.genes_in or find_axis(grid, options.model_genes, listed)
    kind = f"{grid.container} matrix"
    if axis == "columns":
        matrix = Matrix(kind, grid.columns, grid.ids, grid.values, axis, sheet=grid.text)
    else:
        matrix = Matrix(kind, grid.ids, grid.columns, grid.values.T, sheet=grid.about_columns)
        if unused := [heading for heading in grid.text if heading]:
            matrix = matrix.noting(f"columns that are not samples: {some(unused)}")
        matrix = _without_p_values(matrix)
    return _with_clinical_in_sheet(_without_totals(matrix), options)


def _without_totals(matrix: Matrix) -> Matrix:
    """A spreadsheet may end in a row or column that sums up the samples."""
    *sample_ids, last = matrix.sample_ids
    if not sample_ids or last.casefold() not in TOTALS:
        return matrix
    note = f"{last} is not a sample, and was left out"
    return matrix.without_samples({len(sample_ids)}).noting(note)


def _without_p_values(matrix: Matrix) -> Matrix:
    """Under any heading, a column from 0 to 1 after each one of intensities is its p-values."""
    signals, seconds = matrix.values[::2], matrix.values[1::2]
    if len(signals) != len(seconds) or len(matrix.ids) < 10:
        return matrix
    for signal, second in zip(signals, seconds, strict=True):
        shares = not ((second < 0) | (second > 1)).any() and ((second > 0) & (second < 1)).any()
        if not (shares and np.count_nonzero(signal > HIGHEST_LOG) > len(signal) / 4):
            return matrix
    note = counted("columns of detection p-values, left out", matrix.sample_ids[1::2])
    return matrix.without_samples(range(1, len(matrix.sample_ids), 2)).noting(note)


def _with_clinical_in_sheet(matrix: Matrix, options: ReadOptions) -> Matrix:
    """Clinical numbers would leak the outcome into a model, were they taken for genes."""
    ids, in_columns = matrix.ids, matrix.genes_in == "columns"
    if not in_columns and len(matrix.sample_ids) == 1:
        return matrix
    unusual = unusual_names(ids)
    found = set(clinical_names(ids, unusual, in_columns and share_of_genes(ids) > 0.3))
    if chosen := set(map(heading_key, options.sheet_headings())):
        found.update(at for at in unusual if heading_key(ids[at]) in chosen)
    if 0 < len(found) < len(ids):
        moved = {ids[at]: list(map(number_text, matrix.values[:, at])) for at in sorted(found)}
        matrix = replace(matrix.without_ids(found), sheet=matrix.sheet | moved)
    names = [
        name
        for name, cells in matrix.sheet.items()
        if looks_numeric(next(filter(None, cells), ""))
        and heading_key(name) not in chosen
        and not ANNOTATION.fullmatch(heading_key(name))
    ]
    note = counted("numbers that describe the samples, and are not read as genes", names)
    return matrix.noting(note) if names else matrix


def find_axis(grid: Grid, model_genes: Sequence[str], listed: Collection[str]) -> Axis:
    """The surest evidence goes first. A corner heading comes late: transposing leaves it stale."""
    rows, columns = _spread(grid.ids), _spread(grid.columns)
    genes, corner = set(model_genes), heading_key(grid.corner)

    def richer(test: Callable[[str], object], least: float) -> Axis | None:
        in_rows, in_columns = (
            sum(bool(test(i)) for i in ids) / len(ids) for ids in (rows, columns)
        )
        fewer, more = sorted((in_rows, in_columns))
        if more < least or 2 * fewer > more:
            return None
        return "rows" if in_rows > in_columns else "columns"

    def opposite(axis: Axis | None) -> Axis | None:
        return axis and ("columns" if axis == "rows" else "rows")

    counting = {i for ids in (grid.ids, grid.columns) if is_numbering(ids) for i in ids}

    def names_gene(given: str) -> bool:
        return given not in counting and names_a_gene(given)

    def names_gene_loosely(given: str) -> bool:
        return given not in counting and read_id(given)[1] in (Kind.ENTREZ, Kind.ALIAS)

    axis = (
        opposite(richer(listed.__contains__, 0.5))
        or richer(genes.__contains__, 0.5)
        or richer(names_gene, 0.3)
        or opposite(richer(listed.__contains__, 1e-9))
        or richer(genes.__contains__, 1e-9)
        # A few numbers may be samples, but thousands of Entrez ids are not.
        or (richer(names_gene_loosely, 0.7) if max(grid.values.shape) > 5000 else None)
        or ("rows" if GENE_HEADING.fullmatch(corner) else None)
        or ("columns" if SAMPLE_HEADING.fullmatch(corner) else None)
        or richer(names_gene_loosely, 0.5)
    )
    if axis is None:
        raise InputError(
            f"cannot tell whether the genes are the rows ({some(grid.ids, 3)}) or the columns "
            f"({some(grid.columns, 3)}); give --genes-in rows or --genes-in columns"
        )
    return axis


def _spread(ids: list[str]) -> list[str]:
    return ids[:: max(1, len(ids) // IDS_LOOKED_AT)]
