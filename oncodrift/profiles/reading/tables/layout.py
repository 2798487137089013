"""Where the header, the ids and the numbers of a text table are."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median_high

from oncodrift.errors import InputError
from oncodrift.profiles.genes import Kind, read_id
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.options import DEFAULTS, ReadOptions
from oncodrift.profiles.reading.tables.cells import COMMENTS, find_delimiter, split_cells, trimmed
from oncodrift.profiles.reading.tables.columns import join_header_rows, sort_columns
from oncodrift.profiles.reading.tables.grid import holds_words, numeric_columns
from oncodrift.profiles.reading.tables.headings import (
    GENE_HEADING,
    heading_key,
    heads_ids,
    names_a_gene,
    share_of_genes,
)
from oncodrift.profiles.reading.tables.non_genes import clinical_names, unusual_names
from oncodrift.profiles.reading.tables.numbers import is_empty, looks_numeric

Rows = dict[int, list[str]]
"""Filled rows without their empty last cells, by position in the file."""


@dataclass(frozen=True, slots=True)
class TableLayout:
    """How the lines of a text table are split, and what their cells are."""

    delimiter: str
    headings: list[str]
    text: list[int]
    """The positions of the columns that hold no expression."""
    numeric: list[int]
    """The positions of the columns that do. Any others are not read."""
    start: int
    """The position of the first line of values."""
    headed: bool = True
    about_columns: dict[str, list[str]] = field(default_factory=dict)
    """Rows of words below the header, by their first cell."""


def find_layout(head: list[str], options: ReadOptions) -> TableLayout:
    delimiter = find_delimiter(head)
    limits.check_shape(1, max(line.count(delimiter) for line in head) if head else 0)
    split = ((at, trimmed(split_cells(line, delimiter))) for at, line in enumerate(head))
    rows = {at: cells for at, cells in split if cells and not cells[0].startswith("!")}
    from_geo = any(line.startswith("!series_matrix_table_begin") for line in head)
    if from_geo and len(rows) < 2:
        raise InputError(
            "it is a GEO series matrix without values, as for RNA-seq. Read the series' file of "
            "counts, and give this one with --samples"
        )
    if not rows:
        raise InputError("it is empty")
    if next(iter(rows.values())) in (["#1.2"], ["#1.3"]):
        return _gct_layout(rows, delimiter)
    table = {at: cells for at, cells in rows.items() if not _is_remark(cells, head[at])}
    width = median_high([len(cells) for cells in table.values() if _holds_numbers(cells)] or [0])
    header = _find_header(rows, table, width) if width else None
    if not width:
        header = next((at for at, cells in table.items() if len(cells) > 1), None)
        if header is None or header == max(table):
            raise InputError("it has no row with an id and numbers")
    if header is None:
        return _headless_layout(table, width, delimiter, options)
    if from_geo:
        # GEO describes its samples by position, so columns are dropped only after that is read.
        options = DEFAULTS
    names, about, last = _header_rows(rows[header], header, table, options)
    body = [cells for at, cells in table.items() if at > last]
    if not body:
        raise InputError("it has a header and no rows")
    headings = _headings(names, body)
    text, numeric = _sorted_columns(headings, body, options)
    padding = [""] * len(headings)
    about = {name: [(cells + padding)[at] for at in numeric] for name, cells in about.items()}
    return TableLayout(delimiter, headings, text, numeric, last + 1, about_columns=about)


def _headless_layout(table: Rows, width: int, delimiter: str, options: ReadOptions) -> TableLayout:
    start = next(
        at for at, cells in table.items() if _holds_numbers(cells) or _starts_with_gene(cells)
    )
    body = [cells for at, cells in table.items() if at >= start and not cells[0].startswith("__")]
    body = body or [table[start]]
    headings = [""] * width
    text, numeric = _sorted_columns(headings, body, options) if width > 2 else ([0], [1])
    if len(numeric) > 1 and body[0][0].upper() != "N_UNMAPPED":
        raise InputError(
            "its first row holds a gene; add a header that names the samples, or give the number "
            "of one sample's column with --value-column"
        )
    return TableLayout(delimiter, headings, text, numeric, start, headed=False)


def _header_rows(
    names: list[str], header: int, table: Rows, options: ReadOptions
) -> tuple[list[str], dict[str, list[str]], int]:
    """The headings, any other rows that describe the columns, and the position of the last row."""
    below: Rows = {}
    for at, cells in table.items():
        if at > header:
            later = (row for position, row in table.items() if position > at)
            if not (_describes_columns(cells, later) or _is_clinical_row(cells, table)):
                break
            below[at] = cells
    else:
        below = {}
    last = max(below, default=header)
    others = [cells for cells in below.values() if len(cells) > 1]
    above = table.get(max((at for at in table if at < header), default=-1), [""])
    if (
        others
        and not _holds_numbers(others[0])
        and (joined := join_header_rows(names, others[0], options))
    ):
        names, others = joined, others[1:]
    elif len(above) > 1 and _may_name_samples(above, names):
        if joined := join_header_rows(above, names, options):
            names = joined
        elif len(set(above)) == len(above) == len(names) and len(set(names[1:])) <= len(names) / 2:
            names = [names[0], *above[1:]]
    about = {cells[0] or f"row {at}": cells for at, cells in enumerate(others, 2)}
    # pandas puts the name of the ids in a row of its own.
    corner = next((cells[0] for cells in below.values() if len(cells) == 1), names[0])
    return [corner, *names[1:]], about, last


def _describes_columns(cells: list[str], later: Iterable[list[str]]) -> bool:
    """Whether a row below the header has words where ``later`` rows have their numbers."""
    if len(cells) == 1:
        return heads_ids(cells[0])
    if looks_numeric(cells[0]) or _holds_numbers(cells) or names_a_gene(cells[0]):
        return False
    values = next(filter(_holds_numbers, later), [])
    above = [cell for cell, value in zip(cells, values, strict=False) if looks_numeric(value)]
    words = [cell for cell in above if not (is_empty(cell) or looks_numeric(cell))]
    return 2 * len(words) >= max(1, len(above))


def _is_clinical_row(cells: list[str], table: Rows) -> bool:
    clinical = clinical_names(cells[:1], unusual_names(cells[:1]), any_words=False)
    return bool(clinical) and share_of_genes([row[0] for row in table.values()]) > 0.5


def _may_name_samples(above: list[str], header: list[str]) -> bool:
    """Whether the row above the header may be part of it, and is no title."""
    if GENE_HEADING.fullmatch(heading_key(above[0])):
        return True
    return heads_ids(above[0]) and 2 * len(set(header[1:])) <= len(header)


def _is_remark(cells: list[str], line: str) -> bool:
    """A sample may be called #12, but then numbers follow."""
    numbers = len(cells) > 1 and all(looks_numeric(cell) or is_empty(cell) for cell in cells[1:9])
    return line.lstrip('"').startswith(COMMENTS) and not numbers


def _holds_numbers(cells: list[str]) -> bool:
    return any(map(looks_numeric, cells[1:12] + cells[1:][-12:]))


def _starts_with_gene(cells: list[str]) -> bool:
    return read_id(cells[0])[1] in (Kind.SYMBOL, Kind.ENSEMBL)


def _starts_a_header(cells: list[str]) -> bool:
    # BED's header is written as a remark.
    return bool(cells[0]) and (heads_ids(cells[0]) or cells[0].casefold() in ("#chr", "#chrom"))


def _is_like_the_next(first: int, table: Rows) -> bool:
    """Whether the first row is words and one number, just as the row below, and so no header."""
    cells, below = table[first], next((row for at, row in table.items() if at > first), [])
    numbers = list(map(looks_numeric, cells))
    alike = sum(numbers) == 1 and numbers == list(map(looks_numeric, below))
    return alike and not any(map(heads_ids, cells))


def _find_header(rows: Rows, table: Rows, width: int) -> int | None:
    """The row that names the columns. It may look like numbers, and titles may stand above it."""
    wide = {at: cells for at, cells in rows.items() if len(cells) >= max(2, width - 1)}
    first = next(at for at, cells in wide.items() if at in table and _holds_numbers(cells))
    # A title may hold numbers too, so a row just below it may still be the header.
    near = [at for at in wide if at <= first + 3]
    named = [at for at in near if _starts_a_header(rows[at])]
    if named:
        return max([at for at in named if at <= first] or named)
    above = [at for at in near if at < first and at in table]
    if rows[first][0].upper() == "N_UNMAPPED":
        return None
    if width == 2 and rows[first][0]:
        # One word above ids and values is R's header; a title has spaces.
        words = [at for at in table if at < first and " " not in rows[at][0]]
        return next((at for at in above or words[-1:] if not _starts_with_gene(rows[at])), None)
    may_be_values = not above and len(rows[first]) >= width
    if may_be_values and (_starts_with_gene(rows[first]) or _is_like_the_next(first, table)):
        return None
    return next((at for at in above if not rows[at][0]), [*above, first][0])


def _headings(header: list[str], body: list[list[str]]) -> list[str]:
    """R's ``write.table`` gives the row names no heading, so its header is one cell short."""
    longer = sum(len(cells) == len(header) + 1 for cells in body)
    names_its_ids = header[0] and heads_ids(header[0]) and looks_numeric([*body[0], ""][1])
    if longer > len(body) / 2 and not names_its_ids:
        return ["", *header]
    # Where every second column has no heading, the last has none either.
    unnamed = [""] if longer > len(body) / 2 and header[2:3] == [""] else []
    return [header[0].lstrip("# "), *header[1:], *unnamed]


def _sorted_columns(
    headings: list[str], body: list[list[str]], options: ReadOptions
) -> tuple[list[int], list[int]]:
    """The positions of the text columns, and of the numeric ones."""
    text, unread = sort_columns(headings, options)
    filled = filter(any, [headings, *body])
    indent = min(next(i for i, cell in enumerate(cells) if cell) for cells in filled)
    text.update(range(indent))
    # Ids may stand in a later column, but then that column's heading says so.
    if heads_ids(headings[0]) or not any(heads_ids(headings[i]) for i in text if headings[i]):
        text.add(indent)
    for position, heading in enumerate(headings):
        if heading and position < len(body[0]) and body[0][position][:1].isdigit():
            continue
        column = [cells[position] for cells in body if position < len(cells)]
        if holds_words(column, heading) or not (heading or any(column)):
            text.add(position)
    return sorted(text - unread), numeric_columns(headings, text | unread, options)


def _gct_layout(rows: Rows, delimiter: str) -> TableLayout:
    """GCT 1.3 states how many columns and rows of annotation it has; 1.2 has one column."""
    positions = list(rows)
    sizes = rows[positions[1]] if len(rows) > 3 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError("the second line of a GCT file must give its rows and columns")
    about_genes, about_samples = map(int, sizes[2:] or (1, 0))
    header = rows[positions[2]]
    last = positions[min(2 + about_samples, len(rows) - 1)]
    positions = list(range(len(header)))
    text, numeric = positions[: about_genes + 1], positions[about_genes + 1 :]
    return TableLayout(delimiter, header, text, numeric, last + 1)
