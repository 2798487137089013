"""The steps of reading in their order, for a file, a folder, a DataFrame or an AnnData."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncodrift.errors import InputError
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.reading.assembly import ReadResult, add_sheet, read_matrix
from oncodrift.profiles.reading.conversion import in_wanted_units
from oncodrift.profiles.reading.file_errors import naming_file
from oncodrift.profiles.reading.file_names import cohort_name, sample_names
from oncodrift.profiles.reading.folders import combine_files, find_expression, find_sheet
from oncodrift.profiles.reading.formats import interpret
from oncodrift.profiles.reading.formats.nanostring import is_rcc, read_rcc
from oncodrift.profiles.reading.ids.merging import GeneMerger
from oncodrift.profiles.reading.options import DEFAULTS, ReadOptions, as_path, check_options
from oncodrift.profiles.reading.sheets.matching import listed_ids
from oncodrift.profiles.reading.sheets.sheet import SampleSheet, read_sheet
from oncodrift.profiles.reading.tables.delimited import read_delimited
from oncodrift.profiles.reading.tables.frames import (
    anndata_grid,
    frame_columns,
    frame_grid,
    read_h5ad,
)
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.lines import PARQUET

if TYPE_CHECKING:
    import pandas as pd


def read_data(
    data: Any,
    options: ReadOptions = DEFAULTS,
    sheet: "pd.DataFrame | None" = None,
    name: str | None = None,
) -> ReadResult:
    """A cohort from expression in any form, with what was understood of it.

    Parameters
    ----------
    data
        A file or folder, a DataFrame, an AnnData, or a cohort. Of the options, a cohort takes only
        ``source`` and those that convert its units.
    options
        What the data do not say themselves.
    sheet
        The sample sheet, in place of any other.
    name
        The cohort's name. By default that of its file or folder, or else "cohort".

    Examples
    --------
    >>> from oncodrift.profiles.reading import DEMO
    >>> frame = read_data(DEMO).cohort.to_frame()
    >>> read_data(frame, name="lab")
    <DataFrame matrix, genes in columns: <Cohort lab: 128 samples x 5,000 genes>>
    """
    check_options(options)
    if name is not None and not (isinstance(name, str) and name):
        raise InputError("name must be text, and not empty")
    if isinstance(data, Cohort) and sheet is None:
        return _from_cohort(data, options)
    rows = _given_sheet(sheet, options)
    if isinstance(data, str | os.PathLike):
        return _from_path(as_path(data), options, rows, name)
    if isinstance(data, Cohort):
        data, name = data.to_frame(), name or data.name
    if is_frame(data):
        grid = frame_grid(data, options)
    elif is_anndata(data):
        grid = anndata_grid(data, options)
    else:
        raise InputError(
            "expression must be a file or folder, a DataFrame, an AnnData or a cohort, "
            f"not a {type(data).__name__}"
        )
    name = name or "cohort"
    matrix = interpret(grid, name, options, listed_ids(rows, options))
    return add_sheet(read_matrix(matrix, name, GeneMerger(options), options), rows, options)


def is_frame(data: object) -> bool:
    """Whether this is a DataFrame. It cannot be if pandas, which is slow to load, is not loaded."""
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def is_anndata(data: object) -> bool:
    return all(hasattr(data, part) for part in ("X", "obs", "var", "layers"))


def _given_sheet(frame: "pd.DataFrame | None", options: ReadOptions) -> SampleSheet | None:
    if frame is None:
        return read_sheet(Path(options.samples), options) if options.samples else None
    if not is_frame(frame):
        raise InputError(f"sheet must be a DataFrame, not a {type(frame).__name__}")
    if not len(frame) or not (columns := frame_columns(frame)):
        raise InputError("the sample sheet is empty")
    return SampleSheet.of("the sample sheet", columns, options)


def _from_cohort(cohort: Cohort, options: ReadOptions) -> ReadResult:
    if options.source:
        samples = tuple(replace(sample, source=options.source) for sample in cohort.samples)
        cohort = replace(cohort, samples=samples)
    return ReadResult(in_wanted_units(cohort, options), "cohort", "columns")


def _from_path(
    path: Path, options: ReadOptions, sheet: SampleSheet | None, name: str | None
) -> ReadResult:
    files = [path]
    with naming_file(path):
        if not path.exists():
            raise InputError("no such file or folder")
        if path.is_dir():
            beside = options.samples if sheet else find_sheet(path)
            files = find_expression(path, [beside, options.gene_map, options.lengths])
            if beside and not sheet:
                sheet = read_sheet(Path(beside), options)
    name = name or cohort_name(path)
    listed, merger = listed_ids(sheet, options), GeneMerger(options)
    parts = []
    for file, sample in zip(files, sample_names([str(f.absolute()) for f in files]), strict=True):
        with naming_file(file):
            matrix = interpret(_read_grid(file, options), sample, options, listed)
            parts.append(read_matrix(matrix, name, merger, options))
    with naming_file(path):
        result = combine_files(parts, name) if len(parts) > 1 else parts[0]
    return add_sheet(result, sheet, options)


def _read_grid(path: Path, options: ReadOptions) -> Grid:
    if path.suffix.lower() in PARQUET:
        from oncodrift.profiles.reading.tables.parquet import read_parquet

        return read_parquet(path, options)
    if path.suffix.lower() == ".h5ad":
        return read_h5ad(path, options)
    return read_rcc(path, options) if is_rcc(path) else read_delimited(path, options)
