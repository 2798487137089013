"""A linear SVM on class-enhanced genes, from the MILE reanalysis.

The estimator loads on first use, so that a fitted predictor needs no scikit-learn.
"""

from typing import TYPE_CHECKING

from oncodrift.lazy import lazy_names

if TYPE_CHECKING:
    from oncodrift.ensemble.enhanced_svm.estimator import EnhancedSVM

__all__ = ["EnhancedSVM"]
__getattr__ = lazy_names(__name__, {"EnhancedSVM": "estimator"})
