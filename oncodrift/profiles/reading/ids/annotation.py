"""Gene maps, gene lengths and gene lists, from a table or a GTF."""

from collections import defaultdict
from collections.abc import Collection
from itertools import zip_longest
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.genes import gene_names, unversioned
from oncodrift.profiles.reading.file_errors import naming_file
from oncodrift.profiles.reading.ids.gtf import exon_lengths, is_gtf, transcript_genes
from oncodrift.profiles.reading.options import as_path
from oncodrift.profiles.reading.tables.cells import COMMENTS
from oncodrift.profiles.reading.tables.headings import GENE_HEADING, heading_key, heads_ids
from oncodrift.profiles.reading.tables.lines import read_rows
from oncodrift.profiles.reading.tables.numbers import is_empty, looks_numeric, to_number


def _columns(path: Path) -> list[tuple[str, ...]]:
    """A table's columns, without titles and remarks. A header stays as their first cell."""
    rows = [row for row in read_rows(path) if not row[0].startswith((*COMMENTS, "^"))]
    rows = [row for row in rows if sum(map(bool, row)) > 1]
    if not rows:
        raise InputError("it needs two columns or more")
    return list(zip_longest(*rows, fillvalue=""))


def read_gene_map(path: Path, ids: Collection[str]) -> dict[str, str]:
    """The gene of each probe or transcript that has just one, by its ``unversioned`` id."""
    with naming_file(path):
        if is_gtf(path):
            pairs = transcript_genes(path)
        else:
            columns, keys = _columns(path), set(map(unversioned, ids))
            given = max(
                columns, key=lambda column: len(keys.intersection(map(unversioned, column)))
            )
            others = [column for column in columns if column is not given]
            pairs = set(zip(given, max(others, key=_names_genes), strict=True))
    genes: dict[str, set[str]] = defaultdict(set)
    for key, cell in pairs:
        genes[unversioned(key)].update(part.strip() for part in cell.split("///"))
    named = {key: {n for n in names if not is_empty(n.strip("-"))} for key, names in genes.items()}
    return {key: names.pop() for key, names in named.items() if len(names) == 1}


def _names_genes(column: tuple[str, ...]) -> tuple[bool, bool, bool]:
    key = heading_key(column[0])
    of_genes = bool(GENE_HEADING.fullmatch(key)) and not key.startswith(("probe", "transcript"))
    return "symbol" in key, of_genes, bool(key)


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
    columns = _columns(path)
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
