"""Where the header, the ids and the numbers of a text table are."""

from dataclasses import dataclass
from statistics import median_high

from oncodrift.errors import InputError
from oncodrift.profiles.genes import Kind, read_id
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.cells import COMMENTS, find_delimiter, split_cells, trimmed
from oncodrift.profiles.reading.tables.grid import holds_words
from oncodrift.profiles.reading.tables.headings import described_columns, heads_ids
from oncodrift.profiles.reading.tables.numbers import is_empty, looks_numeric

Rows = dict[int, list[str]]
"""Filled rows without their empty last cells, by position in the file."""


@dataclass(frozen=True, slots=True)
class TableLayout:
    delimiter: str
    headings: list[str]
    text: list[int]
    """The positions of the columns that hold no expression."""
    start: int
    """The position of the first line of values."""
    headed: bool = True


def find_layout(head: list[str], options: ReadOptions) -> TableLayout:
    delimiter = find_delimiter(head)
    limits.check_shape(1, max(line.count(delimiter) for line in head) if head else 0)
    split = ((at, trimmed(split_cells(line, delimiter))) for at, line in enumerate(head))
    rows = {at: cells for at, cells in split if cells and not cells[0].startswith("!")}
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
        start = next(
            at for at, cells in table.items() if _holds_numbers(cells) or _starts_with_gene(cells)
        )
        return TableLayout(delimiter, [""] * width, [0], start, headed=False)
    body = [cells for at, cells in table.items() if at > header]
    if not body:
        raise InputError("it has a header and no rows")
    headings = _headings(rows[header], body)
    return TableLayout(delimiter, headings, _text_columns(headings, body, options), header + 1)


def _is_remark(cells: list[str], line: str) -> bool:
    """A sample may be called #12, but then numbers follow."""
    numbers = len(cells) > 1 and all(looks_numeric(cell) or is_empty(cell) for cell in cells[1:9])
    return line.lstrip('"').startswith(COMMENTS) and not numbers


def _holds_numbers(cells: list[str]) -> bool:
    return any(map(looks_numeric, cells[1:12] + cells[1:][-12:]))


def _starts_with_gene(cells: list[str]) -> bool:
    return read_id(cells[0])[1] in (Kind.SYMBOL, Kind.ENSEMBL)


def _find_header(rows: Rows, table: Rows, width: int) -> int | None:
    """The row that names the columns. It may look like numbers, and titles may stand above it."""
    wide = {at: cells for at, cells in rows.items() if len(cells) >= max(2, width - 1)}
    first = next(at for at, cells in wide.items() if at in table and _holds_numbers(cells))
    # A title may hold numbers too, so a row just below it may still be the header.
    near = [at for at in wide if at <= first + 3]
    named = [at for at in near if rows[at][0] and heads_ids(rows[at][0])]
    if named:
        return max([at for at in named if at <= first] or named)
    above = [at for at in near if at < first and at in table]
    if rows[first][0].upper() == "N_UNMAPPED":
        return None
    if width == 2 and rows[first][0]:
        # One word above ids and values is R's header; a title has spaces.
        words = [at for at in table if at < first and " " not in rows[at][0]]
        return next((at for at in above or words[-1:] if not _starts_with_gene(rows[at])), None)
    if not above and len(rows[first]) >= width and _starts_with_gene(rows[first]):
        raise InputError("its first row holds a gene; add a header that names the samples")
    return next((at for at in above if not rows[at][0]), [*above, first][0])


def _headings(header: list[str], body: list[list[str]]) -> list[str]:
    """R's ``write.table`` gives the row names no heading, so its header is one cell short."""
    longer = sum(len(cells) == len(header) + 1 for cells in body)
    names_its_ids = header[0] and heads_ids(header[0]) and looks_numeric([*body[0], ""][1])
    if longer > len(body) / 2 and not names_its_ids:
        return ["", *header]
    return [header[0].lstrip("# "), *header[1:]]


def _text_columns(headings: list[str], body: list[list[str]], options: ReadOptions) -> list[int]:
    text = described_columns(headings, options)
    indent = min(next(i for i, cell in enumerate(cells) if cell) for cells in [headings, *body])
    text.update(range(indent))
    # Ids may stand in a later column, but then that column's heading says so.
    if heads_ids(headings[0]) or not any(heads_ids(headings[i]) for i in text if headings[i]):
        text.add(indent)
    for position, heading in enumerate(headings):
        if heading and position < len(body[0]) and body[0][position][:1].isdigit():
            continue
        column = [cells[position] for cells in body if position < len(cells)]
        if holds_words(column) or not (heading or any(column)):
            text.add(position)
    return sorted(text)


def _gct_layout(rows: Rows, delimiter: str) -> TableLayout:
    """GCT 1.3 states how many columns and rows of annotation it has; 1.2 has one column."""
    positions = list(rows)
    sizes = rows[positions[1]] if len(rows) > 3 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError("the second line of a GCT file must give its rows and columns")
    about_genes, about_samples = map(int, sizes[2:] or (1, 0))
    header = rows[positions[2]]
    last = positions[min(2 + about_samples, len(rows) - 1)]
    return TableLayout(delimiter, header, list(range(min(about_genes + 1, len(header)))), last + 1)
