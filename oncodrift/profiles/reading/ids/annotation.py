"""Gene maps, gene lengths and gene lists, from a table or a GTF."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, takewhile, zip_longest
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.genes import Kind, gene_names, read_id, unversioned
from oncodrift.profiles.reading.file_errors import naming_file
from oncodrift.profiles.reading.ids.gtf import exon_lengths, is_gtf, transcript_table
from oncodrift.profiles.reading.options import as_path
from oncodrift.profiles.reading.tables.cells import COMMENTS
from oncodrift.profiles.reading.tables.columns import required_column
from oncodrift.profiles.reading.tables.headings import GENE_HEADING, heading_key, heads_ids
from oncodrift.profiles.reading.tables.lines import PARQUET, read_lines, read_rows, rows_of
from oncodrift.profiles.reading.tables.numbers import is_empty, looks_numeric, to_number

CELLS_LOOKED_AT = 500


def _columns(rows: list[list[str]]) -> list[tuple[str, ...]]:
    """A table's columns, without titles and remarks. A header stays as their first cell."""
    rows = [row for row in rows if not row[0].startswith((*COMMENTS, "^"))]
    rows = [row for row in rows if sum(map(bool, row)) > 1]
    if not rows:
        raise InputError("it needs two columns or more")
    return list(zip_longest(*rows, fillvalue=""))


def read_gene_map(
    path: Path, ids: Collection[str], platform: str | None = None, column: str | None = None
) -> tuple[dict[str, str], str]:
    """The gene of each probe or transcript that has just one, and the column that gave it.

    The keys are ``unversioned``. ``platform`` picks a table of a GEO family file.
    """
    with naming_file(path):
        columns = transcript_table(path) if is_gtf(path) else _columns(_map_rows(path, platform))
        keys = set(map(unversioned, ids))
        given = max(columns, key=lambda cells: len(keys.intersection(map(unversioned, cells))))
        rows = [row for row, cell in enumerate(given) if unversioned(cell) in keys]
    if not rows:
        raise InputError(f"none of its ids ({some(ids)}) is in {path} ({some(given)})")
    with naming_file(path):
        headed = rows[0] > 0 and not any(_is_gene(cells[0], False) for cells in columns)
        headings = [
            cells[0] if headed and cells[0] else f"column {at}"
            for at, cells in enumerate(columns, 1)
        ]
        if column:
            chosen = required_column(headings, column, "--map-column")
        else:
            others = {at: cells for at, cells in enumerate(columns) if cells is not given}
            chosen = _gene_column(others, headings, rows[:: len(rows) // CELLS_LOOKED_AT + 1])
    genes: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        genes[unversioned(given[row])].update(_genes_in(columns[chosen][row]))
    return {key: names.pop() for key, names in genes.items() if len(names) == 1}, headings[chosen]


def _map_rows(path: Path, platform: str | None) -> list[list[str]]:
    """Of a GEO family file, which goes on to every sample's values, only the platform's table."""
    if path.suffix.lower() in PARQUET:
        return read_rows(path)
    lines = read_lines(path)
    first = next(lines, "")
    lines = chain([first], lines)
    if first.startswith("^"):
        tables = dict(_platform_tables(lines))
        if tables:
            return rows_of(iter(tables.get(platform or "", next(iter(tables.values())))))
        lines = read_lines(path)
    return rows_of(lines)


def _platform_tables(lines: Iterator[str]) -> Iterator[tuple[str, list[str]]]:
    name = ""
    for line in takewhile(lambda line: not line.upper().startswith("^SAMPLE"), lines):
        if line.upper().startswith("^PLATFORM"):
            name = line.partition("=")[2].strip()
        elif line.lower().startswith("!platform_table_begin"):
            yield name, list(takewhile(lambda row: not row.startswith("!platform_table"), lines))


def _genes_in(cell: str) -> set[str]:
    """The genes of a cell. Affymetrix joins them with ``///``, and their fields with ``//``."""
    genes = set()
    for entry in re.split("///" if "//" in cell else "[;,]", cell):
        fields = [field.strip() for field in entry.split("//")]
        # The fields start with an accession and the symbol.
        genes.add(fields[min(1, len(fields) - 1)])
    return {gene for gene in genes if not is_empty(gene.strip("-"))}


def _is_gene(given: str, numbers_count: bool) -> bool:
    kind = read_id(given)[1]
    if given.removesuffix(".0").isdigit():
        return numbers_count and kind is Kind.ENTREZ
    if kind is Kind.ENSEMBL:
        return re.match(r"ENS[A-Z]*G\d", given, re.I) is not None
    return kind in (Kind.SYMBOL, Kind.ENTREZ, Kind.DATE) or (kind is Kind.ALIAS and numbers_count)


def _gene_column(columns: dict[int, tuple[str, ...]], headings: list[str], rows: list[int]) -> int:
    """The column that gives most of these rows a known gene. Among near equals, headings decide."""
    known, filled, preference = {}, {}, {}
    for at, cells in columns.items():
        key = heading_key(headings[at])
        # Positions are numbers too, and many a number is some gene's Entrez id.
        of_genes = bool(re.search("gene|entrez|symbol|locuslink", key)) or len(columns) == 1
        genes = [found for row in rows if (found := _genes_in(cells[row]))]
        known[at] = sum(any(_is_gene(gene, of_genes) for gene in found) for found in genes)
        filled[at] = len(genes)
        usual = bool(GENE_HEADING.fullmatch(key)) and not key.startswith(("probe", "transcript"))
        preference[at] = "symbol" in key, usual
    best = max(known, key=known.__getitem__)
    if known[best] <= 0.2 * filled[best]:
        shown = some((headings[at] for at in columns), 12)
        raise InputError(
            f"none of its columns ({shown}) gives known genes; --map-column names one to use anyway"
        )
    good = [at for at in known if known[at] >= max(0.8 * filled[at], 0.5 * known[best])]
    return max(good or [best], key=lambda at: (preference[at], any(preference[at]) or known[at]))


def read_lengths(path: Path) -> dict[str, float]:
    """The length in bases of each gene, by its upper-case name."""
    with naming_file(path):
        id_columns, lengths = exon_lengths(path) if is_gtf(path) else _table_lengths(path)
    found: dict[str, float] = {}
    for ids in id_columns:
        for name, length in zip(gene_names(ids), lengths, strict=True):
            if name and length > 0:
                found.setdefault(name.upper(), length)
    return found


def _table_lengths(path: Path) -> tuple[list[tuple[str, ...]], list[float]]:
    columns = _columns(read_rows(path))
    named = [column for column in columns if "length" in heading_key(column[0])]
    if not named and len(columns) != 2:
        raise InputError(f"it has no column called length, only {some(c[0] for c in columns)}")
    cells = (named or columns[1:])[0]
    start = 0 if looks_numeric(cells[0]) else 1
    lengths = [to_number(cell, ".") for cell in cells[start:]]
    if None in lengths:
        gene = columns[0][lengths.index(None) + start]
        raise InputError(f"the length of {some([gene])} is not a number")
    id_columns = [columns[0], *(column for column in columns[1:] if heads_ids(column[0]))]
    return [ids[start:] for ids in id_columns], [length or 0 for length in lengths]


def read_genes(path: Path | str) -> tuple[str, ...]:
    """A panel's ids as typed: one to a line, all on one line, or in a table's column of genes.

    Parameters
    ----------
    path
        A text file, a workbook or a Parquet file.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "panel.txt").write_text("ESR1, PGR, ERBB2")
    ...     read_genes(f"{folder}/panel.txt")
    ('ESR1', 'PGR', 'ERBB2')
    """
    path = as_path(path)
    with naming_file(path):
        rows = [row for row in read_rows(path) if not row[0].startswith(COMMENTS)]
        header = [heading_key(cell) for cell in rows[0]] if rows else []
        column = next((i for i, key in enumerate(header) if GENE_HEADING.fullmatch(key)), None)
        if column is not None:
            ids = [row[column] for row in rows[1:] if column < len(row)]
        else:
            ids = rows[0] if len(rows) == 1 else [row[0] for row in rows]
        if not (genes := tuple(dict.fromkeys(filter(None, ids)))):
            raise InputError("it lists no gene")
    return genes
