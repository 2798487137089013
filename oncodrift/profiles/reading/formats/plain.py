"""A plain matrix: which axis holds the genes, and what on it or the other is neither."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.genes import Kind, is_numbering, read_id
from oncodrift.profiles.reading.formats.matrix import SUMMARY_ROWS, TOTALS, Matrix
from oncodrift.profiles.reading.options import Axis, ReadOptions
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import (
    ANNOTATION,
    GENE_HEADING,
    SAMPLE_HEADING,
    heading_key,
    names_a_gene,
    share_of_genes,
)
from oncodrift.profiles.reading.tables.non_genes import clinical_names, unusual_names
from oncodrift.profiles.reading.tables.numbers import looks_numeric, number_text
from oncodrift.stats.scale import could_be_logs

IDS_LOOKED_AT = 300
FEWEST_TO_JUDGE = 10
AVERAGES = TOTALS | {"median", "variance"}
SPREADS = ("sd", "stdev", "std", "var", "cv", "min", "max")
"""These may be a patient's initials, so they count only beside an average."""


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
    matrix = _without_summaries(matrix)
    # Nobody takes the columns of an AnnData's obs for genes.
    apart = set(matrix.sheet) if grid.container == "AnnData" else set()
    return _with_clinical_in_sheet(matrix, options, apart)


def _without_summaries(matrix: Matrix) -> Matrix:
    """A spreadsheet may have rows or columns that sum up the samples."""
    names = [given.casefold() for given in matrix.sample_ids]
    if AVERAGES.isdisjoint(names):
        return matrix
    found = [at for at, name in enumerate(names) if name in AVERAGES or name in SPREADS]
    if len(found) == len(names):
        return matrix
    note = counted("summaries of the samples, left out", [matrix.sample_ids[at] for at in found])
    return matrix.without_samples(found).noting(note)


def _without_p_values(matrix: Matrix) -> Matrix:
    """If half of the columns run from 0 to 1 and the rest are intensities, those are p-values."""
    if len(matrix.ids) < FEWEST_TO_JUDGE:
        return matrix
    spread = np.nan_to_num(matrix.values[:, :: len(matrix.ids) // 50 + 1])
    shares = ((spread >= 0) & (spread <= 1)).all(axis=1) & (spread != spread.round()).any(axis=1)
    if 2 * shares.sum() != len(shares) or np.nanmax(matrix.values[shares]) > 1:
        return matrix
    if any(could_be_logs(np.quantile(signal, 0.75)) for signal in spread[~shares]):
        return matrix
    found = np.flatnonzero(shares).tolist()
    note = counted("detection p-values, left out", [matrix.sample_ids[at] for at in found])
    return matrix.without_samples(found).noting(note)


def _whole_among_fractions(matrix: Matrix) -> list[int]:
    """Among genes with fractions, an odd name with only whole numbers is a code or a time."""
    ids, top = matrix.ids, matrix.values[:FEWEST_TO_JUDGE]
    whole = top == top.round()
    if len(top) < FEWEST_TO_JUDGE or whole.mean() > 0.5:
        return []
    likely = np.flatnonzero((whole | np.isnan(top)).all(axis=0)).tolist()
    odd = [at for at in likely if not (re.search(r"\d\d", ids[at]) or names_a_gene(ids[at]))]
    if not odd or np.delete(whole, odd, axis=1).mean() > 0.05:
        return []
    columns = {at: matrix.values[~np.isnan(matrix.values[:, at]), at] for at in odd}
    return [at for at, v in columns.items() if len(set(v)) > 1 and (v == v.round()).all()]


def _with_clinical_in_sheet(matrix: Matrix, options: ReadOptions, apart: set[str]) -> Matrix:
    """Clinical numbers would leak the outcome into a model, were they taken for genes."""
    ids, in_columns = matrix.ids, matrix.genes_in == "columns"
    if not in_columns and len(matrix.sample_ids) == 1:
        return matrix
    unusual = unusual_names(ids)
    among_genes = share_of_genes(ids) > 0.3
    found = set(clinical_names(ids, unusual, any_words=among_genes and in_columns))
    if among_genes:
        found.update(_whole_among_fractions(matrix))
        found = {at for at in found if ids[at].casefold() not in SUMMARY_ROWS}
    if chosen := set(map(heading_key, options.sheet_headings())):
        # In columns, these were told apart by their headings.
        found.update(
            at for at, name in enumerate(() if in_columns else ids) if heading_key(name) in chosen
        )
    if 0 < len(found) < len(ids):
        moved = {ids[at]: list(map(number_text, matrix.values[:, at])) for at in sorted(found)}
        matrix = replace(matrix.without_ids(found), sheet=matrix.sheet | moved)
    names = [
        name
        for name, cells in matrix.sheet.items()
        if looks_numeric(next(filter(None, cells), ""))
        and name not in apart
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
