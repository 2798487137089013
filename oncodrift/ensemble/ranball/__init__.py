"""RanBALL: linear SVMs on random projections of the genes.

The estimator loads on first use, so that a fitted predictor needs no scikit-learn.
"""

from typing import TYPE_CHECKING

from oncodrift.lazy import lazy_names

if TYPE_CHECKING:
    from oncodrift.ensemble.ranball.estimator import RanBALL

__all__ = ["RanBALL"]
__getattr__ = lazy_names(__name__, {"RanBALL": "estimator"})
