"""How near one sample lies to each class, in one model or several. It follows Allspice's report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from oncodrift.engine.model import Model
from oncodrift.engine.records import Call
from oncodrift.ensemble.centroid.predictor import THRESHOLD, CentroidPredictor, Match
from oncodrift.profiles.profile import Profile
from oncodrift.reports.page import Bar, Bars, Cell, Columns, Section, Table
from oncodrift.reports.sample import (
    CALL_COLUMNS,
    SampleCall,
    call_cells,
    sample_section,
    with_drivers,
    with_index,
)
from oncodrift.reports.style import class_colours, percent
from oncodrift.stream.messages import Arrival

MATCH_COLUMNS = (
    "sample_id",
    "model",
    "top",
    "status",
    "class",
    "distance",
    "proximity",
    "exclusivity",
)
_MOST_BARS = 6
_NOTES = {
    True: (
        "In a centroid model, proximity is the chance of a class at this distance from its "
        "centroid, were it as common as all others together. Exclusivity says how far the nearest "
        f"centroid leads the next. A call needs {percent(THRESHOLD)} of each."
    ),
    False: (
        "Outside a centroid model, proximity is the class's probability, and exclusivity is the "
        "first class's lead over the second."
    ),
}


@dataclass(frozen=True, slots=True)
class Placement:
    """One sample in one model. ``centroids`` names the columns of ``match``.

    It is ``by_centroids`` if the model is Allspice's, whose measures then decide the call.
    """

    model: str
    classes: Sequence[str]
    sample: SampleCall
    centroids: list[str]
    match: Match
    by_centroids: bool


def centroids_of(model: Model) -> CentroidPredictor | None:
    predictor = model.knowledge_base.predictor if model.knowledge_base else None
    return predictor if isinstance(predictor, CentroidPredictor) else None


def _match_to_means(model: Model, profile: Profile, call: Call, codes: Sequence[int]) -> Match:
    """For a model without centroids of its own: distances from its classes' means."""
    features, misfits = model.preprocess(profile).restored, model.preprocessor.misfits
    distances = np.array([[misfits.distance(features, code) for code in codes]])
    chances = np.array([[call.probabilities.get(model.classes[code], 0.0) for code in codes]])
    second, first = np.sort([0, *chances[0]])[-2:]
    return Match(distances, chances, np.array([first - second]))


def place(name: str, model: Model, arrival: Arrival) -> Placement:
    """A sample's call and its distances in one model.

    The arrival's values are in the order of the model's genes.
    """
    profile = arrival.details.profile(arrival.values)
    codes = np.flatnonzero(model.sizes).tolist()
    call, drivers = model.classify(profile), model.drivers(profile)
    if predictor := centroids_of(model):
        match = predictor.given([profile.covariates]).match(profile.values[None])
    else:
        match = _match_to_means(model, profile, call, codes)
    sample = SampleCall(
        sample_id=arrival.sample_id, details=arrival.details, call=call, label=arrival.label
    )
    return Placement(
        name,
        model.classes,
        with_drivers(sample, model, profile, drivers),
        [model.classes[code] for code in codes],
        match,
        predictor is not None,
    )


def match_rows(placed: Placement) -> Iterator[Sequence[object]]:
    """A row for each centroid, nearest first. Exclusivity belongs to the nearest."""
    sample, match = placed.sample, placed.match
    for rank, column in enumerate((-match.proximities[0]).argsort(kind="stable")):
        yield (
            sample.sample_id,
            placed.model,
            sample.call.top,
            sample.call.status,
            placed.centroids[column],
            float(match.distances[0, column]),
            float(match.proximities[0, column]),
            None if rank else float(match.exclusivity[0]),
        )


def _proximities(placed: Placement) -> Bars:
    colours = class_colours(placed.classes)
    nearest = sorted(
        zip(placed.match.proximities[0].tolist(), placed.centroids, strict=True), reverse=True
    )
    bars = [Bar(name, near, percent(near), colours[name]) for near, name in nearest[:_MOST_BARS]]
    return Bars(f"Proximity: {placed.model}", ("Class", "Proximity"), bars)


def placement_section(placements: Sequence[Placement]) -> Section:
    """One sample's page. The first model gives its headline."""
    rows: list[list[Cell]] = [
        [
            placed.model,
            *call_cells(placed.sample.call, placed.classes),
            percent(placed.match.proximities.max()),
            percent(placed.match.exclusivity[0]),
            placed.sample.call.reason,
        ]
        for placed in placements
    ]
    note = " ".join(dict.fromkeys(_NOTES[placed.by_centroids] for placed in placements))
    table = Table(
        "Each model", ["Model", *CALL_COLUMNS, "Proximity", "Exclusivity", "Reason"], rows, note
    )
    first, bars = placements[0], Columns(list(map(_proximities, placements)))
    return sample_section(first.sample, first.classes, table, bars)


def placement_sections(by_sample: Sequence[Sequence[Placement]]) -> list[Section]:
    """A list of the samples, if there are several, and then a page for each."""
    samples = [placements[0].sample for placements in by_sample]
    classes = by_sample[0][0].classes if by_sample else ()
    return with_index([*map(placement_section, by_sample)], samples, classes)
