"""Matching the labels that a caller gives, as a Series, a dict or a list, to their samples."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from oncodrift.api import arguments
from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.labels import unify_labels

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Labels: TypeAlias = "str | pd.Series[Any] | pd.DataFrame | Mapping[str, Any] | Iterable[Any] | None"


def with_labels(
    cohorts: Sequence[Cohort], labels: Labels, classes: Sequence[str] = ()
) -> list[Cohort]:
    """The cohorts under any labels that a caller gave, with each class spelled in one way."""
    if labels is not None:
        texts = iter(_label_texts([s.sample_id for c in cohorts for s in c.samples], labels))
        cohorts = [
            replace(c, samples=tuple(replace(sample, label=next(texts)) for sample in c.samples))
            for c in cohorts
        ]
    return unify_labels(cohorts, classes)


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
