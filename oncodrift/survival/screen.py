"""One Cox model for each gene, all fitted at once."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Floats
from oncodrift.stats.blocks import blocks
from oncodrift.stats.scale import Matrix, reciprocal, standardise
from oncodrift.stats.significance import two_sided_p
from oncodrift.survival.risksets import FollowUp, RiskSets, hazard_weights

BLOCK_CELLS = 60_000  # a block of genes and its temporaries stay in the processor's cache
MAX_STEPS = 25
TOLERANCE = 1e-7


class GeneFits(NamedTuple):
    """Each gene's own Cox fit, per unit. NaN marks one that is constant or whose fit diverges.

    ``trend_z`` is Grambsch and Therneau's score test of a hazard ratio that changes with the rank
    of time.
    """

    coefficient: Floats
    error: Floats
    spread: Floats
    trend_z: Floats

    @property
    def p(self) -> Floats:
        return two_sided_p(self.coefficient / self.error)


def screen_genes(values: Matrix, follow_up: FollowUp) -> GeneFits:
    """Fit each column of ``values``, patients by genes, on the patients for whom it is not NaN."""
    gaps = np.isnan(values)
    if not gaps.any():
        return GeneFits(*_screen_complete(values, follow_up))
    alike = defaultdict(list)
    for gene, pattern in enumerate(np.packbits(gaps.T, axis=1)):
        alike[pattern.tobytes()].append(gene)
    found = np.empty((4, values.shape[1]))
    for genes in alike.values():
        rows = ~gaps[:, genes[0]]
        found[:, genes] = _screen_complete(values[:, genes][rows], follow_up.take(rows))
    return GeneFits(*found)


def _screen_complete(values: Matrix, follow_up: FollowUp) -> Floats:
    found = np.full((4, values.shape[1]), np.nan)
    if not follow_up.event.any():
        return found
    sets = RiskSets(follow_up)
    times, event_times = np.sort(sets.time), sets.time[sets.events]
    ranks = (times.searchsorted(event_times) + times.searchsorted(event_times, "right")) / 2
    for block in blocks(values.shape[1], len(values), BLOCK_CELLS, least=16):
        scores, _, spread = standardise(values[sets.order, block])
        coefficient, error, trend_z = _solve(scores, sets, ranks - ranks.mean())
        scale = reciprocal(spread)
        found[:, block] = coefficient * scale, error * scale, spread, trend_z
    return found


def _event_moments(scores: Floats, coefficient: Floats, sets: RiskSets) -> tuple[Floats, Floats]:
    """Events by genes: the Schoenfeld residuals, and the variances among those at risk."""
    weights = hazard_weights(scores * coefficient)
    total = sets.sums(weights)
    weights *= scores
    mean = sets.sums(weights) / total
    weights *= scores
    return scores[sets.events] - mean, sets.sums(weights) / total - mean * mean


def _solve(scores: Floats, sets: RiskSets, clock: Floats) -> Floats:
    """Newton's method, inside a bracket of the root so that it cannot cycle."""
    found = np.full((3, scores.shape[1]), np.nan)
    active, beta = np.arange(scores.shape[1]), np.zeros(scores.shape[1])
    low, high = beta - np.inf, beta + np.inf
    for _ in range(MAX_STEPS):
        residuals, variances = _event_moments(scores, beta, sets)
        slope, information = residuals.sum(axis=0), variances.sum(axis=0)
        usable = information > 1e-8
        step = slope * reciprocal(information)
        done = usable & (np.abs(step) < TOLERANCE)
        found[:, active[done]] = (
            (beta + step)[done],
            information[done] ** -0.5,
            _trend_z(residuals[:, done], variances[:, done], clock),
        )
        low, high = np.where(slope > 0, beta, low), np.where(slope > 0, high, beta)
        beta = beta + np.clip(step, -2, 2)
        beta = np.where((low < beta) & (beta < high), beta, (low + high) / 2)
        going = usable & ~done
        if not going.any():
            break
        active, beta, low, high = active[going], beta[going], low[going], high[going]
        scores = scores if going.all() else scores.compress(going, axis=1)
    return found


def _trend_z(residuals: Floats, variances: Floats, clock: Floats) -> Floats:
    information = clock**2 @ variances - (clock @ variances) ** 2 / variances.sum(axis=0)
    z: Floats = clock @ residuals / np.sqrt(np.where(information > 1e-8, information, np.nan))
    return z
