"""A fitted nearest-centroid model, with Allspice's proximity and exclusivity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from msgspec import structs

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.centroid.median_ratio import MedianRatio
from oncodrift.ensemble.predictor import Predictor, softmax
from oncodrift.stats.covariates import Covariates, Term, encode, known_covariates
from oncodrift.stats.significance import normal_cdf, normal_score

THRESHOLD = 0.5


def robust_scores(logs: Values, centres: Values, spreads: Values) -> Values:
    """Standard scores with Allspice's guard: near the centre unchanged, and outliers drawn in."""
    z: Any = (logs - centres) / spreads
    return np.multiply(1.047, normal_score(z, 20), dtype=np.float32)


def covariate_columns(terms: Sequence[Term], rows: Sequence[Covariates]) -> Floats:
    """Samples by terms, from covariates as a sample sheet gives them."""
    return encode(terms, [known_covariates(row) for row in rows])


def distances(scores: Values, centroids: Floats) -> Floats:
    """Root mean square over the genes measured, samples by classes. With none it is very large."""
    measured = ~np.isnan(scores)
    known = np.nan_to_num(scores).astype(np.float64)
    squares = (known**2).sum(axis=1)[:, None] - 2 * known @ centroids.T + measured @ centroids.T**2
    counts = measured.sum(axis=1)[:, None]
    return np.where(counts, np.sqrt(np.maximum(squares, 0) / np.maximum(counts, 1)), 100.0)


@dataclass(frozen=True, slots=True)
class Match:
    """How near samples are to the centroids. The first two fields are samples by classes."""

    distances: Floats
    proximities: Floats
    exclusivity: Floats


class CentroidPredictor(Predictor, frozen=True, kw_only=True, eq=False):
    """A fitted nearest-centroid classifier.

    ``panel`` indexes ``scale.genes``. A class's probit score is its intercept, plus ``slope`` times
    the distance to its centroid, plus the covariates' terms.
    """

    scale: MedianRatio
    panel: Ints
    centres: Values
    spreads: Values
    centroids: Floats
    intercepts: Floats
    slope: float
    covariates: list[Term]
    covariate_weights: Floats
    sharpness: float

    @property
    def genes(self) -> Ints:
        """The panel, as columns of the raw values."""
        return self.scale.genes[self.panel]

    def given(self, covariates: Sequence[Covariates]) -> Self:
        terms = covariate_columns(self.covariates, covariates) @ self.covariate_weights
        return structs.replace(self, intercepts=self.intercepts + terms)

    def scores(self, values: Values) -> Values:
        """The panel's robust standard scores, with NaN for a gene not measured."""
        return robust_scores(self.scale.logs(values)[:, self.panel], self.centres, self.spreads)

    def _probits(self, away: Floats) -> Floats:
        return self.intercepts + self.slope * away

    def match(self, values: Values) -> Match:
        away = distances(self.scores(values), self.centroids)
        probits = self._probits(away)
        second, first = np.sort(probits, axis=1)[:, -2:].T
        # The chi-square CDF with one degree of freedom, at the squared gap.
        exclusivity = 2 * normal_cdf(first - second) - 1
        return Match(away, normal_cdf(probits), exclusivity)

    def probabilities(self, values: Values) -> Floats:
        away = distances(self.scores(values), self.centroids)
        return softmax(self.sharpness * self._probits(away))

    def doubts(self, values: Values) -> list[tuple[str, str] | None]:
        match = self.match(values)
        return list(map(_doubt, match.proximities.max(axis=1), match.exclusivity))

    def contributions(self, values: Values, code: int) -> Floats:
        """Each gene's part in the log odds of a class against its closest rival."""
        scores = self.scores(values[None])
        away = distances(scores, self.centroids)[0]
        rival = int(np.where(np.arange(len(away)) == code, np.inf, away).argmin())
        gaps = np.nan_to_num((scores - self.centroids[[rival, code]]) ** 2)
        # A difference of two distances is that of their squares, over their sum.
        across = max(np.isfinite(scores).sum() * (away[rival] + away[code]), 1e-9)
        parts = np.zeros(len(values))
        parts[self.genes] = self.sharpness * self.slope * (gaps[1] - gaps[0]) / across
        return parts


def _doubt(proximity: float, exclusivity: float) -> tuple[str, str] | None:
    if proximity < THRESHOLD:
        return "unclassified", f"no centroid is near (proximity {proximity:.0%})"
    if exclusivity < THRESHOLD:
        return "ambiguous", f"two centroids are about as near (exclusivity {exclusivity:.0%})"
    return None
