"""Expression as a file has it: its axes are known, and its ids are not yet genes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading.options import Axis

TOTALS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
HTSEQ_ROWS = ("no_feature", "ambiguous", "too_low_aqual", "not_aligned", "alignment_not_unique")
SUMMARY_ROWS = frozenset(
    {"n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous"}
    | TOTALS
    | {start + name for start in ("", "__") for name in HTSEQ_ROWS}
)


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
    rows_are: Literal["exons", "transcripts", "probes"] | None = None
    """What the other columns say that the rows are, should a gene have several."""
    platform: str | None = None
    sheet: dict[str, list[str]] = field(default_factory=dict)
    """What the file itself says about its samples."""
    dropped_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def noting(self, note: str) -> "Matrix":
        return replace(self, notes=(*self.notes, note))

    def without_samples(self, positions: Collection[int]) -> "Matrix":
        kept = [at for at in range(len(self.sample_ids)) if at not in positions]
        if not kept:
            raise InputError("every one of its samples is left out")
        # A view spares the copy where only the last are left out.
        rows = slice(len(kept)) if kept[-1] < len(kept) else kept
        return replace(
            self,
            sample_ids=[self.sample_ids[at] for at in kept],
            values=self.values[rows],
            sheet={name: [cells[at] for at in kept] for name, cells in self.sheet.items()},
        )

    def without_ids(self, positions: Collection[int]) -> "Matrix":
        kept = np.delete(np.arange(len(self.ids)), list(positions))
        return replace(
            self,
            ids=[self.ids[at] for at in kept],
            values=self.values.take(kept, axis=1),
            lengths=None if self.lengths is None else self.lengths[kept],
        )


def check_sample_ids(sample_ids: Sequence[str], remedy: str = "") -> None:
    if "" in sample_ids:
        raise InputError(f"sample number {sample_ids.index('') + 1} has no id")
    repeated = [sample_id for sample_id, count in Counter(sample_ids).items() if count > 1]
    if repeated:
        raise InputError(f"duplicate sample id: {some(repeated)}{remedy}")
