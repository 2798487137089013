"""The batch classifiers by name. Importing this does not import scikit-learn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, get_args

from oncodrift.ensemble.centroid.predictor import CentroidPredictor
from oncodrift.ensemble.enhanced_svm.predictor import EnhancedSVMPredictor
from oncodrift.ensemble.lvtrees.predictor import LVTreesPredictor
from oncodrift.ensemble.ranball.predictor import RanBALLPredictor
from oncodrift.errors import InputError

if TYPE_CHECKING:
    from oncodrift.ensemble.estimator import ProfileClassifier

ModelName = Literal["ranball", "centroid", "lvtrees", "svm"]
MODEL_NAMES: tuple[ModelName, ...] = get_args(ModelName)
AnyPredictor = RanBALLPredictor | CentroidPredictor | LVTreesPredictor | EnhancedSVMPredictor
"""The type to give a stored field, so that it is read back as the predictor that it was."""


def make_estimator(
    name: str, seed: int = 0, *, covariates: Sequence[str] = (), adjust_batches: bool = False
) -> "ProfileClassifier":
    """An unfitted estimator for raw values. The last two options are the centroid's alone."""
    match name:
        case "ranball":
            from oncodrift.ensemble.ranball import RanBALL

            return RanBALL(ranks=True, genes=2000, random_state=seed)
        case "centroid":
            from oncodrift.ensemble.centroid import Centroid

            return Centroid(
                covariates=tuple(covariates), adjust_batches=adjust_batches, random_state=seed
            )
        case "lvtrees":
            from oncodrift.ensemble.lvtrees import LVTrees

            return LVTrees(random_state=seed)
        case "svm":
            from oncodrift.ensemble.enhanced_svm import EnhancedSVM

            return EnhancedSVM(random_state=seed)
    raise InputError(f"there is no model {name!r}; choose from {', '.join(MODEL_NAMES)}")
