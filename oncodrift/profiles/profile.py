"""One sample's expression, as the engine takes it."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.stats.gaps import count_measured

_KINDS = (
    ("source", str, "text"),
    ("patient_id", str | None, "text"),
    ("covariates", Mapping, "a dict"),
    ("units", str | None, "text"),
    ("date", datetime.date | None, "a date"),
)


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """One sample's raw expression values, and what is known of it.

    Parameters
    ----------
    values
        Numbers in the order of the engine's genes, with NaN for a gene that was not measured.
        The index of a Series is not read: ``GeneIndex.align`` puts values in order by their ids.
    source
        The lab or platform. Each gets a correction of its own.
    patient_id
        A patient's outcome counts once, however many samples they have.
    covariates
        Numbers or text by name, for the centroid and risk models.
    units
        ``counts``, ``tpm`` or ``array``. One source's profiles in other units are corrected apart.
    date
        The day on which the patient entered the study.

    Examples
    --------
    >>> Profile([9.1, float("nan"), 2.0], source="lab-a").measured_genes
    2
    """

    values: Values
    source: str = ""
    patient_id: str | None = None
    covariates: Mapping[str, float | str] = field(default_factory=dict)
    units: str | None = None
    date: datetime.date | None = None
    measured_genes: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        try:
            with np.errstate(over="ignore"):
                values = np.asarray(self.values, np.float32)
        except (TypeError, ValueError):
            raise InputError("a profile's values must be numbers") from None
        if values.ndim != 1:
            raise InputError(f"a profile is one row of values, not of the shape {values.shape}")
        for name, kind, wanted in _KINDS:
            if not isinstance(given := getattr(self, name), kind):
                raise InputError(f"a profile's {name} must be {wanted}, not {type(given).__name__}")
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "measured_genes", count_measured(values))
