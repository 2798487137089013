"""A control against its material's earlier runs, on a Levey-Jennings chart.

The figure that is charted is the log of the profile's distance from the mean of the baseline runs.
A swap and a shift of any genes both raise it, so the chart has only an upper limit.
"""

from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Floats, Values
from oncodrift.checks.sketches import MOST_TOP
from oncodrift.profiles.ranks import score_rows

BASELINE_RUNS = 20
"""A material's first runs that did not fail. They then stay, so that a slow drift adds up."""
FALSE_FAILURES = 0.002
PRIOR_SD, PRIOR_RUNS = 0.2, 4
"""The spread of the log distance that is assumed, and how many runs that assumption is worth."""
LEAST_DISTANCE = 0.01
"""In normal scores. Copies of one file must not make a baseline that nothing can meet."""
LEAST_GENES = 30
LEAST_COVERAGE = 0.7
"""A run or a patient with a smaller share of the genes is left out: its ranks would differ."""
PATIENTS, LEAST_PATIENTS, LIKE_A_PATIENT = 10, 3, 0.6
"""A control is swapped if it lies this share of the latest patients' distance from the baseline."""
YOUNG = 5
"""With fewer runs the chart's limit is wide, and the patients' distance is a limit too."""


class Placement(NamedTuple):
    """Where a control lies. A chart needs two earlier runs, and ``patients`` three patients.

    ``usual`` is the earlier runs' distance from each other, and ``patients`` that of patients from
    them. ``z`` is in standard deviations, and ``limit`` is the highest that passes.
    """

    runs: int
    distance: float
    usual: float | None
    z: float | None
    limit: float | None
    patients: float | None

    @property
    def like_a_patient(self) -> bool:
        return self.patients is not None and self.distance > LIKE_A_PATIENT * self.patients

    @property
    def failed(self) -> bool:
        if self.z is not None and self.limit is not None and self.z > self.limit:
            return True
        return self.runs < YOUNG and self.like_a_patient


def place(control: Values, baseline: Values, patients: Values) -> Placement | None:
    """Compare a control with rows of earlier runs and of patients, all on the same genes.

    The genes are those that the control and most of the runs have. With too few, it gives None.
    """
    coverage = np.count_nonzero(~np.isnan(baseline) & ~np.isnan(control), axis=1)
    baseline = baseline[coverage >= LEAST_COVERAGE * np.median(coverage)]
    shared = ~np.isnan(control) & (np.isnan(baseline).mean(axis=0) < 0.5)
    if (genes := np.count_nonzero(shared)) < LEAST_GENES:
        return None
    runs = len(baseline)
    alike = patients[np.mean(~np.isnan(patients[:, shared]), axis=1) >= LEAST_COVERAGE]
    scores = score_rows(np.vstack([baseline, control, alike])[:, shared]).astype(np.float64)
    centre = np.nanmean(scores[:runs], axis=0)
    expressed = np.argsort(-centre, kind="stable")[: min(genes // 2, MOST_TOP)]
    distances = np.sqrt(np.nanmean(np.square(scores - centre)[:, expressed], axis=1))
    # A run lies nearer to a mean that it is part of. Both are scaled to the noise of one run.
    distances[:runs] *= np.sqrt(runs / max(runs - 1, 1))
    distances[runs:] *= np.sqrt(runs / (runs + 1))
    distances = np.maximum(distances, LEAST_DISTANCE)
    distance = float(distances[runs])
    typical = float(np.median(distances[runs + 1 :])) if len(alike) >= LEAST_PATIENTS else None
    if runs < 2:
        return Placement(runs, distance, None, None, None, typical)
    return Placement(runs, distance, *_chart(distance, distances[:runs]), typical)


def _chart(distance: float, earlier: Floats) -> tuple[float, float, float]:
    """The usual distance, the z-score and its limit: a one-sided Student prediction interval."""
    from scipy.special import stdtrit

    logs, runs = np.log(earlier), len(earlier)
    freedom = PRIOR_RUNS + runs - 2  # Two runs lie equally far from their mean.
    variance = (PRIOR_RUNS * PRIOR_SD**2 + runs * logs.var()) / freedom
    z = (np.log(distance) - logs.mean()) / np.sqrt(variance)
    limit = stdtrit(freedom, 1 - FALSE_FAILURES) * np.sqrt(1 + 1 / runs)
    return float(np.exp(logs.mean())), float(z), float(limit)
