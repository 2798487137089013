"""Names for the array types that the packages pass to each other."""

from typing import Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]
"""Expression, raw or normalised: one profile, or samples by genes. NaN means not measured."""

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

Cell = TypeVar("Cell", bound=np.generic)


class ComputedValues(Protocol):
    """Samples by genes that are read like an array. Only the part that is read is computed."""

    @property
    def shape(self) -> tuple[int, int]: ...
    def __getitem__(self, samples: Ints) -> Values: ...
    def take(self, genes: Ints, axis: Literal[1]) -> Values: ...


def padded(array: NDArray[Cell], added: int, fill: float) -> NDArray[Cell]:
    """The array with so many more genes at the end of its last axis."""
    more = np.full((*array.shape[:-1], added), fill, array.dtype)
    return np.concatenate([array, more], axis=-1)
