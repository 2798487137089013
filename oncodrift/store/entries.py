"""The types that the journal stores, and what its entries add up to for each sample.

These are the stored format, which ``tests/store/test_format.py`` pins. A new field needs a default.
"""

import datetime
from typing import Any, Literal

from msgspec import Struct

from oncodrift.arrays import Values
from oncodrift.engine.records import Event, EventKind, Flag, Record
from oncodrift.profiles.profile import Profile

Effect = Literal[
    "recorded", "waiting", "joined", "corrected", "confirmed", "unchanged", "superseded"
]
"""A ``waiting`` message has no profile yet. When that comes, a ``joined`` entry repeats it."""

Reason = Literal[
    "control_failed",
    "duplicate",
    "sex_mismatch",
    "patient_discordant",
    "doubtful",
    "disputed",
    "mixture",
    "new_class",
    "audit",
    "not_called",
]
"""Why a person should look at a sample, the most pressing first. The order is stored."""

Action = Literal["confirm", "relabel", "dismiss"]


class Details(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What came with a profile."""

    source: str
    patient_id: str | None = None
    run: str | None = None
    date: datetime.date | None = None
    covariates: dict[str, float | str] = {}
    units: str | None = None
    control: str | None = None

    def profile(self, values: Values) -> Profile:
        """The profile that the engine takes, from values in the order of its genes."""
        return Profile(values, self.source, self.patient_id, self.covariates, self.units, self.date)


class Tagged(Struct, frozen=True, omit_defaults=True, tag_field="kind"):
    """An entry of the journal. Its tag is stored, and its class's name is not."""


class Started(Tagged, frozen=True, tag="start"):
    """The first entry. ``settings`` are keywords of ``make_settings``.

    ``genes`` are those of --gene-list. With none, the model's genes follow the profiles.
    ``pretrained`` is the whole model file that the stream goes on from.
    """

    genes: tuple[str, ...]
    settings: dict[str, Any]
    pretrained: bytes | None = None


class Configured(Tagged, frozen=True, tag="settings"):
    """A change of settings. With ``genes``, --gene-list fixes the model's genes from here on."""

    settings: dict[str, Any]
    frozen: bool
    genes: tuple[str, ...] = ()


class Reference(Tagged, frozen=True, tag="reference"):
    """The beginning or the end of a reference cohort."""

    begins: bool


class Pinned(Tagged, frozen=True, tag="rollback"):
    """A rollback to the model that was the latest after the entry ``at``. No version ends it."""

    version: int | None
    at: int = 0


class Forgot(Tagged, frozen=True, tag="forget"):
    """An erasure. Later models and calls are numbered above its ``version`` and ``position``."""

    version: int
    position: int = 0


class Relearned(Tagged, frozen=True, tag="relearn"):
    """A refit that takes in the corrections before it."""


class Decided(Tagged, frozen=True, tag="group"):
    """A person's decision on the unnamed group of the samples at ``positions``.

    With no ``name`` it is dismissed. With one, the labels of those that were ``picked`` follow.
    """

    group: int
    positions: tuple[int, ...]
    name: str | None = None
    picked: tuple[int, ...] = ()


class Gated(Tagged, frozen=True, tag="gate"):
    """The gate for new models, with the entries of its locked samples. With none it is down."""

    cohort: tuple[int, ...]


class Called(Tagged, frozen=True, tag="profile"):
    """A profile. Its values and the call that it got are in tables of their own."""

    sample_id: str
    details: Details


class Labelled(Tagged, frozen=True, tag="label"):
    """A label, or with None its withdrawal. ``source`` is kept while it waits for its profile."""

    sample_id: str
    label: str | None
    revision: int
    effect: Effect
    previous: str | None
    source: str | None = None
    doubtful: bool = False


class FollowedUp(Tagged, frozen=True, tag="outcome"):
    """An outcome, in months. ``source`` is kept while it waits for its profile."""

    sample_id: str
    time: float
    event: bool
    revision: int
    effect: Effect
    source: str | None = None


class Reviewed(Tagged, frozen=True, tag="review"):
    """A person's decision on a sample, which left it with ``label``.

    The ``settled`` reasons were dealt with as they stood ``after`` that entry, by this review or
    an earlier one. ``digest`` is of the message, and tells its repeats.
    """

    sample_id: str
    action: Action
    reviewer: str
    note: str
    label: str | None
    settled: tuple[Reason, ...]
    after: int
    digest: str


Entry = (
    Started
    | Configured
    | Reference
    | Pinned
    | Forgot
    | Relearned
    | Gated
    | Decided
    | Called
    | Labelled
    | FollowedUp
    | Reviewed
)


class Logged(Struct, frozen=True):
    """An entry with its place in the journal and the time of its arrival."""

    seq: int
    received: datetime.datetime
    entry: Entry


class StoredProfile(Struct, frozen=True):
    """A sample's profile: its entry, and the call that was issued."""

    seq: int
    details: Details
    record: Record

    @property
    def reference(self) -> bool:
        return self.record.reference


class Flagged(Struct, frozen=True, omit_defaults=True):
    """A flag that stands, with its evidence in words.

    ``raised`` is the journal's last entry at the time. The flag is erased with the ``other``
    sample, which the reason names.
    """

    flag: Flag
    reason: str
    raised: int
    other: str | None = None


class ControlResult(Struct, frozen=True, kw_only=True):
    """A control beside its material's earlier runs.

    ``z`` is its place on the Levey-Jennings chart, and it fails above ``limit``.
    """

    outcome: Literal["passed", "failed", "not_made"]
    reason: str
    cause: Literal["swap", "shift"] | None = None
    earlier_runs: int = 0
    distance: float | None = None
    z: float | None = None
    limit: float | None = None


Sought = Literal["nothing", "copies", "reruns"]
"""How far the search for a sample's duplicates could go. That for re-runs finds copies too."""


class StoredSample(Struct):
    """A sample, with the label and the outcome that stand. They may wait for the ``profile``.

    ``flags`` are those that stand now, and the call keeps those that it was issued with.
    ``copy_of`` is the first sample of the same specimen. A ``redundant`` one is not learned or
    scored. Only a control has a ``comparison``, and a ``locked`` sample is of the gate's cohort.
    """

    sample_id: str
    profile: StoredProfile | None = None
    labelled: Labelled | None = None
    outcome: FollowedUp | None = None
    flags: tuple[Flagged, ...] = ()
    sought: Sought | None = None
    copy_of: str | None = None
    redundant: bool = False
    comparison: ControlResult | None = None
    locked: bool = False
    reviewed: Reviewed | None = None
    labelled_beforehand: bool = False
    """Whether the label that stands came with the profile or before it."""
    new_class: bool = False
    """Whether it was called or labelled as a class that the model was not trained on."""
    model_hash: str | None = None
    """The SHA-256 of the model that made its call, which may be gone when its report is printed."""

    @property
    def label(self) -> str | None:
        return self.labelled.label if self.labelled else None

    @property
    def is_standard(self) -> bool:
        """Whether it is a control or a locked sample, and so no part of the stream."""
        return self.locked or self.comparison is not None

    @property
    def is_duplicate(self) -> bool:
        """Whether it repeats an earlier profile of another patient."""
        return any(f.flag == "duplicate" and f.other == self.copy_of for f in self.flags)

    @property
    def doubtful(self) -> bool:
        """Whether the model doubts the label, and nobody has confirmed it."""
        return self.labelled is not None and self.labelled.doubtful


class StoredEvent(Struct, frozen=True):
    """An event as it was reported, numbered from 1."""

    id: int
    kind: EventKind
    position: int
    evidence: dict[str, Any]

    def plain(self) -> Event:
        return Event(kind=self.kind, position=self.position, evidence=self.evidence)

    def flat(self) -> dict[str, Any]:
        """As it is written to events.jsonl and sent to readers."""
        return self.evidence | {"id": self.id, "kind": self.kind, "position": self.position}


class Rejection(Struct, frozen=True, kw_only=True):
    """A refused message, without its content. ``via`` is the route or the topic."""

    received: datetime.datetime
    via: str
    cause: str
    sample_id: str | None = None
    partition: int | None = None
    offset: int | None = None


class Counts(Struct, frozen=True):
    """Counts of the samples held. From ``scored`` on, they leave out a reference cohort."""

    source: str = ""
    run: str = ""
    samples: int = 0
    reference: int = 0
    labelled: int = 0
    scored: int = 0
    right: int = 0
    unclassified: int = 0
    waiting: int = 0
    distances: int = 0
    distance_sum: float = 0.0


class Version(Struct, frozen=True):
    """A retained model. It was the latest after the entry ``seq``."""

    version: int
    seq: int
    created: datetime.datetime
    samples: int
    labels: int
    classes: tuple[str, ...]
