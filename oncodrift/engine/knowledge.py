"""Refitting the frame and the knowledge base on the training memory."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from oncodrift.arrays import Floats, Ints, Mask, Values
from oncodrift.engine.forgetting import forget_changed_genes
from oncodrift.engine.memory import Memory, Row, codes_of, features_of
from oncodrift.engine.model import Voter
from oncodrift.engine.preprocessing import Preprocessor
from oncodrift.engine.segments import SETTLED, Segments
from oncodrift.engine.settings import Settings
from oncodrift.ensemble.centroid.predictor import covariate_value
from oncodrift.ensemble.median_ratio import without_gaps
from oncodrift.ensemble.models import make_estimator
from oncodrift.profiles.centroids import Centroids
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.frame import Frame
from oncodrift.profiles.quality import telling_patterns

KB_GENES = 2000
EVENNESS = 0.5
SELF_NORMALISING = ("centroid", "lvtrees", "svm")


def refit(
    memory: Memory, segments: Segments, last: Frame | None, settings: Settings, classes: int
) -> tuple[Preprocessor, Voter | None]:
    """Match the sources to the last frame, then fit a new frame and knowledge base in them."""
    rows = memory.rows
    codes, ranks = codes_of(rows), not settings.as_published
    segments.take_labels(rows, classes)
    used = [
        segment for segment in segments.all if segment.labelled or segment.number == segments.anchor
    ]
    known = np.any([segment.profiles.count > 0.5 for segment in used], axis=0)
    for segment in used:
        segments.match(segment, last, ranks=ranks)
    features = features_of(rows, segments.corrections(), np.full(len(known), np.nan, np.float32))
    measured = ~np.isnan(features)
    gaps = np.flatnonzero(~measured.all(axis=0))
    known[gaps] &= measured[:, gaps].any(axis=0)
    features[:, gaps] = without_gaps(features[:, gaps])
    earlier = sum(row.order <= memory.outdated for row in rows)
    if 0 < earlier < len(rows):
        forget_changed_genes(features, codes, earlier)
    centroids = Centroids.fit(features, codes)
    frame = Frame.fit(features, codes, centroids, known)
    for segment in segments.all:
        if segment not in used and not segment.closed:
            segments.match(segment, frame, ranks=ranks)
    usual, furthest = _distances(frame, features, measured)
    reader = Preprocessor(
        ranks=ranks,
        frame=frame,
        patterns=telling_patterns([row.scores for row in rows]),
        places=_usual_ranks(frame, segments) if known.all() else None,
        usual_distance=usual,
        furthest=furthest,
    )
    return reader, _knowledge_base(rows, features, centroids, settings)


def _usual_ranks(frame: Frame, segments: Segments) -> Ints:
    usual = segments.corrections()[segments.anchor or 0].undo(frame.centre)
    return np.argsort(np.argsort(usual, kind="stable"))


def _distances(frame: Frame, features: Values, measured: Mask) -> tuple[float, float]:
    """The usual distance, and the greatest sound multiple of it.

    They are judged on the learned profiles, and widened because a new one was not fitted.
    """
    rows = range(0, len(features), -(-len(features) // 100))
    logs = np.log([frame.distance(features[row], measured[row]) + 1e-6 for row in rows])
    count, classes = len(features), len(frame.codes)
    usual = max(np.exp(np.median(logs)) * (count + classes) / max(count - classes, 1), 0.5)
    spread = 1.4826 * np.median(np.abs(logs - np.median(logs)))
    return float(usual), float(np.exp(max(4 * spread, 0.7) + 3 / count**0.5))


def _emphasis(rows: Sequence[Row]) -> Floats:
    """A large source must not drown a small one, whose labels may follow other conventions."""
    sizes = Counter(row.segment for row in rows)
    return np.array([(sizes[row.segment] + SETTLED) ** -EVENNESS for row in rows])


def covariates_among(samples: Sequence[Row | Sample], names: Sequence[str]) -> list[str]:
    """Those that some sample has. A stream's first samples may all lack one."""
    return [
        name
        for name in names
        if any(covariate_value(sample.covariates, name) is not None for sample in samples)
    ]


def _knowledge_base(
    rows: Sequence[Row], features: Values, centroids: Centroids, settings: Settings
) -> Voter | None:
    if settings.kb in ("panel", "none"):
        return None
    columns = np.searchsorted(centroids.codes, codes_of(rows))
    if settings.kb == "ranball" or len(centroids.codes) == 1:
        from oncodrift.ensemble.ranball.fit import Design, fit_ranball

        design = Design(genes=KB_GENES, seed=settings.seed)
        fitted = fit_ranball(
            features, columns, centroids, design, calibrate=False, emphasis=_emphasis(rows)
        )
        return Voter(predictor=fitted, codes=centroids.codes)
    samples = [Sample(str(r.position), str(r.segment), covariates=r.covariates) for r in rows]
    estimator = make_estimator(
        settings.kb,
        settings.seed,
        covariates=covariates_among(rows, settings.covariates),
        adjust_batches=settings.adjust_batches,
    )
    estimator.fit(np.array([row.raw for row in rows]), columns, samples)
    return Voter(predictor=estimator.predictor_, codes=centroids.codes, raw=True)  # type: ignore[arg-type]
