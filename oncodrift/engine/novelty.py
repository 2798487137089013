"""Whether one profile fits its subtype too badly to be of it.

The vote only compares the known subtypes, so a subtype that was never learned wins a confident
call for the nearest one. Two measures of misfit are absolute, and catch different cases: a low
score of the best class before the softmax, and a large residual on the relevant genes.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Values
from oncodrift.ensemble.predictor import Predictor
from oncodrift.ensemble.ranball.predictor import RanBALLPredictor
from oncodrift.profiles.restoration import Restorer

MOST_MISFIT = 2.2
"""In standard deviations above the misfit of samples that were called rightly."""

LEAST_EXAMPLES = 20
BORROWED = 3
"""A class's usual misfit starts from this many samples' worth of the overall one."""

Misfit = tuple[float, float]
Example = tuple[int, float, float]
"""The class and the misfit of a held-out sample whose confident call was right."""


def misfit_of(features: Values, top: int, restorer: Restorer, knowledge: Predictor) -> Misfit:
    """Minus the best class's score, if the knowledge base has scores; and the log residual."""
    score = 0.0
    if isinstance(knowledge, RanBALLPredictor):
        score = float(knowledge.scores(features[None])[0].mean(axis=0).max())
    return -score, float(np.log(restorer.relevant_residual(features, top) + 1e-6))


class UsualMisfit(Struct, frozen=True, eq=False):
    """Each class's mean misfit, and the weights that make one z-score of a departure from it."""

    means: Floats
    weights: Floats

    @classmethod
    def of(cls, examples: Sequence[Example], classes: int) -> Self | None:
        """None until there are enough examples."""
        if len(examples) < LEAST_EXAMPLES:
            return None
        table = np.array(examples)
        codes, misfits = table[:, 0].astype(np.int64), table[:, 1:]
        members = np.eye(classes)[:, codes]
        totals = members @ misfits + BORROWED * misfits.mean(axis=0)
        means = totals / (members.sum(axis=1, keepdims=True) + BORROWED)
        departures = misfits - means[codes]
        weights = 1 / np.maximum(departures.std(axis=0), 1e-6)
        return cls(means, weights / max(float((departures @ weights).std()), 1e-6))

    def excess(self, top: int, misfit: Misfit) -> float:
        """In standard deviations."""
        return float((misfit - self.means[top]) @ self.weights)
