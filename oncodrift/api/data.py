"""Cohorts from whatever a caller has: files, DataFrames or AnnData."""

import dataclasses
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, public
from oncodrift.api.labelling import Labels, with_labels
from oncodrift.errors import InputError
from oncodrift.phrases import counted
from oncodrift.profiles import reading
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.reading import ReadOptions, ReadResult

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

log = logging.getLogger(__name__)

Data: TypeAlias = (
    "PathLike | pd.DataFrame | pd.Series[Any] | Mapping[str, float] | AnnData | Cohort"
)

INPUT_OPTIONS = frozenset(
    field.name for field in dataclasses.fields(ReadOptions) if not field.name.startswith("model_")
) | {"labels"}
COHORT_OPTIONS = frozenset({"source", "log_tpm"})


@public
def read_cohort(data: Data, labels: Labels = None, **options: Any) -> Cohort:
    """Read expression data and what is known of its samples.

    Every function that takes ``data`` reads it in this way, and takes these options too. What was
    dropped, merged or not matched is logged as a warning, and kept in the cohort's ``notes``.

    Parameters
    ----------
    data
        A file or folder as the commands take it, a DataFrame with genes as rows or as columns, a
        Series or dict of one sample by gene, an AnnData, or a cohort.
    labels
        The subtypes: a column's name in the sample sheet, a Series or dict by sample id, a list
        in the order of the samples, or the sheet itself. By default, the sheet's column of labels.
    **options
        The input options of the commands, such as ``samples``, ``source`` and ``gene_map``. The
        sample sheet, ``samples``, may be a file or a DataFrame.

    Returns
    -------
    Cohort
        Samples by genes, under current gene symbols.

    Examples
    --------
    >>> import oncodrift, pandas as pd
    >>> frame = pd.DataFrame({"S1": [9.1, 2.0], "S2": [3.2, 8.5]}, index=["2099", "KNTC2"])
    >>> cohort = oncodrift.read_cohort(frame, labels=["LumA", "Basal"], source="lab-a")
    >>> cohort.genes
    ('ESR1', 'NDC80')
    >>> cohort.labels.to_dict()
    {'S1': 'LumA', 'S2': 'Basal'}
    """
    return read_one(data, {**options, "labels": labels})


def several(data: Any, name: str = "data") -> list[Any]:
    """One thing or a list of them, as a list."""
    if not isinstance(data, list | tuple):
        return [data]
    if not data:
        raise InputError(f"{name} is an empty list")
    return list(data)


def read_one(
    data: Data, options: Mapping[str, Any], genes: Sequence[str] = (), units: str | None = None
) -> Cohort:
    return read_all([data], options, genes, units)[0]


def without_controls(cohort: Cohort) -> Cohort:
    """A cohort's patients, for an analysis."""
    patients = [sample.control is None for sample in cohort.samples]
    if all(patients):
        return cohort
    if not any(patients):
        raise InputError(
            f"every sample of {cohort.name} is a control: leave that column empty for a patient"
        )
    controls = [sample.sample_id for sample in cohort.samples if sample.control]
    log.warning("%s: %s", cohort.name, counted("controls, left out", controls))
    return cohort[patients]


def read_all(
    data: Sequence[Data],
    options: Mapping[str, Any],
    genes: Sequence[str] = (),
    units: str | None = None,
    classes: Sequence[str] = (),
) -> list[Cohort]:
    """Cohorts whose sample ids differ and whose labels are spelled alike.

    ``genes``, ``units`` and ``classes`` are those of the model that they are read for, if any. A
    label such as "None" means unlabelled unless it is one of the classes.
    """
    options = settle_labels(options, data[0])
    mixed = not all(isinstance(each, Cohort) for each in data)
    cohorts = []
    for number, each in enumerate(data, 1):
        # Like files, several tables are several sources unless their sheets say otherwise.
        unnamed = len(data) > 1 and not isinstance(each, str | os.PathLike | Cohort)
        name = f"cohort-{number}" if unnamed else None
        # Beside files or tables, the options are for those.
        own = options_for_cohort(options) if mixed and isinstance(each, Cohort) else options
        cohorts.append(understand(each, own, genes, units, classes, name).cohort)
    reading.check_sample_ids(
        [sample.sample_id for cohort in cohorts for sample in cohort.samples],
        "; if two labs use the same ids, --id-prefix '{source}-' keeps them apart, and if one "
        "file is the sample sheet, it goes after --samples",
    )
    for given, cohort in zip(data, cohorts, strict=True):
        if not isinstance(given, Cohort):
            for note in cohort.notes:
                log.warning("%s: %s", cohort.name, note)
    return with_labels(cohorts, options.get("labels"), classes)


def options_for_cohort(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that apply to a cohort without reading it again."""
    return {name: value for name, value in options.items() if name in COHORT_OPTIONS}


def settle_labels(options: Mapping[str, Any], data: object) -> dict[str, Any]:
    """The options that were given, with ``labels`` left only if it holds the labels themselves."""
    arguments.check_keywords(options, INPUT_OPTIONS)
    chosen = {option: value for option, value in options.items() if value is not None}
    labels = chosen.pop("labels", None)
    if _is_pandas(labels, "DataFrame") and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if isinstance(labels, str):
        chosen["label_column"] = labels
    elif _is_pandas(labels, "DataFrame") and "samples" not in chosen:
        chosen["samples"] = labels
    elif _is_column_of(labels, data):
        chosen["labels"] = list(labels)
    elif labels is not None:
        chosen["labels"] = labels
    return chosen


def _is_pandas(value: object, kind: str) -> bool:
    """Whoever passes one of pandas' tables has imported it, and a command need not."""
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _is_column_of(labels: Any, table: Any) -> bool:
    """Whether labels have a DataFrame's row numbers, and so are in its order whatever its ids."""
    if not (_is_pandas(labels, "Series") and _is_pandas(table, "DataFrame")):
        return False
    return bool(labels.index.dtype.kind in "iu" and labels.index.equals(table.index))


def understand(
    data: Any,
    options: Mapping[str, Any],
    genes: Sequence[str],
    units: str | None,
    classes: Sequence[str] = (),
    name: str | None = None,
) -> ReadResult:
    """One cohort with how it was read, from settled options. ``labels`` are not applied yet."""
    chosen = dict(options)
    labels = chosen.pop("labels", None)
    if genes and "expressed_in" in chosen:
        raise InputError("--expressed-in chooses genes, and this model's genes are fixed")
    sheet = chosen.pop("samples") if _is_pandas(chosen.get("samples"), "DataFrame") else None
    if isinstance(data, Cohort) and not COHORT_OPTIONS.issuperset(chosen):
        # Other columns or genes are asked for, so it is read again as a table.
        if sheet is None and "samples" not in chosen:
            sheet = data.sheet
            if "time_column" not in chosen:
                chosen.setdefault("time_unit", "months")
        data, name = data.to_frame(), data.name
        chosen.setdefault("genes_in", "columns")
    elif isinstance(data, Mapping) or _is_pandas(data, "Series"):
        data, chosen["genes_in"] = _one_sample(data)
    elif isinstance(data, np.ndarray):
        raise InputError("an array has no gene names: use pandas.DataFrame(array, columns=genes)")
    elif _is_pandas(data, "DataFrame") and (axis := _genes_axis(data, labels)):
        chosen.setdefault("genes_in", axis)
    settled = ReadOptions(**chosen, model_genes=genes, model_units=units, model_classes=classes)
    return reading.read_data(data, settled, sheet, name)


def _one_sample(values: Any) -> "tuple[pd.DataFrame, str]":
    """A Series or dict by gene as a table, and where its genes are. It may have text cells too."""
    import pandas as pd

    if isinstance(values, Mapping) and not all(map(pd.api.types.is_scalar, values.values())):
        raise InputError("a dict of expression must have one number for each gene")
    row = pd.Series(values)
    name = row.get("sample_id", "sample-1" if row.name is None else row.name)
    table = row.drop("sample_id", errors="ignore").infer_objects().to_frame(str(name))
    if table.dtypes.iloc[0].kind in "iuf":
        return table, "rows"
    return table.T.infer_objects(), "columns"


def _genes_axis(frame: "pd.DataFrame", labels: object) -> str | None:
    """Where a frame's genes are, if the number of labels tells."""
    rows, columns = frame.shape
    if not hasattr(labels, "__len__") or rows == columns:
        return None
    return {rows: "columns", columns: "rows"}.get(len(labels))
