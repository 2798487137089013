"""The map of the latest samples. It is drawn seldom, and new samples are placed on it."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.engine.model import Model
from oncodrift.phrases import some
from oncodrift.profiles.profile import Profile
from oncodrift.reports.page import Chart, Section, Text
from oncodrift.reports.sample_map import SampleMap, make_map, map_layout, scatter_by_group
from oncodrift.reports.style import GREY, INK, chart_text, class_marker, count_of, short_names
from oncodrift.server.dashboard.addresses import Colouring, ViewQuery
from oncodrift.server.dashboard.sample_page import stored_profile
from oncodrift.server.service import Service
from oncodrift.store.browsing import browse
from oncodrift.store.entries import StoredProfile, StoredSample
from oncodrift.store.queries import Queries

MOST_MAPPED = 500
LEAST_MAPPED = 20
LEAST_DRAWN_SHARE = 0.5
"""The map is drawn afresh once fewer of the samples shown than this had a part in it."""

RING = {"symbol": "circle-open", "size": 14, "color": INK}


class Marked(NamedTuple):
    """A sample to point out. A stored one has the ``seq`` of its journal entry."""

    name: str
    profile: Profile
    top: str | None
    seq: int = 0


@dataclass
class _Drawing:
    """A map that has been drawn, and the samples placed on it since.

    ``places`` and ``drawn`` go by journal entry. Only ``model`` reads profiles for it.
    """

    sample_map: SampleMap
    model: Model
    drawn: set[int]
    places: dict[int, Floats]

    def suits(self, model: Model, arrivals: Sequence[StoredProfile]) -> bool:
        drawn = sum(arrival.seq in self.drawn for arrival in arrivals)
        alike = (model.classes, len(model.sources)) == (self.model.classes, len(self.model.sources))
        return (
            alike and model.genes == self.model.genes and drawn >= LEAST_DRAWN_SHARE * len(arrivals)
        )

    def place(self, profiles: Sequence[Profile], tops: Sequence[str | None]) -> Floats:
        return self.sample_map.place(_features(self.model, profiles), _codes(self.model, tops))


def _features(model: Model, profiles: Sequence[Profile]) -> Values:
    return np.array([model.preprocess(profile).features for profile in profiles])


def _codes(model: Model, tops: Sequence[str | None]) -> Ints:
    return np.array([model.classes.index(top) if top in model.classes else -1 for top in tops])


class LiveMap:
    """The t-SNE map of a service's latest samples, kept between requests."""

    def __init__(self, service: Service) -> None:
        self._service, self._lock = service, threading.Lock()
        self._drawings: dict[bool, _Drawing] = {}
        self._erased_at = 0

    def section(self, classes: Sequence[str], query: ViewQuery) -> Section:
        with self._service.journal() as journal:
            stored, marked = journal.sample(query.id), []
            if stored and (arrival := stored.profile):
                profile, top = (
                    stored_profile(journal, arrival, self._service.model),
                    arrival.record.call.top,
                )
                marked = [Marked(query.id, profile, top, arrival.seq)]
        return Section("Map", [self.chart(classes, marked, query.colour, mixed=query.mixed)])

    def chart(
        self,
        classes: Sequence[str],
        marked: Sequence[Marked],
        colour: Colouring = "label",
        *,
        mixed: bool = False,
        ringed_as: str = "",
    ) -> Chart | Text:
        """The ``marked`` samples are stars, or with a name for them all, they are ringed."""
        with self._lock, self._service.journal() as journal:
            latest = [listed.stored for listed in browse(journal, "all", limit=MOST_MAPPED)]
            shown = [stored for stored in latest if stored.profile and stored.profile.record.usable]
            scope = _scope(latest, len(shown))
            if len(shown) < LEAST_MAPPED:
                return Text(f"The map needs {LEAST_MAPPED} samples. {scope}")
            arrivals = [stored.profile for stored in shown if stored.profile]
            drawing = self._update(journal, arrivals, mixed=mixed)
            points = np.array([drawing.places[arrival.seq] for arrival in arrivals])
            sources = [counts.source for counts in reversed(journal.counts("source"))]
        groups: dict[Colouring, Sequence[str | None]] = {
            "label": [stored.label for stored in shown],
            "call": [
                a.record.call.top if a.record.call.status == "called" else None for a in arrivals
            ],
            "source": [arrival.details.source for arrival in arrivals],
        }
        order = sources if colour == "source" else classes
        traces = _traces(
            points, [stored.sample_id for stored in shown], groups[colour], order, f"No {colour}"
        )
        fit = [
            sample for sample in marked if not self._service.model.preprocess(sample.profile).fault
        ]
        if fit:
            names, profiles, tops, seqs = zip(*fit, strict=True)
            places = map(drawing.places.get, seqs, drawing.place(profiles, tops))
            rings = {"name": ringed_as, "marker": RING} if ringed_as else {}
            traces.append(_stars(np.array([*places]), names) | rings)
        note = f"{scope} {drawing.sample_map.note}"
        if unfit := len(marked) - len(fit):
            note += (
                f" Not placed, for too few genes or too much noise: {count_of(unfit, 'sample')}."
            )
        mixing = ", with the predicted subtype mixed in" if drawing.sample_map.subtypes.size else ""
        title = f"Samples that are alike lie together, coloured by {colour}{mixing}"
        return Chart(title, traces, map_layout(), note, keyed=True)

    def _update(self, journal: Queries, arrivals: list[StoredProfile], *, mixed: bool) -> _Drawing:
        if (erased_at := journal.last_erasure()) != self._erased_at:
            self._drawings, self._erased_at = {}, erased_at
        drawing, model = self._drawings.get(mixed), self._service.model
        if drawing is None or not drawing.suits(model, arrivals):
            drawing = self._drawings[mixed] = _draw(journal, model, arrivals, mixed=mixed)
        elif new := [arrival for arrival in arrivals if arrival.seq not in drawing.places]:
            points = drawing.place(*_load(journal, new, drawing.model))
            drawing.places.update(zip((arrival.seq for arrival in new), points, strict=True))
        return drawing


def _load(
    journal: Queries, arrivals: list[StoredProfile], model: Model
) -> tuple[list[Profile], list[str | None]]:
    return [stored_profile(journal, a, model) for a in arrivals], [
        a.record.call.top for a in arrivals
    ]


def _draw(
    journal: Queries, model: Model, arrivals: list[StoredProfile], *, mixed: bool
) -> _Drawing:
    profiles, tops = _load(journal, arrivals, model)
    codes, seqs = _codes(model, tops), [arrival.seq for arrival in arrivals]
    made = make_map(_features(model, profiles), codes if mixed and codes.max() >= 0 else None)
    return _Drawing(made, model, set(seqs), dict(zip(seqs, made.points, strict=True)))


def _scope(latest: Sequence[StoredSample], shown: int) -> str:
    """Which samples are on the map, and whose are not."""
    arrivals = [stored.profile for stored in latest if stored.profile]
    left_out = Counter(a.details.source for a in arrivals if not a.record.usable)
    if not left_out:
        return f"It has the latest {count_of(shown, 'sample')}."
    sources = some(f"{count} from {source}" for source, count in left_out.most_common())
    return (
        f"It has {shown} of the latest {count_of(len(latest), 'sample')}. The profiles of the "
        f"other {left_out.total()} cannot be used, so they are left out: {sources}."
    )


def _traces(
    points: Floats,
    names: Sequence[str],
    groups: Sequence[str | None],
    order: Sequence[str],
    without: str,
) -> list[dict[str, Any]]:
    """A trace for each group of ``order``, and one called ``without`` for the other samples."""
    known = [group if group and group in order else "" for group in groups]
    traces = []
    keys = zip([*order, ""], short_names([*order, without]), strict=True)
    for place, (group, short) in enumerate(keys):
        for trace in scatter_by_group(points, known, [group], names):
            marker = class_marker(place) if group else {"color": GREY, "symbol": "x-thin-open"}
            traces.append(trace | {"name": short, "marker": marker | {"size": 7}})
    return traces


def _stars(points: Floats, names: Sequence[str]) -> dict[str, Any]:
    return {
        "name": short_names(names)[0] if len(names) == 1 else "From the file",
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
