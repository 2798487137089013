"""The second step: what the rows and columns of a ``Grid`` mean, as a ``Matrix``.

A new format is a function from a grid to a matrix, or to None if the grid is not of that format.
It goes into the chain in ``interpret``.
"""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from oncodrift.phrases import counted
from oncodrift.profiles.genes import ASSEMBLED
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.formats.archives import archive_matrix
from oncodrift.profiles.reading.formats.long import long_matrix
from oncodrift.profiles.reading.formats.matrix import Matrix
from oncodrift.profiles.reading.formats.nanostring import is_nanostring, without_controls
from oncodrift.profiles.reading.formats.pipelines import pipeline_matrix
from oncodrift.profiles.reading.formats.plain import plain_matrix
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.columns import dropped_columns
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import POSITION, heading_key
from oncodrift.profiles.reading.tables.numbers import to_number


def interpret(grid: Grid, name: str, options: ReadOptions, listed: Collection[str]) -> Matrix:
    """The matrix that a grid holds.

    ``name`` is the sample's, if the table has one sample and does not name it. ``listed`` holds
    the ids of the sample sheet.
    """
    nanostring = is_nanostring(grid)
    grid = without_controls(grid) if nanostring else _with_named_genes(grid)
    matrix = (
        long_matrix(grid, options)
        or archive_matrix(grid)
        or pipeline_matrix(grid, name, options)
        or plain_matrix(grid, options, listed)
    )
    limits.check_shape(*matrix.values.shape)
    if nanostring:
        # It counts molecules, so unlike reads its counts do not grow with a gene's length.
        matrix = replace(matrix, units=None)
    if matrix.ids is grid.ids:
        matrix = _with_annotation(matrix, grid)
    matrix = replace(matrix, notes=(*grid.notes, *matrix.notes))
    return _without_dropped(matrix, grid, options)


def _with_named_genes(grid: Grid) -> Grid:
    """An assembler's ids, such as ``XLOC_000012``, mean nothing in another run. Its names do."""
    names = grid.text_under("gene_name", "gene_short_name", "gene_symbol", "symbol")
    if not names:
        return grid

    def named(ids: list[str]) -> list[str]:
        if not any(map(ASSEMBLED.fullmatch, ids[:: len(ids) // 300 + 1])):
            return ids
        return [
            name if ASSEMBLED.fullmatch(given) and re.fullmatch(r"\w[^,]*", name) else given
            for given, name in zip(ids, names, strict=True)
        ]

    if "gene_id" in grid.text:
        transcripts = grid.text["gene_id"] != grid.ids
        grid = replace(grid, text=grid.text | {"gene_id": named(grid.text["gene_id"])})
        if transcripts:
            return grid
    return replace(grid, ids=named(grid.ids))


def _with_annotation(matrix: Matrix, grid: Grid) -> Matrix:
    """Add what the text columns say about the rows, which are the genes."""
    keys = " ".join(map(heading_key, grid.text))
    if "probe" in keys or "id_ref" in keys:
        matrix = replace(matrix, rows_are="probes")
    elif "exon" in keys or any(map(POSITION.fullmatch, keys.split())):
        matrix = replace(matrix, rows_are="exons")
    if re.search(r"\b(transcript|isoform|tx)(_id|_name)?\b", keys) and not matrix.rows_are:
        matrix = replace(matrix, rows_are="transcripts")
    if cells := grid.text_under("length", "gene_length"):
        lengths = np.array([to_number(cell, ".") for cell in cells], np.float32)
        if (lengths > 0).any():
            matrix = replace(matrix, lengths=np.where(lengths > 0, lengths, np.float32(np.nan)))
    return matrix


def _without_dropped(matrix: Matrix, grid: Grid, options: ReadOptions) -> Matrix:
    """Most tables have lost these columns already, but not AnnData, GEO, GCT or long ones."""
    patterns, left_out = options.dropped(), list(grid.unread)
    in_columns = matrix.genes_in == "columns"
    if positions := dropped_columns(matrix.ids if in_columns else matrix.sample_ids, patterns):
        left_out += [(matrix.ids if in_columns else matrix.sample_ids)[at] for at in positions]
        matrix = matrix.without_ids(positions) if in_columns else matrix.without_samples(positions)
    if not left_out:
        return matrix
    note = counted("columns that were left out", left_out)
    return replace(matrix, dropped_columns=tuple(left_out)).noting(note)
