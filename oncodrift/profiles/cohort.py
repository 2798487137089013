"""A cohort in memory: an expression matrix and what is known about each sample."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import some

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, slots=True)
class Sample:
    """One row of a sample sheet. ``time`` is in months; it and ``event`` are set together.

    ``units`` is judged from this sample's values alone, so it is the same in any file.
    ``control`` names a control material. Such a sample is no patient's, so it keeps no label,
    patient or outcome, whatever the sheet says.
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
    control: str | None = None

    def __post_init__(self) -> None:
        if self.control:
            for name in ("label", "patient_id", "time", "event"):
                object.__setattr__(self, name, None)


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
    >>> len(cohort[:100]), len(cohort[cohort.sheet.age > 50])
    (100, 19)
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
        if controls := sum(sample.control is not None for sample in self.samples):
            parts.append(f"{controls:,} controls")
        if outcomes := sum(sample.event is not None for sample in self.samples):
            parts.append(f"{outcomes:,} outcomes")
        return f"<Cohort {self.name}: {', '.join(parts)}>"

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, rows: Any) -> "Cohort":
        """Some of the samples: a slice, a mask, or a list of positions or of sample ids."""
        positions = self._positions(rows)
        if not positions or len(set(positions)) < len(positions):
            raise InputError("choose at least one sample, and none twice")
        samples = tuple(self.samples[position] for position in positions)
        return replace(self, samples=samples, values=self.values[positions])

    # Without this, Python would iterate by calling __getitem__ with 0, 1, 2 and so on.
    __iter__ = None

    def _positions(self, rows: Any) -> list[int]:
        by_id = {sample.sample_id: position for position, sample in enumerate(self.samples)}
        is_series = hasattr(rows, "to_frame") and hasattr(rows, "index")
        if is_series and rows.dtype.kind == "b" and set(rows.index) == set(by_id):
            # A mask by sample id may be in any order.
            rows = rows.reindex(list(by_id))
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows)
            if rows.dtype.kind in "OUT":
                if absent := [str(given) for given in rows.tolist() if given not in by_id]:
                    raise InputError(f"{self.name} has no sample {some(absent)}")
                return [by_id[given] for given in rows.tolist()]
        try:
            return list(map(int, np.arange(len(self))[rows]))
        except (IndexError, TypeError):
            raise InputError(
                f"choose among the {len(self):,} samples by a slice, a mask, positions or ids"
            ) from None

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

    @property
    def sheet(self) -> "pd.DataFrame":
        """The sample sheet by sample id, without its empty columns. Times are in months."""
        import pandas as pd

        parts = ("source", "label", "patient_id", "run", "control", "date", "time", "event")
        rows = [{part: getattr(s, part) for part in parts} for s in self.samples]
        described = pd.DataFrame(rows, self._sample_index()).astype({"event": "boolean"})
        described = described.dropna(axis="columns", how="all")
        covariates = pd.DataFrame([dict(s.covariates) for s in self.samples], described.index)
        return described.join(covariates, rsuffix="_covariate")

    def _sample_index(self) -> "pd.Index[str]":
        import pandas as pd

        return pd.Index([sample.sample_id for sample in self.samples], name="sample_id")
