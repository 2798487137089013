"""Synthetic profiles that stand in for the patients of a model that came without them."""

import numpy as np

from oncodrift.arrays import Ints, Values
from oncodrift.profiles.factor_model import FactorModel

MOST_SEEDS = 600
LEAST_OF_CLASS = 5


def synthetic_profiles(model: FactorModel, most: int, seed: int) -> tuple[Values, Ints]:
    """Features drawn from the factor model, in a random order, and their class codes.

    Classes keep their shares, and each has exactly its mean: the draw adds no error to it.
    """
    rng, scale = np.random.default_rng(seed), min(min(most, MOST_SEEDS) / model.sizes.sum(), 1)
    sizes = np.maximum(model.sizes * scale, np.minimum(model.sizes, LEAST_OF_CLASS))
    places = rng.permutation(np.repeat(np.arange(len(sizes)), sizes.astype(np.int64)))
    drawn = rng.standard_normal((len(places), len(model.centre)), np.float32) * np.sqrt(model.noise)
    drawn += rng.standard_normal((len(places), len(model.factors)), np.float32) @ model.factors
    for place, subtype in enumerate(model.subtypes):
        rows = places == place
        drawn[rows] += subtype - drawn[rows].mean(axis=0)
    features = model.centre + drawn * model.spread
    return np.where(model.known, features, np.float32(np.nan)), model.codes[places]
