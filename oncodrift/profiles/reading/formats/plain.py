"""Which axis of a plain matrix holds the genes."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.genes import Kind, is_numbering, read_id
from oncodrift.profiles.reading.formats.matrix import TOTALS, Matrix
from oncodrift.profiles.reading.options import Axis, ReadOptions
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import GENE_HEADING, SAMPLE_HEADING, heading_key

PROBE = re.compile(r".+_[as]t|ILMN_\d+|A_\d+_P\d+|[NX][MR]_\d+(\.\d+)?", re.I)
IDS_LOOKED_AT = 300
VALUE_HEADINGS = ("value", "expression")
REAL_GENES = (Kind.SYMBOL, Kind.ENSEMBL, Kind.ENTREZ)


def plain_matrix(grid: Grid, name: str, options: ReadOptions, listed: Collection[str]) -> Matrix:
    """``listed`` holds the ids of the sample sheet."""
    axis = options.genes_in or find_axis(grid, options.model_genes, listed)
    kind = f"{grid.container} matrix"
    if axis == "columns":
        return _without_totals(
            Matrix(kind, grid.columns, grid.ids, grid.values, axis, sheet=grid.text)
        )
    notes: tuple[str, ...] = ()
    if unused := [heading for heading in grid.text if heading]:
        notes = (f"columns that are not samples: {some(unused)}",)
    # A lone column headed "value" does not name its sample.
    nameless = len(grid.columns) == 1 and heading_key(grid.columns[0]) in VALUE_HEADINGS
    sample_ids = [name] if nameless else grid.columns
    return _without_totals(Matrix(kind, grid.ids, sample_ids, grid.values.T, notes=notes))


def _without_totals(matrix: Matrix) -> Matrix:
    """A spreadsheet may end in a row or column that sums up the samples."""
    *sample_ids, last = matrix.sample_ids
    if not sample_ids or last.casefold() not in TOTALS:
        return matrix
    return replace(
        matrix,
        sample_ids=sample_ids,
        values=matrix.values[:-1],
        sheet={heading: cells[:-1] for heading, cells in matrix.sheet.items()},
        notes=(*matrix.notes, f"{last} is not a sample, and was left out"),
    )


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
        if given in counting or given.isdigit():
            return False
        return bool(PROBE.fullmatch(given)) or read_id(given)[1] in REAL_GENES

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
