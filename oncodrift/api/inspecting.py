"""What was understood of a cohort's files or tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from oncodrift.api.arguments import PathLike, public
from oncodrift.api.classifying import TrainedModel, as_model
from oncodrift.api.data import Data, settle_labels, understand
from oncodrift.api.labelling import with_labels
from oncodrift.api.results import frame_of
from oncodrift.profiles.reading import describe_result

if TYPE_CHECKING:
    import pandas as pd


@public
def inspect(
    data: Data, model: TrainedModel | PathLike | None = None, **options: Any
) -> "pd.DataFrame":
    """Say what was understood of the data: format, genes, units, samples and what was left out.

    Parameters
    ----------
    data
        As for `read_cohort`.
    model
        A model or a state's folder, to add how many of its genes the data has.
    **options
        As for `read_cohort`.

    Returns
    -------
    pandas.DataFrame
        A ``finding`` for each ``topic``, which is the index.

    Examples
    --------
    >>> import oncodrift
    >>> oncodrift.inspect(oncodrift.DEMO).loc["orientation", "finding"]
    'genes in columns'
    """
    return frame_of(["topic", "finding"], findings(data, model, options)).set_index("topic")


def findings(
    data: Data, model: TrainedModel | PathLike | None, options: Mapping[str, Any]
) -> list[tuple[str, str]]:
    """The rows of `inspect`, for a command that need not load pandas."""
    trained = None if model is None else as_model(model)
    genes, units = (trained.genes, trained.units) if trained else ((), None)
    options = settle_labels(options, data)
    result = understand(data, options, genes, units)
    (cohort,) = with_labels([result.cohort], options.get("labels"))
    return list(describe_result(replace(result, cohort=cohort), genes))
