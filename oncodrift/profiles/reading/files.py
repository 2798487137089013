"""A file or a folder as a cohort: picks the reader, and then the meaning of the table."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from oncodrift.errors import InputError
from oncodrift.profiles.reading.archives import archive_matrix
from oncodrift.profiles.reading.assembly import Reading, describe, read_matrix
from oncodrift.profiles.reading.blame import blaming
from oncodrift.profiles.reading.delimited import read_delimited
from oncodrift.profiles.reading.folders import find_expression, find_sheet
from oncodrift.profiles.reading.frames import read_h5ad
from oncodrift.profiles.reading.grid import Grid
from oncodrift.profiles.reading.joining import join_readings
from oncodrift.profiles.reading.lines import PARQUET
from oncodrift.profiles.reading.matrix import Matrix
from oncodrift.profiles.reading.merging import Merger
from oncodrift.profiles.reading.naming import cohort_name, sample_names
from oncodrift.profiles.reading.numbers import to_number
from oncodrift.profiles.reading.options import DEFAULTS, ReadOptions, as_path, check_options
from oncodrift.profiles.reading.orientation import plain_matrix
from oncodrift.profiles.reading.pipelines import pipeline_matrix
from oncodrift.profiles.reading.sheets import Sheet, read_sheet


def read_path(path: Path | str, options: ReadOptions = DEFAULTS) -> Reading:
    """A cohort, with what was understood of its files.

    Parameters
    ----------
    path
        An expression file, or a folder with ``expression.*`` or a file for each sample.
    options
        What the files do not say themselves.

    Returns
    -------
    The ``cohort``, its ``format``, and its orientation in ``genes_in``.

    Examples
    --------
    >>> from oncodrift.profiles.reading import DEMO
    >>> result = read_path(DEMO)
    >>> result.format, result.genes_in
    ('CSV matrix', 'columns')
    """
    path = as_path(path)
    check_options(options)
    with blaming(path):
        if not path.exists():
            raise InputError("no such file or folder")
    files, name = [path], cohort_name(path)
    sheet_path = Path(options.samples) if options.samples else None
    if path.is_dir():
        with blaming(path):
            sheet_path = sheet_path or find_sheet(path)
            files = find_expression(path, [sheet_path, options.gene_map, options.lengths])
    sheet = read_sheet(sheet_path, options) if sheet_path else None
    listed, merger = listed_ids(sheet, options), Merger(options)
    parts = []
    for file, sample in zip(files, sample_names([str(f.absolute()) for f in files]), strict=True):
        with blaming(file):
            matrix = interpret(_read_grid(file, options), sample, options, listed)
            parts.append(read_matrix(matrix, name, merger, options))
    with blaming(path):
        reading = join_readings(parts, name) if len(parts) > 1 else parts[0]
    return describe(reading, sheet, options)


def listed_ids(sheet: Sheet | None, options: ReadOptions) -> set[str]:
    return set(sheet.columns[sheet.id_columns(options)[0]]) if sheet else set()


def _read_grid(path: Path, options: ReadOptions) -> Grid:
    if path.suffix.lower() in PARQUET:
        from oncodrift.profiles.reading.parquet import read_parquet

        return read_parquet(path, options)
    return read_h5ad(path) if path.suffix.lower() == ".h5ad" else read_delimited(path, options)


def interpret(grid: Grid, name: str, options: ReadOptions, listed: Collection[str]) -> Matrix:
    """``name`` is the sample's, if the table has one sample and does not name it."""
    matrix = (
        archive_matrix(grid)
        or pipeline_matrix(grid, name, options)
        or plain_matrix(grid, name, options, listed)
    )
    if matrix.genes_in == "rows" and (cells := grid.text_under("length", "gene_length")):
        lengths = np.array([to_number(cell, ".") for cell in cells], np.float32)
        return replace(matrix, lengths=np.where(lengths > 0, lengths, np.float32(np.nan)))
    return matrix
