"""Synthetic read counts that resemble a model's classes, for trying it out without patients."""

import numpy as np

from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.synthetic import MOST_VALUES

LAB_OFFSET = 0.2
"""The standard deviation of what the synthetic lab adds to each gene's normal score."""

MEDIAN_LOG_COUNT, LOG_COUNT_SPREAD = 7.0, 2.5


def draw_cohort(model: Model, samples: int, seed: int) -> Cohort:
    """Labelled samples from the factor model, as one new lab would measure them."""
    fitted, genes = model.preprocessor.model, len(model.genes)
    assert fitted is not None
    if samples * genes > MOST_VALUES:
        raise InputError(f"a simulation is limited to {MOST_VALUES:,} values (samples times genes)")
    rng = np.random.default_rng(seed)
    scores = fitted.centre + rng.normal(0, LAB_OFFSET, genes)
    codes, counts = rng.choice(len(fitted.mix), samples, p=fitted.mix), []
    for code in codes:
        shared = rng.standard_normal(len(fitted.factors)) @ fitted.factors
        deviation = fitted.subtypes[code] + shared + rng.normal(0, np.sqrt(fitted.noise))
        own = np.clip(scores + deviation * fitted.spread, -6, 6)
        counts.append(rng.poisson(2 ** (MEDIAN_LOG_COUNT + LOG_COUNT_SPREAD * own)).astype("f4"))
    sheet = (
        Sample(f"SYN{row:06}", "synthetic", model.classes[code], units="counts")
        for row, code in enumerate(codes, 1)
    )
    values = np.where(fitted.known, counts, np.float32(np.nan))
    return Cohort("synthetic", model.genes, tuple(sheet), values, "counts")
