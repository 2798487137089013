"""DataFrames and AnnData as grids, matrices and sheets."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.genes import is_numbering
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.cells import cell_text
from oncodrift.profiles.reading.tables.columns import find_column, join_header_rows
from oncodrift.profiles.reading.tables.grid import Grid, make_grid, typed_grid
from oncodrift.profiles.reading.tables.headings import share_of_genes

if TYPE_CHECKING:
    import pandas as pd


def _texts(cells: "pd.Series[Any] | pd.Index[Any]") -> list[str]:
    pairs = zip(cells.tolist(), cells.isna(), strict=True)
    return ["" if missing else cell_text(cell) for cell, missing in pairs]


def frame_columns(frame: "pd.DataFrame") -> dict[str, list[str]]:
    """Every cell as text. An index other than the row numbers is the first column."""
    import pandas as pd

    columns = {str(name): _texts(column) for name, column in frame.items()}
    if isinstance(frame.index, pd.RangeIndex):
        return columns
    return {str(frame.index.name or "index"): _texts(frame.index)} | columns


def frame_grid(frame: "pd.DataFrame", options: ReadOptions) -> Grid:
    """The ids are the first column if it is text under row numbers, and else the index."""
    if frame.index.nlevels > 1:
        frame = frame.reset_index(allow_duplicates=True)
    levels = [
        [str(frame.index.name or ""), *_texts(frame.columns.get_level_values(level))]
        for level in range(frame.columns.nlevels)
    ]
    headings = join_header_rows(levels[0], levels[1], options) if len(levels) == 2 else levels[0]
    if frame.empty or len(levels) > 2 or not headings:
        raise InputError("the table must have rows and columns, with one name for each column")

    def read_text(columns: list[int]) -> list[list[str]]:
        return [_texts(frame.iloc[:, i - 1] if i else frame.index) for i in columns]

    def read_values(columns: list[int]) -> Values:
        everything = columns == list(range(1, frame.shape[1] + 1))
        chosen = frame if everything else frame.iloc[:, [i - 1 for i in columns]]
        return chosen.to_numpy(np.float32, copy=True, na_value=np.nan)

    numeric = [False, *(dtype.kind in "iuf" for dtype in frame.dtypes)]
    return typed_grid("DataFrame", headings, numeric, read_text, read_values, options)


def anndata_grid(data: Any, options: ReadOptions) -> Grid:
    """Observations as rows, with ``obs`` as their text columns."""
    stored, variables, notes = _chosen_layer(data, options.layer)
    if 0 in stored.shape:
        raise InputError("the AnnData has no values")
    limits.check_shape(*stored.shape)
    stored = stored[:] if data.isbacked else stored
    # In a sparse matrix an absent entry is zero reads, not a missing value.
    sparse = hasattr(stored, "toarray")
    values = stored.astype(np.float32).toarray() if sparse else np.array(stored, np.float32)
    if notes and np.fmin.reduce(values, axis=None) < 0:
        notes = [f"X has negative values, as scaled data have. {notes[0]}"]
    about_genes = frame_columns(variables.reset_index(drop=True))
    genes, gene_column = _texts(variables.index), _gene_column(variables, about_genes, options)
    if gene_column:
        genes, options = about_genes[gene_column], replace(options, id_column=None)
        notes.append(f"gene ids read from column {gene_column} of var")
    ids, text = _texts(data.obs_names), frame_columns(data.obs.reset_index(drop=True))
    if options.id_column and find_column(list(text), options.id_column, False) is None:
        raise InputError(
            f"it has no column {some([options.id_column])} for --id-column: var has "
            f"{some(about_genes, 12) or 'none'}, and obs has {some(text, 12) or 'none'}"
        )
    if options.id_column or options.sample_column or is_numbering(ids):
        cells = dict(enumerate([ids, *text.values()]))
        by_column = make_grid("", ["", *text, "X"], cells, [len(cells)], values, options)
        ids, text = by_column.ids, by_column.text
    return Grid("AnnData", "sample_id", ids, genes, values, text, notes=tuple(notes))


def _chosen_layer(data: Any, layer: str | None) -> tuple[Any, "pd.DataFrame", list[str]]:
    """The values, the table of their genes, and a note if others could have been read."""
    layers = [name for name in data.layers if name]
    others = layers + (["raw"] if data.raw is not None else [])
    if layer in layers:
        return data.layers[layer], data.var, []
    if layer in others:
        return data.raw.X, data.raw.var, []
    remedy = f"--layer can choose from {some(others, 12)}" if others else "it has no layers"
    if layer not in (None, "X"):
        raise InputError(f"the AnnData has no layer {some([str(layer)])}; {remedy}")
    if not _has_x(data):
        raise InputError(f"the AnnData has no values in X; {remedy}")
    return data.X, data.var, [f"X was read; {remedy}"] if others and not layer else []


def _has_x(data: Any) -> bool:
    return "X" in data.file if data.isbacked else data.X is not None


def _gene_column(
    variables: "pd.DataFrame", columns: dict[str, list[str]], options: ReadOptions
) -> str | None:
    """The column of ``var`` with the genes, if the user names it or the index only counts."""
    names = list(columns)
    if options.id_column:
        position = find_column(names, options.id_column, by_number=False)
        return None if position is None else names[position]
    if not is_numbering(_texts(variables.index)):
        return None
    best = max(names, key=lambda name: share_of_genes(columns[name]), default=None)
    return best if best and share_of_genes(columns[best]) > 0.3 else None


def read_h5ad(path: Path, options: ReadOptions) -> Grid:
    try:
        import anndata
    except ImportError:
        raise InputError("reading .h5ad needs an extra: pip install 'oncodrift[anndata]'") from None
    path.stat()
    with warnings.catch_warnings():
        # Repeated names are dealt with, and reported, as in any other file.
        warnings.filterwarnings("ignore", ".* names are not unique")
        try:
            data = anndata.read_h5ad(path, backed="r")
        except (KeyError, TypeError, ValueError):
            raise InputError("it is HDF5, but not AnnData") from None
    try:
        return anndata_grid(data, options)
    finally:
        data.file.close()
