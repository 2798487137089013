"""A fitted LVTrees: two linear members and a forest, and their vote."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from oncodrift.arrays import Floats, Values
from oncodrift.ensemble.predictor import softmax
from oncodrift.ensemble.ranball.predictor import RanBALLPredictor


class Forest(Struct, frozen=True, kw_only=True, eq=False):
    """All the trees' nodes in one table. A leaf is both of its own children."""

    roots: NDArray[np.int32]
    features: NDArray[np.int32]
    thresholds: Floats
    children: NDArray[np.int32]
    shares: NDArray[np.float16]
    depth: int

    def probabilities(self, features: Values) -> Floats:
        nodes = np.tile(self.roots, (len(features), 1))
        for _ in range(self.depth):
            above = np.take_along_axis(features, self.features[nodes], 1) > self.thresholds[nodes]
            nodes = self.children[nodes, above.view(np.int8)]
        totals = self.shares[nodes].sum(axis=1, dtype=np.float64)
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))


def vote(members: Floats) -> Floats:
    """Samples by members by classes, to probabilities whose largest is the majority's choice.

    They are the members' mean. Where that favours another class than two members do, the two
    classes trade places. With no majority the mean decides.
    """
    mean: Floats = members.mean(axis=1)
    choices = np.sort(members.argmax(axis=2), axis=1)
    rows = np.flatnonzero((choices[:, 0] == choices[:, 1]) | (choices[:, 1] == choices[:, 2]))
    majority, favoured = choices[rows, 1], mean[rows].argmax(axis=1)
    mean[rows, majority], mean[rows, favoured] = mean[rows, favoured], mean[rows, majority]
    return mean


class LVTreesPredictor(RanBALLPredictor, frozen=True, kw_only=True):
    """A fitted LVTrees, whose two linear members are stored as RanBALL's are.

    The vote's probabilities are raised to ``power``, which keeps their order.
    """

    forest: Forest
    power: float = 1.0

    def log_votes(self, values: Values) -> Floats:
        trees = self.forest.probabilities(self._deviations(values))
        return np.log(vote(np.hstack([softmax(self.scores(values)), trees[:, None]])) + 1e-12)

    def probabilities(self, values: Values) -> Floats:
        return softmax(self.power * self.log_votes(values))
