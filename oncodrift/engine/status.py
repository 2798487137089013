"""The status of a call: whether a pathologist may rely on it, and if not, why.

A sample is ``called`` when all of these hold:

1. It passed the quality checks, and is like the tumours that were learned.
2. Enough samples of its subtype were learned.
3. Its confidence reaches the threshold.
4. It fits that subtype about as well as the learned samples do.
5. It is not of an unnamed group, nor a mixture of two subtypes.

One that fails only the third is ``ambiguous`` if its two best subtypes together reach the
threshold, and so is a mixture. Any other is ``unclassified``.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from oncodrift.arrays import Floats

Status = Literal["called", "ambiguous", "unclassified", "untrained"]

Cause = Literal[
    "untrained",
    "few_genes",
    "failed_library",
    "noise",
    "unlike",
    "centred_model",
    "few_labels",
    "telling_genes",
    "unsettled_source",
    "may_be_new",
    "in_group",
    "mixture",
    "method",
    "two_fit",
    "none_fits",
]
"""Why a sample is not ``called``, as a code that stays when a reason is reworded."""

FAULTS: tuple[Cause, ...] = ("few_genes", "failed_library", "noise")
"""A profile with one of these is no tumour's, so its label teaches nothing."""

LEAST_SAMPLES, LEAST_OF_CLASS = 10, 3


class Objection(NamedTuple):
    """What keeps a sample from being ``called``."""

    cause: Cause
    reason: str
    status: Status = "unclassified"


def threshold_for(level: float, confidences: Floats | None = None) -> float:
    """The lowest confidence at which a sample is called.

    No call may have more than twice the error that the level allows, and recent calls, whose
    ``confidences`` are given from the highest down, must promise the level on average. With no
    such record, each call must promise it alone.

    >>> threshold_for(0.9, np.array([0.99, 0.95, 0.82, 0.6])), threshold_for(0.9)
    (0.8, 0.9)
    """
    if confidences is None or not len(confidences):
        return level
    means = np.cumsum(confidences) / np.arange(1, len(confidences) + 1)
    too_low = confidences[means < level]
    return min(max(round(2 * level - 1, 12), 0.5, *too_low[:1].tolist()), level)


def too_few_labels(sizes: Sequence[int], top: int) -> Objection | None:
    """``sizes`` are the numbers of samples learned of each class."""
    if sizes[top] < LEAST_OF_CLASS or sum(sizes) < LEAST_SAMPLES or sizes[top] == sum(sizes):
        return Objection("few_labels", "too few labelled samples have been learned to tell")
    return None


def method_objection(status: str, reason: str) -> Objection:
    """A classifier's own objection, such as Allspice's to a sample far from every centroid."""
    return Objection("method", reason, "ambiguous" if status == "ambiguous" else "unclassified")


def in_group(number: int, *, may_be_batch: bool) -> Objection:
    reason = f"it is like the samples of group {number}, which fit no known subtype: "
    if may_be_batch:
        reason += "they may be of a new subtype or a changed protocol, and labels would tell"
    else:
        reason += "they may be of a new subtype, so name the group or dismiss it"
    return Objection("in_group", reason)


def mixture_of(nearest: str, rival: str, *, may_be_new: bool) -> Objection:
    reason = (
        f"it has the raised genes of both {nearest} and {rival}: it may be a mixture of the two"
    )
    if may_be_new:
        reason += ", or of a new subtype"
    return Objection("mixture", reason, "ambiguous")


def too_unsure(chances: Floats, classes: Sequence[str], threshold: float) -> Objection | None:
    """The objection of the probabilities themselves, if they have one."""
    best, second = np.argsort(-chances, kind="stable")[:2]
    if chances[best] >= threshold:
        return None
    if chances[best] + chances[second] >= threshold:
        return Objection("two_fit", f"both {classes[best]} and {classes[second]} fit", "ambiguous")
    return Objection("none_fits", "no subtype fits well")
