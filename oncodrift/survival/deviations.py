"""A cohort's values as one fold sees them, without a copy of the cohort for each fold."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.stats.gaps import gene_sums


@dataclass(frozen=True, slots=True, eq=False)
class Deviations:
    """Patients by genes: some ``rows`` of a matrix, each less the centre of its source.

    It is read like an array, and only the part that is read is computed. ``sources`` has each
    patient's row of ``centres``.
    """

    matrix: Values
    rows: Ints
    sources: Ints
    centres: Values

    @classmethod
    def uncentred(cls, matrix: Values, rows: Ints, sources: Ints) -> Self:
        centres = np.zeros((sources.max() + 1, matrix.shape[1]), np.float32)
        return cls(matrix, rows, sources, centres)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.matrix.shape[1]

    def __getitem__(self, patients: slice | int) -> Values:
        centres = self.centres[self.sources[patients] if len(self.centres) > 1 else 0]
        deviations = self.matrix.take(self.rows[patients], axis=0)
        deviations -= centres
        return np.asarray(deviations)

    def take(self, genes: Ints, axis: Literal[1]) -> Values:
        centres = self.centres.take(genes, axis)[self.sources]
        return np.asarray(self.matrix.take(genes, axis)[self.rows] - centres)

    def of_patients(self, patients: Ints) -> Self:
        return replace(self, rows=self.rows[patients], sources=self.sources[patients])

    def sums(self) -> Floats:
        """Two tables of sources by genes: the totals of the matrix, and the values in each."""
        by_source = [
            gene_sums(self.matrix, self.rows[self.sources == source])
            for source in range(len(self.centres))
        ]
        return np.stack(by_source, axis=1)

    def centred_by(self, sums: Floats) -> Self:
        """With the means of these `sums` as centres. A gene that has no mean becomes a gap."""
        totals, counts = sums
        means = np.divide(totals, counts, out=np.full(totals.shape, np.nan), where=counts > 0)
        return replace(self, centres=means.astype(np.float32))
