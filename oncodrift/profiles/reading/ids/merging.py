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
from oncodrift.profiles.reading.formats.matrix import SUMMARY_ROWS, Matrix
from oncodrift.profiles.reading.ids.annotation import read_gene_map, read_lengths
from oncodrift.profiles.reading.options import ReadOptions, Repeats
from oncodrift.profiles.units import FEWEST_GENES
from oncodrift.stats.scale import could_be_logs

TRANSCRIPT = re.compile(r"ENS[A-Z]{0,4}T\d{11}|[NX][MR]_\d+(\.\d+)?$", re.I)
EXON_BIN = re.compile(r"(?<=\d):E?\d{3}$")
FEWEST_REPEATED = 10
FEW_UNKNOWN = 20
"""A few unknown names among known genes may be no genes at all; hundreds are an old annotation."""
GENCODE_NAME = re.compile(r"ENST[^|]+\|(ENSG[^|]+)\|")
ROUTINE = {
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
        highest = profile[used].max(initial=0)
        if len(profile) >= FEWEST_GENES and highest > 0 and could_be_logs(highest):
            raise InputError(
                "its values seem to be logarithms, which cannot be summed to genes; "
                "--repeated-genes highest keeps each gene's highest"
            )
        sums = np.bincount(self.targets[used], profile[used], len(self.genes)).astype(np.float32)
        sums[np.bincount(self.targets[used], minlength=len(sums)) == 0] = np.nan
        return sums


class GeneMerger:
    """Makes the ``GeneMerge`` of each matrix. The files of a folder mostly share one."""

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
        mapped, about_map = self._map(matrix, rows, ids)
        notes = []
        readings = read_ids(mapped or _marked_probes(ids, matrix.platform))
        genes, found = distinct_genes([name for name, _ in readings])
        if not genes:
            raise InputError(f"none of its ids ({some(matrix.ids)}) names a gene")
        targets = np.full(len(matrix.ids), -1)
        targets[rows] = found
        rule, counts = self._options.repeated_genes, np.bincount(found[found >= 0])
        if not rule and mapped is None and _most_genes_repeat(matrix, ids, counts):
            rule, warning = _rule_for_repeats(matrix, ids, counts)
            notes.append(warning)
        if not rule and mapped is not None and (matrix.transcripts or transcript_ids):
            rule = "sum"
        repeated = [genes[i] for i in np.flatnonzero(counts > 1)]
        notes += _notes(ids, readings, mapped is not None, repeated, rule == "sum")
        if len(rows) < len(matrix.ids):
            summaries = [given for given in matrix.ids if given.lower() in SUMMARY_ROWS]
            notes.append(counted("summary rows, left out", summaries))
        if mapped is None and transcript_ids:
            notes.append("the ids are transcripts; --gene-map would sum them to genes")
        kinds: Counter[str] = Counter(kind for _, kind in readings)
        return GeneMerge(genes, targets, kinds, rule == "sum", (*notes, *about_map))

    def _map(
        self, matrix: Matrix, rows: list[int], ids: list[str]
    ) -> tuple[list[str] | None, list[str]]:
        """The gene of each probe or transcript, or None if the ids stand as they are, and notes."""
        if path := self._options.gene_map:
            # One command may read arrays beside cohorts that need no map.
            if _are_human_genes(ids):
                return None, []
            genes, column = read_gene_map(
                Path(path), ids, matrix.platform, self._options.map_column
            )
            if not genes:
                raise InputError(f"none of its ids ({some(ids)}) has a single gene in {path}")
            mapped = [genes.get(unversioned(given), "") for given in ids]
            column = column.removeprefix("column ")
            return mapped, [f"genes read from column {column} of {Path(path).name}"]
        if matrix.transcript_genes:
            return [matrix.transcript_genes[i] for i in rows], []
        if ids and GENCODE_NAME.match(ids[0]):
            return [match[1] if (match := GENCODE_NAME.match(i)) else i for i in ids], []
        return None, []


def _rows_are(matrix: Matrix, ids: list[str]) -> str | None:
    """DEXSeq numbers the exons of a gene in their ids."""
    return "exons" if EXON_BIN.search(ids[0]) else matrix.rows_are


def _most_genes_repeat(matrix: Matrix, ids: list[str], counts: Ints) -> bool:
    """Whether most genes come several times under one id, which the probes of a gene do not."""
    rows_are = _rows_are(matrix, ids)
    if 2 * np.count_nonzero(counts > 1) <= len(counts) or rows_are == "probes":
        return False
    if not rows_are and counts[counts > 1].sum() < FEWEST_REPEATED:
        return False
    return len({EXON_BIN.sub("", given) for given in ids}) < 1.1 * len(counts) + 1


def _rule_for_repeats(matrix: Matrix, ids: list[str], counts: Ints) -> tuple[Repeats, str]:
    """How to merge genes that mostly repeat, with a warning. Exons and transcripts add up."""
    first = matrix.values[0]
    whole = np.array_equal(first, first.round(), equal_nan=True) and not (first < 0).any()
    rows_are = _rows_are(matrix, ids)
    if rows_are == "transcripts":
        return "sum", "its rows are transcripts, which were summed to genes"
    if rows_are == "exons" and (whole or matrix.units == "counts"):
        return "sum", (
            "its rows are exons, as from featureCounts -f, and were summed to genes; a read over "
            "two exons may count twice, so counts by gene are better"
        )
    # An array that is labelled by symbol has fractions, and from one to many probes for a gene.
    irregular = np.bincount(counts).max() < 0.6 * len(counts) and (counts == 1).mean() > 0.2
    if not rows_are and not whole and irregular:
        return "highest", (
            "most genes have several rows, which were taken for probes; "
            "if they are exons or transcripts, give --repeated-genes sum"
        )
    raise InputError(
        "most of its genes have several rows. If these are of different samples, --sample-column "
        "names the column that tells them apart; if they are exons, transcripts or probes, give "
        "--repeated-genes sum or highest"
    )


def _are_human_genes(ids: list[str]) -> bool:
    """Bare numbers do not count, since they may be probes."""
    chosen = ids[:: len(ids) // 300 + 1]
    names = gene_names([given for given in chosen if not given.isdigit()])
    return sum((name or "").upper() in known(Kind.SYMBOL) for name in names) > len(chosen) / 2


def _marked_probes(ids: list[str], platform: str | None) -> list[str]:
    """A GEO platform may number its probes, and those numbers are not Entrez ids."""
    return [f"{platform}:{i}" if i.isdigit() else i for i in ids] if platform else ids


def _notes(
    ids: list[str], readings: list[Resolved], mapped: bool, repeated: list[str], summed: bool
) -> Iterator[str]:
    """A note for each kind of id that was left out, and one line for all that is routine."""
    empty = "ids without a single gene in the map" if mapped else "rows without an id"
    lost = {Kind.UNCLEAR_DATE: "spreadsheet dates that name no single gene", Kind.EMPTY: empty}
    by_kind: dict[Kind, list[str]] = {kind: [] for kind in (*lost, *ROUTINE, Kind.PLAIN)}
    # Nearly all ids are of these kinds, and comparing is much quicker than hashing an enum.
    usual = Kind.SYMBOL, Kind.ENSEMBL
    for given, (_, kind) in zip(ids, readings, strict=True):
        if kind not in usual and kind in by_kind:
            by_kind[kind].append(given)
    yield from (counted(f"{text}, left out", by_kind[k]) for k, text in lost.items() if by_kind[k])
    routine = {text: by_kind[kind] for kind, text in ROUTINE.items()}
    routine[f"genes with several ids, {'summed' if summed else 'highest value kept'}"] = repeated
    if not mapped and len(by_kind[Kind.PLAIN]) < min(FEW_UNKNOWN, len(ids) / 2):
        routine["unknown names, kept as genes"] = by_kind[Kind.PLAIN]
    if parts := [
        f"{text}: {len(names):,} ({some(names, 3)})" for text, names in routine.items() if names
    ]:
        yield "; ".join(parts)
