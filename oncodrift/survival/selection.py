"""Which genes enter a risk model: the panel, and those that a screen of all genes discovers."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Floats, Ints
from oncodrift.stats.blocks import blocks
from oncodrift.stats.gaps import has_gaps
from oncodrift.stats.scale import Matrix, reciprocal
from oncodrift.stats.significance import false_discovery_rates, two_sided_p
from oncodrift.survival.deviations import Deviations
from oncodrift.survival.model import RiskSettings
from oncodrift.survival.risksets import FollowUp, RiskSets

MAX_GENES, MAX_SCREENED = 300, 100
SHORT_ASSAY = 100
SCREEN_FDR = 0.2  # lenient: the ridge shrinks a false find, but cannot use a missed one
Z_AT_SCREEN_FDR = NormalDist().inv_cdf(1 - SCREEN_FDR / 2)  # no gene below it can pass
BLOCK_CELLS = 300_000


class Choice(NamedTuple):
    """Columns to fit, and the share of them that owe their place to these outcomes."""

    columns: Ints
    picked: float = 0.0


def screens_all_genes(settings: RiskSettings) -> bool:
    return settings.screen and settings.rule == "ridge"


def choose_genes(
    values: Matrix | Deviations, panel: Ints, follow_ups: Sequence[FollowUp], settings: RiskSettings
) -> list[Choice]:
    """The columns to fit, for each version of the outcomes. Many versions cost little more.

    Only genes that pass the false-discovery rate are chosen by outcome. Filling up with the next
    best would pass their luck off as evidence for a weak penalty.
    """
    if settings.rule == "paper" or not (settings.screen or len(panel) > MAX_GENES):
        return [Choice(panel)] * len(follow_ups)
    if settings.screen and len(panel) and values.shape[1] <= SHORT_ASSAY:
        # A short assay was designed for the disease, and the ridge can afford all of it.
        return [Choice(np.arange(values.shape[1]))] * len(follow_ups)
    searched = np.arange(values.shape[1]) if settings.screen else panel
    chosen = []
    for z in score_tests(values if settings.screen else values.take(panel, axis=1), follow_ups):
        best = np.flatnonzero(np.abs(z) > Z_AT_SCREEN_FDR)
        best = best[np.argsort(-np.abs(z[best]), kind="stable")]
        passed = best[false_discovery_rates(two_sided_p(z[best]), len(z)) <= SCREEN_FDR]
        found = searched[passed[:MAX_SCREENED]]
        columns = np.concatenate([found, panel[~np.isin(panel, found)]])[:MAX_GENES]
        picked = np.count_nonzero(~np.isin(found, panel[:MAX_GENES]))
        chosen.append(Choice(columns, float(picked / max(len(columns), 1))))
    return chosen


def score_tests(values: Matrix | Deviations, follow_ups: Sequence[FollowUp]) -> Floats:
    """Versions by genes: the z of Cox's score test, from a few matrix products.

    The variance is the larger of the model's and the residuals' own. Either alone lets a gene
    through on the strength of one odd patient.
    """
    expected = np.array([RiskSets(follow_up).expected_events() for follow_up in follow_ups])
    residuals = np.array([follow_up.event for follow_up in follow_ups]) - expected
    weights = np.vstack([expected, residuals**2, residuals]).astype(np.float32)
    first: Floats = np.zeros((len(weights), values.shape[1]))
    second: Floats = np.zeros((2 * len(follow_ups), values.shape[1]))
    # Any one patient is near enough to the mean to keep float32 sums of squares accurate.
    origin = np.nan_to_num(values[0].astype(np.float32))
    for patients in blocks(len(values), len(origin), BLOCK_CELLS, least=2 * len(weights)):
        block = values[patients].astype(np.float32)
        if has_gaps(block):
            block[np.isnan(block)] = 0
        block -= origin
        first += weights[:, patients] @ block
        second += weights[: len(second), patients] @ np.square(block, out=block)
    totals = weights.sum(axis=1, dtype=np.float64).reshape(3, -1, 1)
    first, second = (sums.reshape(-1, len(follow_ups), values.shape[1]) for sums in (first, second))
    mean = first[0] * reciprocal(totals[0])
    variance = (second - 2 * mean * first[:2] + mean**2 * totals[:2]).max(axis=0)
    z: Floats = first[2] * np.sqrt(reciprocal(variance))
    return z
