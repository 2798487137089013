"""The messages that come in, the same over HTTP and Kafka, and their limits."""

import datetime
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from oncodrift.arrays import Values
from oncodrift.profiles.cohort import Cohort
from oncodrift.store.entries import Action, Details, Reason

MAX_MESSAGE = 16 * 2**20
MAX_BATCH = 1000
MAX_GENES = 100_000
MAX_NAME = 200
MAX_NOTE = 2000
MAX_COVARIATES = 1000
MAX_MONTHS = 12_000
DEFAULT_SOURCE = "default"

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME)]
Text = Annotated[str, Meta(max_length=MAX_NAME)]
Revision = Annotated[int, Meta(ge=0, le=2**53, description="The highest wins.")]
Sender = Annotated[Text, Meta(description="If given, it must be the source of the profile.")]
Units = Annotated[
    Literal["counts", "tpm", "array"],
    Meta(description="Left out, they are judged from the values. Null says they are not known."),
]
Covariate = Annotated[float, Meta(ge=-1e30, le=1e30)] | Annotated[str, Meta(max_length=10_000)]


class Expression(Struct, kw_only=True, omit_defaults=True):
    """Give ``genes``, or else ``values`` with the hash of a registered ``gene_list``."""

    genes: dict[str, float | None] | None = None
    gene_list: Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)] | None = None
    values: Annotated[bytes, Meta(description="Little-endian float32; NaN is missing.")] = b""
    units: Units | UnsetType | None = UNSET
    source: Text | None = None
    patient_id: Text | None = None
    run: Text | None = None
    control: Annotated[Text, Meta(description="The name of a control material.")] | None = None
    date: datetime.date | None = None
    sex: Annotated[Covariate | bool | None, Meta(description="Kept among the covariates.")] = None
    covariates: Annotated[dict[Text, Covariate | bool | None], Meta(max_length=MAX_COVARIATES)] = {}
    label: Text | None = None


class ProfileMessage(Expression, kw_only=True):
    """A profile to call and to keep."""

    sample_id: Name


class ClassifyRequest(Expression, kw_only=True):
    """A profile to call and no more. ``drivers`` asks for that many of the genes behind it."""

    sample_id: Name | None = None
    request_id: Name | None = None
    drivers: Annotated[int, Meta(ge=0, le=100)] = 0


class LabelMessage(Struct, frozen=True, omit_defaults=True):
    """A sample's subtype. An empty one withdraws the label."""

    sample_id: Name
    label: Text | None
    revision: Revision = 0
    source: Sender | None = None


class OutcomeMessage(Struct, frozen=True, omit_defaults=True):
    """Follow-up in months, and whether it ended in the event."""

    sample_id: Name
    time: Annotated[float, Meta(ge=0, le=MAX_MONTHS)]
    event: bool | Literal[0, 1]
    revision: Revision = 0
    source: Sender | None = None


class ReviewMessage(Struct, frozen=True, omit_defaults=True):
    """A person's decision on a sample. ``label`` is the subtype to relabel it as.

    It settles the ``reasons`` that the reviewer saw, or else all. It is refused if the label is no
    longer the one ``seen``. A ``request_id`` tells it from an earlier one in the same words.
    """

    sample_id: Name
    action: Action
    reviewer: Name
    note: Annotated[str, Meta(max_length=MAX_NOTE)] = ""
    label: Text | UnsetType | None = UNSET
    reasons: Annotated[tuple[Reason, ...], Meta(max_length=100)] | None = None
    seen: Text | UnsetType | None = UNSET
    request_id: Name | None = None


class GeneList(Struct, frozen=True):
    """The ids that the ``values`` of later profiles stand for."""

    genes: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=MAX_GENES)]


def hash_genes(genes: Iterable[str]) -> str:
    r"""The SHA-256 of the ids, each followed by a newline, as ``sha256sum`` gives for their file.

    >>> hash_genes(["ESR1", "PGR"]) == hashlib.sha256(b"ESR1\nPGR\n").hexdigest()
    True
    """
    return hashlib.sha256("".join(f"{gene}\n" for gene in genes).encode()).hexdigest()


@dataclass(frozen=True, slots=True, eq=False)
class Arrival:
    """A profile from any channel, under the gene ``ids`` that it came with."""

    sample_id: str
    details: Details
    ids: tuple[str, ...]
    values: Values
    label: str | None = None


Message = Arrival | LabelMessage | OutcomeMessage | ReviewMessage | GeneList


def arrival_at(cohort: Cohort, row: int, *, labelled: bool = True) -> Arrival:
    sample = cohort.samples[row]
    details = Details(
        source=sample.source,
        patient_id=sample.patient_id,
        run=sample.run,
        date=sample.date,
        covariates=dict(sample.covariates),
        units=sample.units,
        control=sample.control,
    )
    label = sample.label if labelled else None
    return Arrival(sample.sample_id, details, cohort.genes, cohort.values[row], label)
