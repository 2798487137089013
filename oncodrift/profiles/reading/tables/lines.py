"""A text file or a worksheet as lines, and a small table as rows, within the limits."""

import gzip
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.file_errors import NOT_TEXT
from oncodrift.profiles.reading.tables.cells import (
    DELIMITERS,
    find_delimiter,
    split_rows,
    take_head,
)
from oncodrift.profiles.reading.tables.workbooks import WORKBOOKS, worksheet_lines

PARQUET = (".parquet", ".pq")


def read_lines(path: Path, worksheet: str | None = None) -> Iterator[str]:
    """Lines without their ends. A worksheet's rows come as tab-separated lines."""
    if path.suffix.lower() in WORKBOOKS:
        return worksheet_lines(path, worksheet)
    return _text_lines(path)


def _text_lines(path: Path) -> Iterator[str]:
    packed = path.suffix.lower() in (".gz", ".bgz")
    with (
        path.open("rb") as raw,
        io.TextIOWrapper(gzip.GzipFile(fileobj=raw) if packed else raw, "utf-8-sig") as text,
    ):
        rest, characters, count = "", 0, 0
        while block := text.read(2**20):
            characters += len(block)
            if packed:
                limits.check_compression(characters, raw.tell())
            if characters == 32 * 2**20 and raw.seekable():
                _check_forecast(block, characters * path.stat().st_size / raw.tell())
            *lines, rest = (rest + block).split("\n")
            count += len(lines)
            if "\0" in block:
                raise InputError(NOT_TEXT)
            if len(rest) > limits.LONGEST_LINE:
                raise InputError(f"a line is longer than the limit of {limits.LONGEST_LINE:,}")
            if count > limits.MOST_LINES:
                raise InputError(f"it has more than the limit of {limits.MOST_LINES:,} lines")
            yield from lines
        yield from [rest] if rest else []


def _check_forecast(block: str, characters: float) -> None:
    """Refuse a file whose start shows it to be well past the limit, without reading the rest."""
    cells = next(filter(None, map(block.count, DELIMITERS)), 0)
    limits.check_values(0.8 * characters * cells / len(block))


def read_rows(path: Path) -> list[list[str]]:
    """The filled rows of a small table in any format, with every cell as text."""
    if path.suffix.lower() in PARQUET:
        from oncodrift.profiles.reading.tables.parquet import parquet_rows

        return parquet_rows(path)
    return rows_of(read_lines(path))


def rows_of(lines: Iterator[str]) -> list[list[str]]:
    head = take_head(lines)
    delimiter = find_delimiter(head)
    rows: list[list[str]] = []
    cells = 0
    for row in split_rows((line + "\n" for line in chain(head, lines)), delimiter):
        if any(row):
            rows.append(row)
            cells += len(row)
            limits.check_sheet(len(rows), cells)
    if not rows:
        raise InputError("it is empty")
    return rows
