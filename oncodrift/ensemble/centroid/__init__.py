"""Allspice's nearest-centroid classifier.

The estimator loads on first use, so that a fitted predictor needs no scikit-learn.
"""

from typing import TYPE_CHECKING

from oncodrift.lazy import lazy_names

if TYPE_CHECKING:
    from oncodrift.ensemble.centroid.estimator import Centroid

__all__ = ["Centroid"]
__getattr__ = lazy_names(__name__, {"Centroid": "estimator"})
