"""A cohort in memory: an expression matrix and what is known about each sample."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from oncodrift.arrays import Values

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, slots=True)
class Sample:
    """One row of a sample sheet. ``time`` is in months; it and ``event`` are set together.

    ``units`` is judged from this sample's values alone, so it is the same in any file.
    """

    sample_id: str
    source: str
    label: str | None = None
    patient_id: str | None = None
    run: str | None = None
    date: datetime.date | None = None
    time: float | None = None
    event: bool | None = None
    covariates: Mapping[str, float | str] = field(default_factory=dict)
    units: str | None = None


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Cohort:
    """An expression matrix, with what is known about each of its samples.

    Attributes
    ----------
    name
        That of the file or folder, and the default source of the samples.
    genes
        Unique names: current symbols, where the ids were known.
    samples
        In the order of the file.
    values
        Samples by genes, as float32. NaN is a gene that was not measured.
    units
        Those of most samples: "counts", "tpm", "array", or None if they cannot be told.
    lengths
        Each gene's length in bases, NaN where unknown.
    notes
        What reading dropped, merged, assumed or could not match.

    Examples
    --------
    >>> from oncodrift.profiles.reading import DEMO, read_cohort
    >>> cohort = read_cohort(DEMO)
    >>> cohort
    <Cohort demo: 128 samples x 5,000 genes, 128 labelled in 5 classes, 88 outcomes>
    >>> cohort.to_frame().shape
    (128, 5000)
    >>> cohort.labels.nunique()
    5
    """

    name: str
    genes: tuple[str, ...]
    samples: tuple[Sample, ...]
    values: Values
    units: str | None = None
    lengths: Values | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        labels = [sample.label for sample in self.samples if sample.label is not None]
        parts = [f"{len(self.samples):,} samples x {len(self.genes):,} genes"]
        if labels:
            parts.append(f"{len(labels):,} labelled in {len(set(labels)):,} classes")
        if outcomes := sum(sample.event is not None for sample in self.samples):
            parts.append(f"{outcomes:,} outcomes")
        return f"<Cohort {self.name}: {', '.join(parts)}>"

    def to_frame(self) -> "pd.DataFrame":
        """A copy of the values as a DataFrame of samples by genes."""
        import pandas as pd

        genes = pd.Index(self.genes, name="gene")
        return pd.DataFrame(self.values, self._sample_index(), genes, copy=True)

    @property
    def labels(self) -> "pd.Series[str]":
        """Each sample's label, by sample id. That of an unlabelled sample is missing."""
        import pandas as pd

        labels: list[Any] = [sample.label for sample in self.samples]
        return pd.Series(labels, self._sample_index(), name="label")

    def _sample_index(self) -> "pd.Index[str]":
        import pandas as pd

        return pd.Index([sample.sample_id for sample in self.samples], name="sample_id")
