"""A fitted SVM on class-enhanced genes."""

from oncodrift.ensemble.ranball.predictor import RanBALLPredictor


class EnhancedSVMPredictor(RanBALLPredictor, frozen=True, kw_only=True):
    """One linear member, stored and applied as RanBALL's are, under its own name."""
