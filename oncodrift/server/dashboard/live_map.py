"""The map of the latest samples. It is drawn seldom, and new samples are placed on it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.engine.model import Model
from oncodrift.profiles.profile import Profile
from oncodrift.reports.page import Chart, Section, Text
from oncodrift.reports.sample_map import SampleMap, make_map, map_layout, scatter_by_group
from oncodrift.reports.style import INK, PALE, chart_text, class_marker, count_of, short_text
from oncodrift.server.dashboard.sample_page import stored_profile
from oncodrift.server.service import Service
from oncodrift.store.entries import Arrived, Held
from oncodrift.store.queries import Queries

MOST_MAPPED = 500
LEAST_MAPPED = 20
LEAST_DRAWN_SHARE = 0.5
"""The map is drawn afresh once fewer of the samples shown than this had a part in it."""


class Marked(NamedTuple):
    """A sample to point out. A stored one has the ``seq`` of its journal entry."""

    name: str
    profile: Profile
    top: str | None
    seq: int = 0


@dataclass
class _Drawing:
    """``places`` and ``drawn`` go by journal entry. Only ``model`` reads profiles for it."""

    sample_map: SampleMap
    model: Model
    drawn: set[int]
    places: dict[int, Floats]

    def suits(self, model: Model, arrivals: Sequence[Arrived]) -> bool:
        drawn = sum(arrived.seq in self.drawn for arrived in arrivals)
        alike = (model.classes, len(model.sources)) == (self.model.classes, len(self.model.sources))
        return alike and drawn >= LEAST_DRAWN_SHARE * len(arrivals)

    def place(self, profiles: Sequence[Profile], tops: Sequence[str | None]) -> Floats:
        return self.sample_map.place(_features(self.model, profiles), _codes(self.model, tops))


def _features(model: Model, profiles: Sequence[Profile]) -> Values:
    return np.array([model.preprocess(profile).features for profile in profiles])


def _codes(model: Model, tops: Sequence[str | None]) -> Ints:
    return np.array([model.classes.index(top) if top in model.classes else -1 for top in tops])


class LiveMap:
    def __init__(self, service: Service) -> None:
        self._service, self._lock = service, threading.Lock()
        self._drawings: dict[bool, _Drawing] = {}

    def section(self, classes: Sequence[str], sample_id: str, *, mixed: bool) -> Section:
        with self._service.journal() as journal:
            held, marked = journal.sample(sample_id), []
            if held and (arrived := held.profile):
                profile, top = stored_profile(journal, arrived), arrived.record.call.top
                marked = [Marked(sample_id, profile, top, arrived.seq)]
        return Section("Map", [self.chart(classes, marked, mixed=mixed)])

    def chart(
        self, classes: Sequence[str], marked: Sequence[Marked], *, mixed: bool = False
    ) -> Chart | Text:
        with self._lock, self._service.journal() as journal:
            latest = journal.samples(limit=MOST_MAPPED)
            shown = [held for held in latest if held.profile and held.profile.record.usable]
            if len(shown) < LEAST_MAPPED:
                return Text(f"The map needs {LEAST_MAPPED} samples, and has {len(shown)}.")
            arrivals = [held.profile for held in shown if held.profile]
            drawing = self._update(journal, arrivals, mixed=mixed)
            points = np.array([drawing.places[arrived.seq] for arrived in arrivals])
        traces = _traces(points, shown, classes)
        fit = [
            sample for sample in marked if not self._service.model.preprocess(sample.profile).fault
        ]
        if fit:
            names, profiles, tops, seqs = zip(*fit, strict=True)
            places = map(drawing.places.get, seqs, drawing.place(profiles, tops))
            traces.append(_stars(np.array([*places]), names))
        note = f"The latest {len(shown)} samples, by label. {drawing.sample_map.note}"
        if unfit := len(marked) - len(fit):
            note += (
                f" Not placed, for too few genes or too much noise: {count_of(unfit, 'sample')}."
            )
        mixing = ", with the predicted subtype mixed in" if drawing.sample_map.subtypes.size else ""
        title = f"Samples that are alike lie together{mixing}"
        return Chart(title, traces, map_layout(), note, keyed=True)

    def _update(self, journal: Queries, arrivals: list[Arrived], *, mixed: bool) -> _Drawing:
        drawing, model = self._drawings.get(mixed), self._service.model
        if drawing is None or not drawing.suits(model, arrivals):
            drawing = self._drawings[mixed] = _draw(journal, model, arrivals, mixed=mixed)
        elif new := [arrived for arrived in arrivals if arrived.seq not in drawing.places]:
            points = drawing.place(*_load(journal, new))
            drawing.places.update(zip((arrived.seq for arrived in new), points, strict=True))
        return drawing


def _load(journal: Queries, arrivals: list[Arrived]) -> tuple[list[Profile], list[str | None]]:
    return [stored_profile(journal, a) for a in arrivals], [a.record.call.top for a in arrivals]


def _draw(journal: Queries, model: Model, arrivals: list[Arrived], *, mixed: bool) -> _Drawing:
    profiles, tops = _load(journal, arrivals)
    codes, seqs = _codes(model, tops), [arrived.seq for arrived in arrivals]
    made = make_map(_features(model, profiles), codes if mixed and codes.max() >= 0 else None)
    return _Drawing(made, model, set(seqs), dict(zip(seqs, made.points, strict=True)))


def _traces(points: Floats, shown: list[Held], classes: Sequence[str]) -> list[dict[str, Any]]:
    names = [held.sample_id for held in shown]
    labels = [held.label if held.label and held.label in classes else "" for held in shown]
    traces = []
    for place, name in enumerate([*classes, ""]):
        for trace in scatter_by_group(points, labels, [name], names):
            trace["marker"] |= (
                class_marker(place) if name else {"color": PALE, "symbol": "x-thin-open"}
            )
            trace["marker"]["size"] = 7
            traces.append(trace | {"name": short_text(name or "No label")})
    return traces


def _stars(points: Floats, names: Sequence[str]) -> dict[str, Any]:
    return {
        "name": short_text(names[0]) if len(names) == 1 else "From the file",
        "x": points[:, 0].round(3),
        "y": points[:, 1].round(3),
        "text": list(map(chart_text, names)),
        "hoverinfo": "text",
        "mode": "markers",
        "marker": {
            "symbol": "star",
            "size": 18,
            "color": INK,
            "line": {"color": "#fff", "width": 1},
        },
    }
