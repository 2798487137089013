"""A Hoeffding adaptive tree as it stood at one moment, in arrays."""

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.predictor import Predictor, softmax


class TreePredictor(Predictor, frozen=True, kw_only=True):
    """Each leaf is a box with a naive Bayes model. An alternate subtree's boxes overlap others.

    ``low`` and ``high`` are leaves by genes; ``means`` and ``precisions`` are leaves by classes by
    genes; ``constants`` hold each class's log prior and normalising terms.
    """

    genes: Ints
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats
    weights: Floats
    constants: Floats
    means: Floats
    precisions: Floats

    def _terms(self, values: Values) -> tuple[Floats, Floats]:
        """Each leaf's weight for each sample, and each gene's term in its log likelihoods."""
        rows = ((values[:, self.genes] - self.centre) / self.scale)[:, None]
        reached = ((self.low < rows) & (rows <= self.high)).all(axis=2) * self.weights
        return reached, -0.5 * self.precisions * (rows[:, :, None] - self.means) ** 2

    def probabilities(self, values: Values) -> Floats:
        reached, terms = self._terms(values)
        votes = (reached[:, :, None] * softmax(self.constants + terms.sum(axis=3))).sum(axis=1)
        return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-300)  # type: ignore[no-any-return]

    def contributions(self, values: Values, code: int) -> Floats:
        reached, terms = self._terms(values[None])
        chances = self.probabilities(values[None])[0]
        chances[code] = -1
        leaf = terms[0, reached[0].argmax()]
        parts = np.zeros(len(values))
        parts[self.genes] = leaf[code] - leaf[chances.argmax()]
        return parts
