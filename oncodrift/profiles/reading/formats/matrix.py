"""Expression as a file has it: its axes are known, and its ids are not yet genes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading.options import Axis

TOTALS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


@dataclass(frozen=True, slots=True, eq=False)
class Matrix:
    """``values`` is samples by ids, and is the reader's own: later steps overwrite it."""

    format: str
    ids: list[str]
    sample_ids: list[str]
    values: Values
    genes_in: Axis = "rows"
    units: str | None = None
    lengths: Values | None = None
    transcript_genes: list[str] | None = None
    """The gene of each id, where a file of transcripts names it."""
    transcripts: bool = False
    platform: str | None = None
    sheet: dict[str, list[str]] = field(default_factory=dict)
    """What the file itself says about its samples."""
    notes: tuple[str, ...] = ()


def check_sample_ids(sample_ids: Sequence[str], remedy: str = "") -> None:
    if "" in sample_ids:
        raise InputError(f"sample number {sample_ids.index('') + 1} has no id")
    repeated = [sample_id for sample_id, count in Counter(sample_ids).items() if count > 1]
    if repeated:
        raise InputError(f"duplicate sample id: {some(repeated)}{remedy}")
