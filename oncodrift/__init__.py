"""Cancer subtype calls from streams of gene-expression profiles.

Each name is imported when it is first used, so that ``import oncodrift`` costs next to nothing.

Examples
--------
>>> import oncodrift
>>> cohort = oncodrift.read_cohort(oncodrift.DEMO)
>>> model = oncodrift.train(cohort[:60])
>>> calls = model.classify(cohort[60:])
>>> calls[["sample_id", "top", "confidence", "status"]].shape
(68, 4)
"""

from typing import TYPE_CHECKING

from oncodrift.errors import InputError
from oncodrift.lazy import lazy_names

if TYPE_CHECKING:
    from oncodrift.api.calls import Calls
    from oncodrift.api.classifying import TrainedModel, load
    from oncodrift.api.data import read_cohort
    from oncodrift.api.evaluating import Evaluation, evaluate
    from oncodrift.api.explaining import Explanation, explain
    from oncodrift.api.inspecting import inspect
    from oncodrift.api.marker_analysis import MarkerAnalysis, find_markers
    from oncodrift.api.model_cards import ModelCard
    from oncodrift.api.model_files import export, models
    from oncodrift.api.new_subtypes import Groups, dismiss_group, list_groups, name_group
    from oncodrift.api.replaying import Replay, replay
    from oncodrift.api.reviewing import record_reviews, review
    from oncodrift.api.simulating import simulate
    from oncodrift.api.survival_analysis import SurvivalAnalysis, evaluate_survival
    from oncodrift.api.training import ReferenceModel, train
    from oncodrift.api.upkeep import backup, forget, restore, rollback, versions
    from oncodrift.api.validating import ModelValidation, validate
    from oncodrift.engine.online import FDDES
    from oncodrift.ensemble.centroid.estimator import Centroid
    from oncodrift.ensemble.enhanced_svm.estimator import EnhancedSVM
    from oncodrift.ensemble.lvtrees.estimator import LVTrees
    from oncodrift.ensemble.ranball.estimator import RanBALL
    from oncodrift.profiles.cohort import Cohort
    from oncodrift.profiles.reading import DEMO

__version__ = "0.3.0"

__all__ = [
    "DEMO",
    "FDDES",
    "Calls",
    "Centroid",
    "Cohort",
    "EnhancedSVM",
    "Evaluation",
    "Explanation",
    "Groups",
    "InputError",
    "LVTrees",
    "MarkerAnalysis",
    "ModelCard",
    "ModelValidation",
    "RanBALL",
    "ReferenceModel",
    "Replay",
    "SurvivalAnalysis",
    "TrainedModel",
    "backup",
    "dismiss_group",
    "evaluate",
    "evaluate_survival",
    "explain",
    "export",
    "find_markers",
    "forget",
    "inspect",
    "list_groups",
    "load",
    "models",
    "name_group",
    "read_cohort",
    "record_reviews",
    "replay",
    "restore",
    "review",
    "rollback",
    "simulate",
    "train",
    "validate",
    "versions",
]

_NAMES_BY_MODULE = {
    "api.calls": ("Calls",),
    "api.classifying": ("TrainedModel", "load"),
    "api.data": ("read_cohort",),
    "api.evaluating": ("Evaluation", "evaluate"),
    "api.explaining": ("Explanation", "explain"),
    "api.inspecting": ("inspect",),
    "api.marker_analysis": ("MarkerAnalysis", "find_markers"),
    "api.model_cards": ("ModelCard",),
    "api.model_files": ("export", "models"),
    "api.new_subtypes": ("Groups", "dismiss_group", "list_groups", "name_group"),
    "api.replaying": ("Replay", "replay"),
    "api.reviewing": ("record_reviews", "review"),
    "api.simulating": ("simulate",),
    "api.survival_analysis": ("SurvivalAnalysis", "evaluate_survival"),
    "api.training": ("ReferenceModel", "train"),
    "api.upkeep": ("backup", "forget", "restore", "rollback", "versions"),
    "api.validating": ("ModelValidation", "validate"),
    "engine.online": ("FDDES",),
    "ensemble.centroid": ("Centroid",),
    "ensemble.enhanced_svm": ("EnhancedSVM",),
    "ensemble.lvtrees": ("LVTrees",),
    "ensemble.ranball": ("RanBALL",),
    "profiles.cohort": ("Cohort",),
    "profiles.reading": ("DEMO",),
}

if not TYPE_CHECKING:  # A type checker would take it to mean that every name exists.
    __getattr__ = lazy_names(
        __name__, {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
    )


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
