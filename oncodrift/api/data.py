"""Cohorts from whatever a caller has: files, DataFrames or AnnData."""

import dataclasses
import logging
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, public
from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles import reading
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.labels import unify_labels
from oncodrift.profiles.reading import ReadOptions, ReadResult

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

log = logging.getLogger(__name__)

Data: TypeAlias = "PathLike | pd.DataFrame | pd.Series[Any] | AnnData | Cohort"
Labels: TypeAlias = "str | pd.Series[Any] | Mapping[str, Any] | Iterable[Any] | None"

INPUT_OPTIONS = frozenset(
    field.name for field in dataclasses.fields(ReadOptions) if not field.name.startswith("model_")
) | {"labels"}


@public
def read_cohort(data: Data, labels: Labels = None, **options: Any) -> Cohort:
    """Read expression data and what is known of its samples.

    Every function that takes ``data`` reads it in this way, and takes these options too. What was
    dropped, merged or not matched is logged as a warning, and kept in the cohort's ``notes``.

    Parameters
    ----------
    data
        A file or folder as the commands take it, a DataFrame with genes as rows or as columns, a
        Series of one sample by gene, an AnnData, or a cohort.
    labels
        The subtypes: a column's name in the sample sheet, a Series or dict by sample id, or a list
        in the order of the samples. By default, the sheet's column of labels.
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


def read_all(
    data: Sequence[Data],
    options: Mapping[str, Any],
    genes: Sequence[str] = (),
    units: str | None = None,
) -> list[Cohort]:
    """Cohorts whose sample ids differ and whose labels are spelled alike.

    ``genes`` and ``units`` are those of the model that they are read for, if there is one.
    """
    cohorts = []
    for number, each in enumerate(data, 1):
        # Like files, several tables are several sources unless their sheets say otherwise.
        unnamed = len(data) > 1 and not isinstance(each, str | os.PathLike | Cohort)
        name = f"cohort-{number}" if unnamed else None
        cohorts.append(understand(each, options, genes, units, name).cohort)
    reading.check_sample_ids(
        [sample.sample_id for cohort in cohorts for sample in cohort.samples],
        "; if two labs use the same ids, --id-prefix '{source}-' keeps them apart, and if one "
        "file is the sample sheet, it goes after --samples",
    )
    for given, cohort in zip(data, cohorts, strict=True):
        if not isinstance(given, Cohort):
            for note in cohort.notes:
                log.warning("%s: %s", cohort.name, note)
    labels = options.get("labels")
    if _is_column_of(labels, data[0]) and len(labels) == sum(map(len, cohorts)):
        labels = list(labels)
    return unify_labels(with_labels(cohorts, labels))


def _is_column_of(labels: object, table: object) -> "TypeGuard[pd.Series[Any]]":
    """Whether labels have a DataFrame's own index, and so are in its order whatever its ids."""
    pandas = sys.modules.get("pandas")
    return bool(
        pandas
        and isinstance(labels, pandas.Series)
        and isinstance(table, pandas.DataFrame)
        and labels.index.equals(table.index)
    )


def understand(
    data: Data,
    options: Mapping[str, Any],
    genes: Sequence[str],
    units: str | None,
    name: str | None = None,
) -> ReadResult:
    """One cohort with how it was read. Labels that are not a column's name are not applied yet."""
    arguments.check_keywords(options, INPUT_OPTIONS)
    chosen = {option: value for option, value in options.items() if value is not None}
    labels, sheet = chosen.pop("labels", None), None
    if isinstance(labels, str):
        chosen["label_column"] = labels
    if genes and "expressed_in" in chosen:
        raise InputError("--expressed-in chooses genes, and this model's genes are fixed")
    # Whoever passes one of pandas' tables has imported it, and a command need not.
    if pandas := sys.modules.get("pandas"):
        if isinstance(chosen.get("samples"), pandas.DataFrame):
            sheet = chosen.pop("samples")
        if isinstance(data, pandas.Series):
            data = data.to_frame("sample" if data.name is None else data.name)
            chosen.setdefault("genes_in", "rows")
        elif isinstance(data, pandas.DataFrame) and (axis := _genes_axis(data, labels)):
            chosen.setdefault("genes_in", axis)
    settled = ReadOptions(**chosen, model_genes=genes, model_units=units)
    return reading.read_data(data, settled, sheet, name)


def _genes_axis(frame: "pd.DataFrame", labels: object) -> str | None:
    """Where a frame's genes are, if the number of labels tells."""
    rows, columns = frame.shape
    if isinstance(labels, str) or not hasattr(labels, "__len__") or rows == columns:
        return None
    return {rows: "columns", columns: "rows"}.get(len(labels))


def with_labels(cohorts: Sequence[Cohort], labels: Labels) -> list[Cohort]:
    """The cohorts under the labels that a caller gave as a Series, a dict or a list."""
    if labels is None or isinstance(labels, str):
        return list(cohorts)
    texts = iter(_label_texts([s.sample_id for c in cohorts for s in c.samples], labels))
    return unify_labels(
        [
            replace(c, samples=tuple(replace(sample, label=next(texts)) for sample in c.samples))
            for c in cohorts
        ]
    )


def _label_texts(sample_ids: Sequence[str], labels: Any) -> list[str | None]:
    """A label for each sample: by id where the labels have ids, and else in their order."""
    import pandas as pd
    from pandas.api.types import is_list_like, is_scalar

    if not is_list_like(labels, allow_sets=False) or getattr(labels, "ndim", 1) != 1:
        raise arguments.refuse("labels", "a column's name, a Series, a dict or a list", labels)
    keyed = isinstance(labels, pd.Series | Mapping)
    given = pd.Series(labels if keyed else list(labels))
    if not all(map(is_scalar, given)):
        raise InputError("each label must be text or a number")
    keys = given.index.astype(str)
    if not keyed or _are_row_numbers(given.index, sample_ids):
        if len(given) != len(sample_ids):
            raise InputError(f"there are {len(given):,} labels for {len(sample_ids):,} samples")
        return list(map(_label_text, given))
    if keys.has_duplicates:
        raise InputError(f"labels has a sample twice: {some(keys[keys.duplicated()])}")
    by_id = dict(zip(keys, given, strict=True))
    lacking = [sample_id for sample_id in sample_ids if sample_id not in by_id]
    if len(lacking) == len(sample_ids):
        raise InputError(
            f"labels matches no sample: it has {some(keys)}, and the samples are {some(sample_ids)}"
        )
    if lacking:
        log.warning(counted("samples that are not in labels, left unlabelled", lacking))
    return [_label_text(by_id.get(sample_id)) for sample_id in sample_ids]


def _are_row_numbers(index: "pd.Index[Any]", sample_ids: Sequence[str]) -> bool:
    """Whole numbers can be sample ids too, so it depends on how many of the samples they name."""
    import pandas as pd

    named = len(set(index.astype(str)).intersection(sample_ids))
    if isinstance(index, pd.RangeIndex):
        return named < len(sample_ids)
    return index.dtype.kind in "iu" and not named


def _label_text(label: Any) -> str | None:
    import pandas as pd

    if pd.isna(label):
        return None
    # One missing value turns a column of whole numbers into floats.
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
