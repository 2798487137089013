"""LVTrees: a vote of logistic regression, a linear SVM and extra trees.

The estimator loads on first use, so that a fitted predictor needs no scikit-learn.
"""

from typing import TYPE_CHECKING

from oncodrift.lazy import lazy_names

if TYPE_CHECKING:
    from oncodrift.ensemble.lvtrees.estimator import LVTrees

__all__ = ["LVTrees"]
__getattr__ = lazy_names(__name__, {"LVTrees": "estimator"})
