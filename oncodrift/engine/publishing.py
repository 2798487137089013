"""What has been learned so far, as the next model to make the calls."""

import numpy as np
from msgspec.structs import replace

from oncodrift.engine.knowledge import SELF_NORMALISING
from oncodrift.engine.learning import Learning
from oncodrift.engine.model import Model
from oncodrift.ensemble.priors import Usage, by_class
from oncodrift.survival.model import RiskModel


def publish(version: int, learning: Learning, usage: dict[str, Usage], risk: RiskModel) -> Model:
    """It shares nothing that later learning changes."""
    settings, segments, calibrator = learning.settings, learning.segments, learning.calibrator
    classes, calibrated = len(learning.classes), not settings.as_published
    sources = segments.sources(labelled_only=settings.kb in SELF_NORMALISING)
    labels = sum((by_class(own.labels, classes) for own in usage.values()), np.zeros(classes))
    return Model(
        version=version,
        genes=learning.genes,
        classes=tuple(learning.classes),
        units=next((s.units for s in segments.all if s.number == segments.anchor), None),
        reader=replace(learning.reader, sources=sources),
        voters=learning.pool.voters(learning.knowledge, classes, settings),
        usage=dict(usage),
        labels=np.maximum(labels, 1).astype(np.int64) if calibrated else None,
        powers=calibrator.powers(classes) if calibrated and classes else None,
        level=settings.level,
        threshold=calibrator.threshold(settings.level),
        least_fit=calibrator.least_fit(),
        risk=risk,
    )
