"""A table as any file holds it, before its rows and columns have a meaning."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.headings import (
    ANNOTATION,
    NEUTRAL_HEADING,
    described_columns,
    heading_key,
    heads_ids,
)
from oncodrift.profiles.reading.tables.numbers import (
    MARKS,
    find_mark,
    is_empty,
    looks_numeric,
    parse_numbers,
)

DECIMAL = re.compile(r"-?\d+[.,]\d+")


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

    def text_under(self, *keys: str) -> list[str] | None:
        """The first text column whose ``heading_key`` is one of these."""
        return next((cells for name, cells in self.text.items() if heading_key(name) in keys), None)


def holds_words(cells: Sequence[str]) -> bool:
    """Whether a column is text. A stray word among numbers is a mistake, and is reported."""
    if cells and looks_numeric(cells[0]):
        return False
    filled = [cell for cell in cells if not is_empty(cell)]
    words = [cell for cell in filled if not looks_numeric(cell) and cell[0].isalpha()]
    return len(words) >= 2 and len(words) > 0.8 * len(filled)


def _numbers_rows(first: tuple[str, list[str]], second: tuple[str, list[str]]) -> bool:
    """Whether the first text column only counts the rows, and the second has the ids."""
    (heading, numbers), (name, cells) = first, second
    unnamed = heading_key(heading) != "id" and NEUTRAL_HEADING.fullmatch(heading_key(heading))
    distinct = len(set(cells)) > max(2, 0.9 * len(cells)) and not ANNOTATION.fullmatch(
        heading_key(name)
    )
    counts = numbers[0] in ("0", "1") and all(map(str.isdecimal, numbers))
    return bool(unnamed) and counts and (heads_ids(name) or distinct)


def make_grid(
    container: str, text: list[tuple[str, list[str]]], columns: list[str], values: Values
) -> Grid:
    """Take the ids from the first text column that is no row number and no annotation."""
    if not columns:
        raise InputError("it has no column of numbers")
    text = [(heading, cells) for heading, cells in text if any(cells)]
    if not text:
        raise InputError("it has no column of sample or gene ids")
    if len(text) > 1 and _numbers_rows(*text[:2]):
        text = text[1:]
    described = [bool(ANNOTATION.fullmatch(heading_key(heading))) for heading, _ in text]
    corner, ids = text.pop(described.index(False) if False in described else 0)
    if not heads_ids(corner) and sum(bool(DECIMAL.fullmatch(i)) for i in ids) > len(ids) / 4:
        raise InputError("its first column holds values, where sample or gene ids should be")
    return Grid(container, corner, ids, columns, values, dict(text))


def typed_grid(
    container: str,
    headings: list[str],
    numeric: list[bool],
    read_text: Callable[[list[int]], list[list[str]]],
    read_values: Callable[[list[int]], Values],
    options: ReadOptions,
) -> Grid:
    """A grid from columns that have types. Numbers that are stored as text still count."""
    described = described_columns(headings, options)
    described |= {0} if heads_ids(headings[0]) or not numeric[0] else set()
    others = [i for i, number in enumerate(numeric) if i in described or not number]
    cells = dict(zip(others, read_text(others), strict=True))
    text = [i for i in others if i in described or holds_words(cells[i][:200])]
    if not text and others:
        text = others[:1]
    kept = sorted(set(range(len(headings))) - set(text))
    typed = [i for i in kept if i not in cells]
    values = read_values(typed)
    if len(typed) < len(kept):
        parsed = dict(zip(typed, values.T, strict=True))
        for i in kept:
            if i in cells:
                parsed[i] = _parse_column(headings[i], cells[i], cells[text[0]], options)
        values = np.array([parsed[i] for i in kept]).T
    return make_grid(
        container, [(headings[i], cells[i]) for i in text], [headings[i] for i in kept], values
    )


def _parse_column(heading: str, cells: list[str], ids: list[str], options: ReadOptions) -> Values:
    joined = "\n".join(" ".join(cell.split()) for cell in cells)
    mark = MARKS[options.decimal] or find_mark(joined, ",")
    return parse_numbers(joined, mark, lambda i: f"row {some([ids[i]])}, column {some([heading])}")
