"""DataFrames and AnnData as grids, matrices and sheets."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.sheets.sheet import Columns
from oncodrift.profiles.reading.tables.cells import cell_text
from oncodrift.profiles.reading.tables.grid import Grid, typed_grid

if TYPE_CHECKING:
    import pandas as pd


def _texts(cells: "pd.Series[Any] | pd.Index[Any]") -> list[str]:
    pairs = zip(cells.tolist(), cells.isna(), strict=True)
    return ["" if missing else cell_text(cell) for cell, missing in pairs]


def frame_columns(frame: "pd.DataFrame") -> Columns:
    """Every cell as text. An index other than the row numbers is the first column."""
    import pandas as pd

    columns = {str(name): _texts(column) for name, column in frame.items()}
    if isinstance(frame.index, pd.RangeIndex):
        return columns
    return {str(frame.index.name or "index"): _texts(frame.index)} | columns


def frame_grid(frame: "pd.DataFrame", options: ReadOptions) -> Grid:
    """The ids are the first column if it is text under row numbers, and else the index."""
    if frame.empty or frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError("the table must have rows and columns, with one level of names for each")

    def read_text(columns: list[int]) -> list[list[str]]:
        return [_texts(frame.iloc[:, i - 1] if i else frame.index) for i in columns]

    def read_values(columns: list[int]) -> Values:
        chosen = frame.iloc[:, [i - 1 for i in columns]]
        return chosen.to_numpy(np.float32, copy=True, na_value=np.nan)

    headings = [str(frame.index.name or ""), *_texts(frame.columns)]
    numeric = [False, *(dtype.kind in "iuf" for dtype in frame.dtypes)]
    return typed_grid("DataFrame", headings, numeric, read_text, read_values, options)


def anndata_grid(data: Any) -> Grid:
    """Observations as rows, with ``obs`` as their text columns."""
    if data.X is None or 0 in data.shape:
        raise InputError("the AnnData has no values in X")
    limits.check_shape(*data.shape)
    stored = data.X[:] if data.isbacked else data.X
    # In a sparse matrix an absent entry is zero reads, not a missing value.
    sparse = hasattr(stored, "toarray")
    values = stored.astype(np.float32).toarray() if sparse else np.array(stored, np.float32)
    text = frame_columns(data.obs.reset_index(drop=True))
    return Grid(
        "AnnData", "sample_id", _texts(data.obs_names), _texts(data.var_names), values, text
    )


def read_h5ad(path: Path) -> Grid:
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
        return anndata_grid(data)
    finally:
        data.file.close()
