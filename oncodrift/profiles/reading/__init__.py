"""Cohorts from the files that labs have, from DataFrames and from AnnData.

``loading`` takes the input through four steps, each a package:

1. ``tables`` reads any container into a ``Grid`` of text and numbers.
2. ``formats`` says what its rows and columns mean, which gives a ``Matrix`` of samples by ids.
3. ``ids`` merges those ids into genes.
4. ``sheets`` joins the sample sheet, and reads its labels, outcomes and covariates.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncodrift.errors import InputError
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.reading.assembly import ReadResult
from oncodrift.profiles.reading.description import describe_result
from oncodrift.profiles.reading.formats.matrix import check_sample_ids
from oncodrift.profiles.reading.ids.annotation import read_genes
from oncodrift.profiles.reading.loading import is_anndata, is_frame, read_data
from oncodrift.profiles.reading.options import DEFAULTS, ReadOptions, as_path

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "DEMO",
    "ReadOptions",
    "ReadResult",
    "check_sample_ids",
    "describe_result",
    "from_anndata",
    "from_frame",
    "read_cohort",
    "read_data",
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


def read_path(path: Path | str, options: ReadOptions = DEFAULTS) -> ReadResult:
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
    >>> result = read_path(DEMO)
    >>> result.format, result.genes_in
    ('CSV matrix', 'columns')
    """
    return read_data(as_path(path), options)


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
    if not is_frame(frame):
        raise InputError(f"frame must be a DataFrame, not a {type(frame).__name__}")
    return read_data(frame, options, sheet, name).cohort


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
    if not is_anndata(data):
        raise InputError(f"data must be an AnnData, not a {type(data).__name__}")
    return read_data(data, options, name=name).cohort
