"""Each sample's nearness to the classes of one or more models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncodrift.api.arguments import PathLike, public
from oncodrift.api.classifying import TrainedModel, as_model
from oncodrift.api.data import Data, read_all, several
from oncodrift.api.results import Result, frame_of
from oncodrift.errors import InputError
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.reports.centroid import (
    MATCH_COLUMNS,
    Placement,
    match_rows,
    place,
    placement_sections,
)
from oncodrift.reports.page import Section
from oncodrift.reports.spreadsheet import save_csv
from oncodrift.reports.style import count_of
from oncodrift.stream.messages import arrival_at

if TYPE_CHECKING:
    import pandas as pd


@public
def explain(
    data: "Data | Sequence[Data]",
    models: TrainedModel
    | PathLike
    | Sequence[TrainedModel | PathLike]
    | Mapping[str, TrainedModel | PathLike],
    **options: Any,
) -> "Explanation":
    """Give each sample's distance and proximity to each class, in one model or side by side.

    The report also has the genes behind each call. `TrainedModel.report` gives those as a table.

    Parameters
    ----------
    data
        As for `read_cohort`, or a list of such.
    models
        A model or what `load` takes, a list of those, or a dict of them by name.
    **options
        As for `read_cohort`.

    Returns
    -------
    Explanation
        With ``matches``.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.simulate(samples=62, genes=200, classes=3)
    >>> model = oncodrift.train(cohort[:60], kb="centroid")
    >>> oncodrift.explain(cohort[60:], {"subtype": model}).matches.shape
    (6, 8)
    """
    by_model = [_place(several(data), options, name, m) for name, m in _named(models).items()]
    return Explanation(list(zip(*by_model, strict=True)))


def _named(models: Any) -> dict[str, TrainedModel]:
    """A model goes by its folder's or file's name; if those clash, by its path or its number."""
    if isinstance(models, Mapping):
        if not models:
            raise InputError("models is empty")
        return {str(name): as_model(model) for name, model in models.items()}
    loaded = list(map(as_model, several(models, "models")))
    numbers = [f"model {number}" for number in range(1, len(loaded) + 1)]
    places = [Path(model.file.name) if model.file else model.state for model in loaded]
    pairs = list(zip(places, numbers, strict=True))
    folders = [place.resolve().name if place else number for place, number in pairs]
    paths = [str(place or number) for place, number in pairs]
    names = next(names for names in (folders, paths, numbers) if len(set(names)) == len(names))
    return dict(zip(names, loaded, strict=True))


def _place(
    data: Sequence[Data], options: Mapping[str, Any], name: str, trained: TrainedModel
) -> list[Placement]:
    model = trained.engine_model
    if not model.voters or not model.preprocessor.model or len(model.classes) < 2:
        raise InputError(f"{trained.state or name} has not learned two classes to tell apart")
    index = GeneIndex(model.genes)
    cohorts = [
        replace(cohort, genes=model.genes, values=index.align(cohort.genes, cohort.values))
        for cohort in read_all(data, options, model.genes, model.units)
    ]
    arrivals = (arrival_at(c, row) for c in cohorts for row in range(len(c.samples)))
    return [place(name, model, arrival) for arrival in arrivals]


class Explanation(Result):
    """Where samples lie among the classes of some models, from `explain`."""

    _title = "oncodrift nearness report"
    _paged = True

    def __init__(self, by_sample: Sequence[Sequence[Placement]]) -> None:
        self._by_sample = by_sample

    @cached_property
    def matches(self) -> "pd.DataFrame":
        """A row for each sample, model and class, the nearest class first."""
        return frame_of(MATCH_COLUMNS, self._rows(), ["exclusivity"])

    def __repr__(self) -> str:
        models = ", ".join(placed.model for placed in self._by_sample[0])
        return f"<Explanation: {count_of(len(self._by_sample), 'sample')} in {models}>"

    def _rows(self) -> Iterator[Sequence[object]]:
        for sample in self._by_sample:
            for placed in sample:
                yield from match_rows(placed)

    def _make_sections(self) -> Sequence[Section]:
        return placement_sections(self._by_sample)

    def _write_tables(self, folder: Path) -> None:
        save_csv(folder / "matches.csv", MATCH_COLUMNS, self._rows())
