"""What a fitted classifier leaves behind: arrays that predict with numpy alone."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Values

MIN_GENES_TO_NORMALISE = 50
"""Among fewer, a profile's median and ranks move with its subtype as much as with its depth."""


class Predictor(Struct, frozen=True, kw_only=True, tag=True, eq=False):
    """The stored form of a classifier. Its columns are the class codes 0, 1, ... that it learned.

    A sample's result never depends on the other rows of ``values``.
    """

    def probabilities(self, values: Values) -> Floats:
        """Samples by classes, from samples by genes."""
        raise NotImplementedError

    def given(self, covariates: Sequence[Mapping[str, float | str]]) -> "Predictor":
        """This predictor for rows that have these covariates. Most methods use none."""
        return self

    def doubts(self, values: Values) -> list[tuple[str, str] | None]:
        """For each sample, the method's own objection to calling it: a status and a reason."""
        return [None] * len(values)

    def contributions(self, values: Values, code: int) -> Floats | None:
        """How far each gene of one profile pushed towards a class, if the method can say."""
        return None


def softmax(scores: Floats | Values) -> Floats:
    """Probabilities along the last axis."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=np.float64)
    return weights / weights.sum(axis=-1, keepdims=True)  # type: ignore[no-any-return]
