"""Cohorts from the files that labs have, from DataFrames and from AnnData.

A file becomes a ``Grid`` of text and numbers, its format makes that a ``Matrix`` of samples by
ids, and merging the ids into genes and adding the sample sheet makes a ``Cohort``.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncodrift.errors import InputError
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.reading.annotation import read_genes
from oncodrift.profiles.reading.assembly import describe, read_matrix
from oncodrift.profiles.reading.files import interpret, listed_ids, read_path
from oncodrift.profiles.reading.frames import anndata_grid, frame_columns, frame_grid
from oncodrift.profiles.reading.grid import Grid
from oncodrift.profiles.reading.merging import Merger
from oncodrift.profiles.reading.options import DEFAULTS, ReadOptions, check_options
from oncodrift.profiles.reading.sheets import Sheet, read_sheet

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "DEMO",
    "ReadOptions",
    "from_anndata",
    "from_frame",
    "read_cohort",
    "read_genes",
    "read_path",
]

DEMO = Path(__file__).parent.parent / "data" / "demo"


def read_cohort(path: Path | str, options: ReadOptions = DEFAULTS) -> Cohort:
    """Read an expression file, or a folder with ``expression.*`` or a file for each sample.

    Parameters
    ----------
    path
        The file or folder, in any format that the commands take.
    options
        What the files do not say themselves.

    Examples
    --------
    >>> cohort = read_cohort(DEMO)
    >>> cohort.values.shape
    (128, 5000)
    """
    return read_path(path, options).cohort


def from_frame(
    frame: "pd.DataFrame",
    sheet: "pd.DataFrame | None" = None,
    options: ReadOptions = DEFAULTS,
    name: str = "cohort",
) -> Cohort:
    """A cohort from a DataFrame.

    Parameters
    ----------
    frame
        The expression, with genes as rows or as columns.
    sheet
        The sample sheet, with the sample ids as its index or in a column.
    options
        What the tables do not say themselves.
    name
        The cohort's name, and the default source of its samples.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"S1": [9.1, 2.0], "S2": [3.2, 8.5]}, index=["2099", "KNTC2"])
    >>> sheet = pd.DataFrame({"sample_id": ["S2", "S1"], "label": ["Basal", "LumA"]})
    >>> cohort = from_frame(frame, sheet)
    >>> cohort.genes, cohort.labels.tolist()
    (('ESR1', 'NDC80'), ['LumA', 'Basal'])
    """
    import pandas as pd

    _check_arguments(options, name)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"frame must be a DataFrame, not a {type(frame).__name__}")
    if not isinstance(sheet, pd.DataFrame | None):
        raise InputError(f"sheet must be a DataFrame, not a {type(sheet).__name__}")
    if sheet is not None and sheet.empty:
        raise InputError("the sample sheet is empty")
    rows = None if sheet is None else Sheet("the sample sheet", frame_columns(sheet))
    return _from_grid(frame_grid(frame, options), rows, options, name)


def from_anndata(data: Any, options: ReadOptions = DEFAULTS, name: str = "cohort") -> Cohort:
    """A cohort from an AnnData.

    Parameters
    ----------
    data
        ``X`` holds the expression, and ``obs`` is the sample sheet.
    options
        What the AnnData does not say itself.
    name
        The cohort's name, and the default source of its samples.

    Examples
    --------
    >>> import anndata, pandas as pd
    >>> frame = pd.DataFrame({"ESR1": [9.1, 3.2], "PGR": [2.0, 8.5]}, index=["S1", "S2"])
    >>> from_anndata(anndata.AnnData(frame))
    <Cohort cohort: 2 samples x 2 genes>
    """
    _check_arguments(options, name)
    if not all(hasattr(data, part) for part in ("X", "obs", "var", "layers")):
        raise InputError(f"data must be an AnnData, not a {type(data).__name__}")
    return _from_grid(anndata_grid(data), None, options, name)


def _check_arguments(options: object, name: object) -> None:
    check_options(options)
    if not isinstance(name, str) or not name:
        raise InputError("name must be text, and not empty")


def _from_grid(grid: Grid, sheet: Sheet | None, options: ReadOptions, name: str) -> Cohort:
    if sheet is None and options.samples:
        sheet = read_sheet(Path(options.samples), options)
    matrix = interpret(grid, name, options, listed_ids(sheet, options))
    return describe(read_matrix(matrix, name, Merger(options), options), sheet, options).cohort
