"""A text table or a worksheet as a grid, parsed a block of lines at a time."""

import sys
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.cells import COMMENTS, split_cells, take_head, trimmed
from oncodrift.profiles.reading.tables.grid import Grid, make_grid
from oncodrift.profiles.reading.tables.layout import TableLayout, find_layout
from oncodrift.profiles.reading.tables.lines import read_lines
from oncodrift.profiles.reading.tables.numbers import MARKS, THREADS, find_mark, parse_numbers
from oncodrift.profiles.reading.tables.workbooks import WORKBOOKS

BLOCK_CHARACTERS = 2**21
NARROW = 16
CONTAINERS = {"\t": "TSV", ",": "CSV", ";": "semicolon CSV", "|": "text", " ": "text"}


def read_delimited(path: Path, options: ReadOptions) -> Grid:
    lines = read_lines(path, options.worksheet)
    return parse_table(lines, options, workbook=path.suffix.lower() in WORKBOOKS)


def parse_table(lines: Iterator[str], options: ReadOptions, workbook: bool = False) -> Grid:
    head = take_head(lines)
    try:
        layout = find_layout(head, options)
    except InputError as error:
        remedy = "; --worksheet chooses another worksheet" if workbook else ""
        raise InputError(f"{error}{remedy}") from None
    body = _Body(layout)
    if not body.columns:
        raise InputError("it has no column of numbers")
    blocks = body.blocks(chain(head[layout.start :], lines))
    # A workbook's numbers come with a point, as do those of a comma-separated file.
    parsed = _parse(blocks, body, MARKS[options.decimal], "," if workbook else layout.delimiter)
    values = _stack(list(parsed), len(body.columns))
    text = dict(zip(layout.text, body.text, strict=True))
    container = "Excel" if workbook else CONTAINERS[layout.delimiter]
    grid = make_grid(container, layout.headings, text, layout.numeric, values, options)
    comments = [
        *(split_cells(line, layout.delimiter) for line in head[: layout.start]),
        body.last_remark,
    ]
    comments = [row for row in comments if any(row)]
    return replace(
        grid, comments=comments, headed=layout.headed, about_columns=layout.about_columns
    )


class _Body:
    """Splits each line into its text cells, which it keeps, and its numbers."""

    def __init__(self, layout: TableLayout) -> None:
        self.layout = layout
        self.remarks = 0
        self.last_remark: list[str] = []
        self.text: list[list[str]] = [[] for _ in layout.text]
        self.line_numbers = array("q")
        self.numeric = layout.numeric
        self.columns = [layout.headings[position] for position in self.numeric]
        self.leading = sum(at == position for at, position in enumerate(layout.text))
        self.trailing = len(layout.text) - self.leading
        end = len(layout.headings) - self.trailing
        self.in_one_piece = self.numeric == list(range(self.leading, end))

    def blocks(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        """The position of a block's first row, and its numeric cells one to a line."""
        number = self.layout.start + 1
        for block in _batches(lines):
            first_row = len(self.line_numbers)
            numbers = self._take_columns(block, number) or self._take_rows(block, number)
            number += len(block)
            limits.check_table(len(self.line_numbers), len(self.text), len(self.columns))
            if numbers:
                yield first_row, "\n".join(numbers)

    def _take_columns(self, block: list[str], number: int) -> list[str] | None:
        """A narrow block of regular lines, as pipelines write them, is split all at once."""
        delimiter, width = self.layout.delimiter, len(self.layout.headings)
        if width > NARROW or set(map(str.count, block, repeat(delimiter))) != {width - 1}:
            return None
        joined = delimiter.join(block)
        if any(mark in joined for mark in ('"', *COMMENTS)):
            return None
        cells = joined.split(delimiter)
        text = [list(map(str.strip, cells[at::width])) for at in self.layout.text]
        if not (text and all(text[0])):
            return None
        self._keep(text, range(number, number + len(block)))
        return list(
            chain.from_iterable(zip(*(cells[at::width] for at in self.numeric), strict=True))
        )

    def _take_rows(self, block: list[str], first_number: int) -> list[str]:
        blank = f'{self.layout.delimiter} "'
        rows = {
            number: row
            for number, line in enumerate(block, first_number)
            if line.strip(blank) and (row := self._split_quickly(line) or self._split(line, number))
        }
        self._keep([[text[i] for text, _ in rows.values()] for i in range(len(self.text))], rows)
        return [numbers for _, numbers in rows.values()]

    def _keep(self, text: list[list[str]], line_numbers: Iterable[int]) -> None:
        self.line_numbers.extend(line_numbers)
        for column, cells in zip(self.text, text, strict=True):
            # A table this long repeats its genes and samples, which are then stored once.
            column += map(sys.intern, cells) if len(column) > limits.ROWS_OF_LONG_TABLE else cells

    def _split_quickly(self, line: str) -> tuple[list[str], str] | None:
        """Ids and then bare numbers, with no Python object for each number."""
        delimiter = self.layout.delimiter
        if not self.in_one_piece or line.startswith(COMMENTS):
            return None
        *text, numbers = line.split(delimiter, self.leading)
        if self.trailing:
            numbers, *last = numbers.rsplit(delimiter, self.trailing)
            text += last
        text = [
            cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in text
        ]
        joined = "".join(text)
        if (
            len(text) < len(self.layout.text)
            or not joined.strip()
            or '"' in joined
            or '"' in numbers
        ):
            return None
        if numbers.count(delimiter) != len(self.columns) - 1:
            return None
        return [cell.strip() for cell in text], numbers.translate({ord(delimiter): ord("\n")})

    def _split(self, line: str, number: int) -> tuple[list[str], str] | None:
        cells, width = split_cells(line, self.layout.delimiter), len(self.layout.headings)
        filled = len(trimmed(cells))
        if not filled:
            return None
        if cells[0].startswith(COMMENTS) and (filled == 1 or len(cells) != width):
            self.remarks += 1
            limits.check_remarks(self.remarks)
            self.last_remark = cells[:1] if cells[0].startswith("!") else self.last_remark
            return None
        if cells[0].startswith("__") and filled == 2 < width and len(self.numeric) == 1:
            # Some versions of HTSeq leave the columns of names out of their closing sums.
            cells = [cells[0], *[cells[1] if at in self.numeric else "" for at in range(1, width)]]
        if not filled <= width <= len(cells):
            raise InputError(
                f"line {number} has {len(cells)} cells where the table has {width} columns"
            )
        return [cells[i] for i in self.layout.text], "\n".join([cells[i] for i in self.numeric])

    def place(self, first_row: int, position: int) -> str:
        row, column = divmod(first_row * len(self.columns) + position, len(self.columns))
        heading = self.columns[column] or str(self.numeric[column] + 1)
        name = some(cells[row] for cells in self.text[:1])
        return f"line {self.line_numbers[row]} ({name}), column {some([heading])}"


def _batches(lines: Iterable[str]) -> Iterator[list[str]]:
    batch, characters = [], 0
    for line in lines:
        batch.append(line)
        characters += len(line) + 1
        if characters > BLOCK_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


def _parse(
    blocks: Iterable[tuple[int, str]], body: _Body, mark: str | None, delimiter: str
) -> Iterator[Values]:
    """Arrow parses some blocks while Python splits the next."""
    waiting: deque[Future[Values]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for first_row, cells in blocks:
            mark = mark or find_mark(cells, delimiter)
            waiting.append(pool.submit(parse_numbers, cells, mark, partial(body.place, first_row)))
            if len(waiting) > 2 * THREADS:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _stack(blocks: list[Values], width: int) -> Values:
    """The longer axis, nearly always the genes, is laid out contiguously to spare a later copy."""
    rows = sum(map(len, blocks)) // width
    if not rows:
        raise InputError("it has a header and no rows")
    values = np.empty((rows, width), np.float32, order="F" if rows > width else "C")
    while blocks:
        block = blocks.pop().reshape(-1, width)
        values[rows - len(block) : rows] = block
        rows -= len(block)
    return values
