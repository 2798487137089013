"""The labelled profiles behind an engine's model, for cross-validating it or leaving some out."""

import copy
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from oncodrift.engine.fddes import Engine
from oncodrift.profiles.profile import Profile


@dataclass(frozen=True, slots=True)
class TrainingSample:
    """A labelled sample of the training memory. A synthetic one has the ``position`` zero.

    Its ``profile`` ranks as the one that was sent. It is ``current`` unless a drift came after it.
    """

    position: int
    label: str
    profile: Profile
    doubtful: bool
    current: bool


def training_samples(engine: Engine) -> list[TrainingSample]:
    """In the order of their labels. A source's earlier protocol counts as another source."""
    learning = engine.learning
    sources = {
        segment.number: f"{segment.source} {segment.number}" if segment.closed else segment.source
        for segment in learning.segments.all
    }
    units = {segment.number: segment.units for segment in learning.segments.all}
    return [
        TrainingSample(
            position=row.position,
            label=learning.classes[row.code],
            profile=Profile(
                row.scores if row.raw is None else row.raw,
                sources[row.segment],
                covariates=row.covariates,
                units=units[row.segment],
            ),
            doubtful=row.doubt is not None,
            current=row.order > learning.memory.before_drift,
        )
        for row in learning.memory.rows
    ]


def refitted_without(engine: Engine, labels: Collection[str]) -> Engine:
    """A copy that is fitted anew without the samples of some labels. Inherited classes stay."""
    learning = copy.deepcopy(engine.learning)
    for row in list(learning.memory.rows):
        if row.position and learning.classes[row.code] in labels:
            learning.correct(row.position, None)
    learning.relearn([learning.classes[row.code] for row in learning.memory.rows])
    latest = learning.model(engine.latest.version, engine.latest.risk)
    return replace(engine, learning=learning, latest=latest)
