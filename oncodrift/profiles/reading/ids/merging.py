"""From a matrix under a file's ids to one value for each gene."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from oncodrift.arrays import Ints, Values
from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.alignment import Plan, distinct_genes
from oncodrift.profiles.genes import Kind, Resolved, gene_names, known, read_ids, unversioned
from oncodrift.profiles.reading.formats.matrix import TOTALS, Matrix
from oncodrift.profiles.reading.ids.annotation import read_gene_map, read_lengths
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.units import FEWEST_GENES, HIGHEST_LOG

HTSEQ_ROWS = ("no_feature", "ambiguous", "too_low_aqual", "not_aligned", "alignment_not_unique")
SUMMARY_ROWS = frozenset(
    {"n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous"}
    | TOTALS
    | {start + name for start in ("", "__") for name in HTSEQ_ROWS}
)
TRANSCRIPT = re.compile(r"ENS[A-Z]{0,4}T\d{11}|[NX][MR]_\d+(\.\d+)?$", re.I)
GENCODE_NAME = re.compile(r"ENST[^|]+\|(ENSG[^|]+)\|")
PROBLEMS = {
    Kind.UNCLEAR_DATE: "spreadsheet dates that name no single gene, left out",
    Kind.OVERRIDDEN: "aliases beside their gene's current id, kept as plain names",
    Kind.AMBIGUOUS: "aliases of several genes, kept as plain names",
}


@dataclass(frozen=True, eq=False)
class GeneMerge:
    """How a list of ids becomes genes. ``targets`` has each id's gene, or -1 if it is left out."""

    genes: tuple[str, ...]
    targets: Ints
    kinds: Counter[str]
    summed: bool
    notes: tuple[str, ...]

    @cached_property
    def plan(self) -> Plan:
        return Plan.of(self.targets, len(self.genes))

    def apply(self, profile: Values) -> Values:
        if not self.summed:
            return profile if len(self.genes) == len(profile) else self.plan.apply(profile)
        used = (self.targets >= 0) & ~np.isnan(profile)
        if len(profile) >= FEWEST_GENES and 0 < profile[used].max(initial=0) <= HIGHEST_LOG:
            raise InputError("its transcripts seem to be logarithms, which cannot be summed")
        sums = np.bincount(self.targets[used], profile[used], len(self.genes)).astype(np.float32)
        sums[np.bincount(self.targets[used], minlength=len(sums)) == 0] = np.nan
        return sums


class GeneMerger:
    """Remembers its last merge, since the files of one folder have the same ids."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._last: tuple[object, GeneMerge] | None = None

    def merge_for(self, matrix: Matrix) -> GeneMerge:
        key = matrix.ids, matrix.platform, matrix.transcripts, matrix.transcript_genes
        if self._last is None or self._last[0] != key:
            self._last = key, self._make(matrix)
        return self._last[1]

    @cached_property
    def lengths(self) -> dict[str, float] | None:
        return read_lengths(Path(self._options.lengths)) if self._options.lengths else None

    def _make(self, matrix: Matrix) -> GeneMerge:
        rows = [i for i, given in enumerate(matrix.ids) if given.lower() not in SUMMARY_ROWS]
        ids = [matrix.ids[i] for i in rows]
        transcript_ids = bool(ids and TRANSCRIPT.match(ids[len(ids) // 2]))
        mapped = self._map(matrix, rows, ids)
        readings = read_ids(mapped or _marked_probes(ids, matrix.platform))
        genes, found = distinct_genes([name for name, _ in readings])
        if not genes:
            raise InputError(f"none of its ids ({some(matrix.ids)}) names a gene")
        targets = np.full(len(matrix.ids), -1)
        targets[rows] = found
        summed = (matrix.transcripts or transcript_ids) and mapped is not None
        notes = list(_notes(ids, readings, mapped is not None))
        if len(rows) < len(matrix.ids):
            summaries = [given for given in matrix.ids if given.lower() in SUMMARY_ROWS]
            notes.append(counted("summary rows, left out", summaries))
        if repeated := [genes[i] for i in np.flatnonzero(np.bincount(found[found >= 0]) > 1)]:
            rule = "summed" if summed else "highest value kept"
            notes.append(counted(f"genes with several ids, {rule}", repeated))
        if mapped is None and transcript_ids:
            notes.append("the ids are transcripts; --gene-map would sum them to genes")
        return GeneMerge(
            genes, targets, Counter(kind for _, kind in readings), summed, tuple(notes)
        )

    def _map(self, matrix: Matrix, rows: list[int], ids: list[str]) -> list[str] | None:
        """The gene of each probe or transcript, or None if the ids stand as they are."""
        if path := self._options.gene_map:
            # One command may read arrays beside cohorts that need no map.
            if _are_human_genes(ids):
                return None
            genes = read_gene_map(Path(path), ids)
            mapped = [genes.get(unversioned(given), "") for given in ids]
            if not any(mapped):
                raise InputError(
                    f"none of its ids ({some(ids)}) is in {path} ({some(sorted(genes))})"
                )
            return mapped
        if matrix.transcript_genes:
            return [matrix.transcript_genes[i] for i in rows]
        if ids and GENCODE_NAME.match(ids[0]):
            return [match[1] if (match := GENCODE_NAME.match(given)) else given for given in ids]
        return None


def _are_human_genes(ids: list[str]) -> bool:
    """Bare numbers do not count, since they may be probes."""
    chosen = ids[:: len(ids) // 300 + 1]
    names = gene_names([given for given in chosen if not given.isdigit()])
    return sum((name or "").upper() in known(Kind.SYMBOL) for name in names) > len(chosen) / 2


def _marked_probes(ids: list[str], platform: str | None) -> list[str]:
    """A GEO platform may number its probes, and those numbers are not Entrez ids."""
    return [f"{platform}:{i}" if i.isdigit() else i for i in ids] if platform else ids


def _notes(ids: list[str], readings: list[Resolved], mapped: bool) -> Iterator[str]:
    empty = (
        "ids without a single gene in the map, left out"
        if mapped
        else "rows without an id, left out"
    )
    problems = PROBLEMS | {Kind.EMPTY: empty}
    found = [
        (given, kind) for given, (_, kind) in zip(ids, readings, strict=True) if kind in problems
    ]
    for problem, text in problems.items():
        if names := [given for given, kind in found if kind == problem]:
            yield counted(text, names)
