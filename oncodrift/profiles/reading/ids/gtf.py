"""The genes of transcripts, and the lengths of genes, from a GTF."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.profiles.reading.tables.lines import read_lines

ATTRIBUTES = {
    name: re.compile(rf'\b{name} "([^"]*)"')
    for name in ("transcript_id", "gene_id", "ref_gene_id", "gene_name", "ref_gene_name")
}


def is_gtf(path: Path) -> bool:
    return ".gtf" in map(str.lower, path.suffixes[-2:])


def _exons(path: Path) -> Iterator[tuple[str, int, int, str]]:
    """The sequence, first base, last base and attributes of each exon."""
    for number, line in enumerate(read_lines(path), 1):
        if "\texon\t" in line and not line.startswith("#"):
            cells = line.split("\t")
            if len(cells) < 9 or not (cells[3].isdecimal() and cells[4].isdecimal()):
                raise InputError(f"line {number} is not GTF")
            yield cells[0], int(cells[3]), int(cells[4]), cells[8]


def _attribute(attributes: str, name: str) -> str:
    match = ATTRIBUTES[name].search(attributes)
    return match[1] if match else ""


def transcript_table(path: Path) -> list[tuple[str, ...]]:
    """Columns of the transcripts and of each name for their genes, under their headings."""
    rows: dict[str, list[str]] = {}
    for *_, attributes in _exons(path):
        transcript = _attribute(attributes, "transcript_id")
        if transcript not in rows:
            rows[transcript] = [_attribute(attributes, name) for name in ATTRIBUTES]
    return list(zip(ATTRIBUTES, *rows.values(), strict=True))


def exon_lengths(path: Path) -> tuple[list[tuple[str, ...]], list[float]]:
    """The bases that any exon of the gene covers, as featureCounts has it.

    A gene on several contigs has a length for each. The longest come first, and are the ones used.
    """
    exons: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)
    symbols: dict[str, str] = {}
    for sequence, start, end, attributes in _exons(path):
        gene = _attribute(attributes, "gene_id")
        exons[gene, sequence].add((start, end))
        if gene not in symbols:
            symbols[gene] = _attribute(attributes, "gene_name")
    lengths = {place: _covered(spans) for place, spans in exons.items()}
    places = sorted(lengths, key=lengths.__getitem__, reverse=True)
    ids = tuple(gene for gene, _ in places)
    return [ids, tuple(symbols[gene] for gene in ids)], [lengths[place] for place in places]


def _covered(exons: set[tuple[int, int]]) -> float:
    bases = reach = 0
    for start, end in sorted(exons):
        bases += max(0, end - max(reach, start - 1))
        reach = max(reach, end)
    return bases
