"""RanBALL's map of samples: a t-SNE of their random projections.

A map is a struct of arrays, and placing a new sample on it needs numpy alone.
"""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.reports.page import Chart
from oncodrift.reports.style import PALETTE, axes, chart_text, short_names
from oncodrift.stats.blocks import blocks
from oncodrift.stats.gaps import gene_means, has_gaps, without_gaps

_DIMENSIONS = 1200
_COMPONENTS = 50
_MOST_EMBEDDED = 1000
_NEIGHBOURS = 7

PLAIN_NOTE = "Labels played no part in the layout. Distances between clusters mean little."
MIXED_NOTE = (
    "The predicted subtype is mixed into this layout. It pulls each subtype together, so these "
    "clusters are no evidence that the subtypes are real or the calls right."
)


class SampleMap(Struct, frozen=True, kw_only=True, eq=False):
    """A map of samples, on which more can be placed.

    ``points`` are the places of the samples that made the map, in their order. ``basis`` is the
    projection, its scaling and a PCA in one matrix. ``features`` and ``anchors`` are the inputs and
    places of the samples that t-SNE saw. ``subtypes`` has a row of extra features for each
    predicted class, and no column unless those are mixed in.
    """

    centre: Values
    basis: Values
    subtypes: Values
    features: Values
    anchors: Floats
    points: Floats

    @property
    def note(self) -> str:
        return MIXED_NOTE if self.subtypes.size else PLAIN_NOTE

    def place(self, values: Values, predicted: Ints | None = None) -> Floats:
        """Samples by two: each goes among its nearest neighbours, and the map stays as it is."""
        features = _features(_reduced(values, self.centre, self.basis), self.subtypes, predicted)
        return _among_neighbours(features, self.features, self.anchors)


def _reduced(values: Values, centre: Values, basis: Values) -> Values:
    """The profiles' coordinates in the basis. A gap counts as the centre."""
    reduced = np.empty((len(values), basis.shape[1]), np.float32)
    for block in blocks(len(values), len(centre), least=128):
        centred = values[block] - centre
        reduced[block] = (np.nan_to_num(centred) if has_gaps(centred) else centred) @ basis
    return reduced


def _features(reduced: Values, subtypes: Values, predicted: Ints | None) -> Values:
    """The reduced values, with a pull towards each predicted subtype.

    A sample with no call, or one of a class that the map lacks, is pulled nowhere.
    """
    pulls = np.zeros((len(reduced), subtypes.shape[1]), np.float32)
    if predicted is not None:
        known = (predicted >= 0) & (predicted < len(subtypes))
        pulls[known] = subtypes[predicted[known]]
    return np.hstack([reduced, pulls])


def _among_neighbours(features: Values, known: Values, anchors: Floats) -> Floats:
    lengths = np.einsum("sf,sf->s", known, known)
    nearest = np.empty((len(features), min(_NEIGHBOURS, len(known))), np.int64)
    for block in blocks(len(features), len(known)):
        nearest[block] = np.argsort(lengths - 2 * features[block] @ known.T)[:, :_NEIGHBOURS]
    near = anchors[nearest]
    # Favouring those near the median keeps a sample in one cluster, and not between two.
    middle = np.median(near, axis=1, keepdims=True)
    weights = 1 / np.arange(1, near.shape[1] + 1) / (np.linalg.norm(near - middle, axis=2) + 1)
    return np.asarray(np.einsum("sk,skd->sd", weights, near) / weights.sum(axis=1, keepdims=True))


def _basis(centred: Values, seed: int) -> Values:
    from sklearn.utils.extmath import randomized_svd

    from oncodrift.ensemble.ranball.projections import in_blocks, project, sparse_projection

    projection = None
    if centred.shape[1] > _DIMENSIONS:
        projection = sparse_projection(centred.shape[1], _DIMENSIONS, seed)
        centred = project(in_blocks(centred), projection)
    scale = centred.std(axis=0)
    scale[scale < 1e-6] = np.inf
    directions = randomized_svd(
        centred / scale, min(_COMPONENTS, *centred.shape), random_state=seed
    )
    basis = directions[2].T / scale[:, None]
    return np.asarray(basis if projection is None else projection.T @ basis, np.float32)


def _embed(features: Values, seed: int) -> Floats:
    from openTSNE import TSNE

    start = np.pad(features[:, :2], ((0, 0), (0, max(0, 2 - features.shape[1])))).astype(np.float64)
    if len(features) < 8 or not start.any():
        return start
    # The jitter parts identical samples, which Barnes-Hut cannot.
    start = start / start.std() * 1e-4 + np.random.default_rng(seed).normal(0, 1e-6, start.shape)
    tsne = TSNE(
        perplexity=min(30, (len(features) - 1) // 3),
        early_exaggeration_iter=125,
        n_iter=250,
        initialization=start,
        neighbors="exact",
        negative_gradient_method="bh",
        random_state=seed,
    )
    return np.array(tsne.fit(features))


def make_map(
    values: Values, predicted: Ints | None = None, weight: float = 1.0, seed: int = 0
) -> SampleMap:
    """The map of a cohort.

    ``values`` are normalised samples by genes, with NaN for a gene not measured. With
    ``predicted``, the codes of the calls, those are mixed in, and ``weight`` is the ratio of the
    projection's part to theirs. A large cohort is embedded in part, and the rest placed.
    """
    rows = np.sort(np.random.default_rng(seed).permutation(len(values))[:_MOST_EMBEDDED])
    embedded = without_gaps(values[rows], copy=False)
    centre = gene_means(embedded)
    embedded -= centre
    basis = _basis(embedded, seed)
    reduced = _reduced(values, centre, basis)
    subtypes = np.zeros((0, 0), np.float32)
    if predicted is not None:
        calls = np.eye(predicted.max() + 1)
        shares = calls[predicted[predicted >= 0]].mean(axis=0)
        spreads = np.sqrt(shares * (1 - shares))
        scores = (calls - shares) / np.where(spreads, spreads, np.inf)
        # Both parts have the same total variance at a weight of one, whatever their widths.
        size = np.sqrt(reduced.var(axis=0).sum() / max(np.count_nonzero(spreads), 1))
        subtypes = (scores * size / weight).astype(np.float32)
    features = _features(reduced, subtypes, predicted)
    anchors = _embed(features[rows], seed)
    points = _among_neighbours(features, features[rows], anchors)
    points[rows] = anchors
    return SampleMap(
        centre=centre,
        basis=basis,
        subtypes=subtypes,
        features=features[rows],
        anchors=anchors,
        points=points,
    )


def map_layout(**layout: Any) -> dict[str, Any]:
    bare = {"showticklabels": False, "zeroline": False, "showgrid": False}
    return axes("t-SNE 1", "t-SNE 2", xaxis=bare, yaxis=bare, height=480, **layout)


def scatter_by_group(
    points: Floats, groups: Sequence[str], order: Sequence[str], names: Sequence[str]
) -> list[dict[str, Any]]:
    """A trace for each group of ``order``, whose points show their ``names``."""
    members = np.array(groups, dtype=object)
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "name": short,
            "x": points[rows, 0].round(3),
            "y": points[rows, 1].round(3),
            "text": [chart_text(names[row]) for row in rows.tolist()],
            "hoverinfo": "text+name",
            "marker": {"color": colour, "size": 7 if len(points) < 500 else 5},
        }
        for group, colour, short in zip(order, cycle(PALETTE), short_names(order))
        if len(rows := np.flatnonzero(members == group))
    ]


def map_chart(
    sample_map: SampleMap, labels: Sequence[str], classes: Sequence[str], names: Sequence[str]
) -> Chart:
    traces = scatter_by_group(sample_map.points, labels, classes, names)
    return Chart("Map of the samples", traces, map_layout(showlegend=True), sample_map.note)
