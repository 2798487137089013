"""A fitted RanBALL, with each member's projection folded into its weights."""

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.predictor import Predictor, softmax
from oncodrift.profiles.ranks import score_rows


class RanBALLPredictor(Predictor, frozen=True, kw_only=True):
    """A fitted RanBALL, with each member's projection folded into its weights.

    ``weights`` is members by classes by the chosen ``genes``, and gives log odds.
    """

    genes: Ints
    centre: Values
    weights: Values
    intercepts: Values
    ranks: bool = False

    def _deviations(self, values: Values) -> Values:
        if self.ranks:
            values = score_rows(values)
        deviations = values.take(self.genes, axis=1)
        deviations -= self.centre
        deviations[np.isnan(deviations)] = 0  # A gene that was not measured says nothing.
        return deviations

    def _scores(self, deviations: Values) -> Floats:
        flat = deviations @ self.weights.reshape(-1, len(self.genes)).T
        return (flat.reshape(-1, *self.intercepts.shape) + self.intercepts).astype(np.float64)

    def scores(self, values: Values) -> Floats:
        """Samples by members by classes."""
        return self._scores(self._deviations(values))

    def probabilities(self, values: Values) -> Floats:
        return softmax(self.scores(values)).mean(axis=1)  # type: ignore[no-any-return]

    def contributions(self, values: Values, code: int) -> Floats:
        """Each gene's part in the log odds of a class against its closest rival."""
        deviations = self._deviations(values[None])
        chances = softmax(self._scores(deviations)[0]).mean(axis=0)
        chances[code] = -1
        contrast = (self.weights[:, code] - self.weights[:, chances.argmax()]).mean(axis=0)
        parts = np.zeros(len(values))
        parts[self.genes] = contrast * deviations[0]
        return parts
