"""A table as any file holds it, before its rows and columns have a meaning."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.columns import find_column, sort_columns, value_columns
from oncodrift.profiles.reading.tables.headings import (
    ANNOTATION,
    GENE_HEADING,
    ROW_NUMBER_HEADING,
    SAMPLE_HEADING,
    heading_key,
    heads_ids,
    names_a_gene,
    names_an_id,
)
from oncodrift.profiles.reading.tables.non_genes import CLINICAL_WORDS
from oncodrift.profiles.reading.tables.numbers import (
    MARKS,
    find_mark,
    is_empty,
    looks_numeric,
    parse_numbers,
)

DECIMAL = re.compile(r"-?\d+[.,]\d+")
SIGNS = frozenset("+-*=.")

Column = tuple[str, list[str]]
"""A heading and the cells under it."""


@dataclass(frozen=True, slots=True, eq=False)
class Grid:
    """``values`` is rows by numeric ``columns``; other columns are in ``text``, by heading."""

    container: str
    corner: str
    ids: list[str]
    columns: list[str]
    values: Values
    text: dict[str, list[str]] = field(default_factory=dict)
    comments: list[list[str]] = field(default_factory=list)
    """The rows above and below the table."""
    headed: bool = True
    unread: Sequence[str] = ()
    """The headings of the columns that were left out."""
    about_columns: dict[str, list[str]] = field(default_factory=dict)
    """Rows of words below the header, such as each sample's subtype."""
    notes: tuple[str, ...] = ()

    def text_under(self, *keys: str) -> list[str] | None:
        """The first text column whose ``heading_key`` is one of these."""
        return next((cells for name, cells in self.text.items() if heading_key(name) in keys), None)


def holds_words(cells: Sequence[str], heading: str = "") -> bool:
    """Whether a column is text. A stray word among numbers is a mistake, and is reported."""
    if cells and looks_numeric(cells[0]):
        return False
    filled = [cell for cell in cells if not is_empty(cell)]
    # A control is one sample in a hundred. With numbers under it, the heading names a sample.
    if heading.casefold() == "control" and not any(map(looks_numeric, filled)):
        return True
    # Strands, and fields that a tool leaves blank.
    if filled and SIGNS.issuperset(filled):
        return True
    words = [cell for cell in filled if not looks_numeric(cell) and cell[0].isalpha()]
    return len(words) >= 2 and len(words) > 0.8 * len(filled)


def _is_better_id(first: Column, later: Column) -> bool:
    """Whether a later text column has the ids, since the first only counts or groups the rows."""
    (heading, cells), (name, others) = first, later
    key, other_key = heading_key(heading), heading_key(name)
    usual = bool(GENE_HEADING.fullmatch(other_key) or SAMPLE_HEADING.fullmatch(other_key))

    def distinct(column: list[str]) -> bool:
        return len(set(column)) > 0.9 * len(column)

    if ROW_NUMBER_HEADING.fullmatch(key) and all(map(str.isdecimal, cells)):
        if min(map(int, cells)) > 1:
            return usual and distinct(others)
        named = len(others) > 2 and (names_an_id(name) or not looks_numeric(others[0]))
        return heads_ids(name) or (named and distinct(others))
    if key in ("id", "t_id") and cells[0] in ("0", "1"):
        counted = [str(int(cells[0]) + row) for row in range(len(cells))]
        return cells == counted and (key == "t_id" or (usual and distinct(others)))
    if GENE_HEADING.fullmatch(key) or (names_a_gene(cells[0]) and not looks_numeric(cells[0])):
        return False
    if not (usual or names_an_id(name)) or not distinct(others):
        return False
    clinical = looks_numeric(cells[0]) or any(map(CLINICAL_WORDS.fullmatch, key.split("_")))
    headed_as_ids = heads_ids(heading) or names_an_id(heading)
    return len(set(cells)) < len(cells) or (clinical and not headed_as_ids)


def _id_position(text: list[Column], options: ReadOptions) -> int:
    headings = [heading for heading, _ in text]
    chosen = options.sample_column
    if chosen and (found := find_column(headings, chosen, by_number=False)) is not None:
        return found
    plain = [at for at, name in enumerate(headings) if not ANNOTATION.fullmatch(heading_key(name))]
    best, *later = plain or [0]
    for position in later:
        if _is_better_id(text[best], text[position]):
            best = position
    return best


def make_grid(
    container: str,
    headings: list[str],
    text: dict[int, list[str]],
    numeric: list[int],
    values: Values,
    options: ReadOptions,
) -> Grid:
    """A grid from the text columns and the numeric ones, both by their position in the table.

    The ids are the first text column that holds no annotation, row numbers or groups.
    """
    if not numeric:
        raise InputError("it has no column of numbers")
    filled = {at: (headings[at], cells) for at, cells in text.items() if any(cells)}
    if not filled:
        raise InputError("it has no column of sample or gene ids")
    position = find_column(headings, options.id_column) if options.id_column else None
    if position is None:
        position = list(filled)[_id_position(list(filled.values()), options)]
    if position not in filled:
        raise InputError("the column that --id-column names is empty or left out")
    corner, ids = filled.pop(position)
    if not heads_ids(corner) and sum(bool(DECIMAL.fullmatch(i)) for i in ids) > len(ids) / 4:
        raise InputError(
            "its first column holds values, where sample or gene ids should be; "
            "--id-column names another"
        )
    others = {
        name or f"column {at + 1}": cells
        for at, (name, cells) in filled.items()
        if not _counts_rows(name, cells)
    }
    unread = sorted(set(range(len(headings))).difference(text, numeric))
    return Grid(
        container,
        corner,
        ids,
        [headings[at] for at in numeric],
        values,
        others,
        unread=[headings[at] or f"column {at + 1}" for at in unread],
    )


def _counts_rows(heading: str, cells: list[str]) -> bool:
    return bool(ROW_NUMBER_HEADING.fullmatch(heading_key(heading))) and "".join(cells).isdecimal()


def numeric_columns(headings: list[str], others: set[int], options: ReadOptions) -> list[int]:
    """The columns that are read as numbers: those of ``--value-column``, or all but ``others``."""
    chosen = value_columns(headings, options) or range(len(headings))
    return [position for position in chosen if position not in others]


def typed_grid(
    container: str,
    headings: list[str],
    numeric: list[bool],
    read_text: Callable[[list[int]], list[list[str]]],
    read_values: Callable[[list[int]], Values],
    options: ReadOptions,
) -> Grid:
    """A grid from columns that have types. Numbers that are stored as text still count."""
    described, unread = sort_columns(headings, options)
    if (heads_ids(headings[0]) or not numeric[0]) and 0 not in unread:
        described.add(0)
    others = [
        i for i, number in enumerate(numeric) if (i in described or not number) and i not in unread
    ]
    cells = dict(zip(others, read_text(others), strict=True))
    text = [i for i in others if i in described or holds_words(cells[i][:200], headings[i])]
    if not text and others:
        text = others[:1]
    kept = numeric_columns(headings, unread.union(text), options)
    typed = [i for i in kept if i not in cells]
    values = read_values(typed)
    if len(typed) < len(kept):
        parsed = dict(zip(typed, values.T, strict=True))
        for i in kept:
            if i in cells:
                parsed[i] = _parse_column(headings[i], cells[i], cells[text[0]], options)
        values = np.array([parsed[i] for i in kept]).T
    return make_grid(container, headings, {i: cells[i] for i in text}, kept, values, options)


def _parse_column(heading: str, cells: list[str], ids: list[str], options: ReadOptions) -> Values:
    joined = "\n".join(" ".join(cell.split()) for cell in cells)
    mark = MARKS[options.decimal] or find_mark(joined, ",")
    return parse_numbers(joined, mark, lambda i: f"row {some([ids[i]])}, column {some([heading])}")
