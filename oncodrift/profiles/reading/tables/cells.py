"""Lines of a table as cells of text."""

import csv
import datetime
from collections import Counter
from collections.abc import Iterable, Iterator

from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.tables.headings import heads_ids

DELIMITERS = "\t;,| "
COMMENTS = ("#", "!")


def cell_text(value: object) -> str:
    """A typed cell as it would be typed: 2099.0 is "2099", and a timestamp is its day."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return value.date().isoformat()
    return "" if value is None else str(value)


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def split_cells(line: str, delimiter: str) -> list[str]:
    if '"' in line or delimiter == " ":
        return next(split_rows([line.strip(" ")], delimiter), [])
    return [cell.strip() for cell in line.split(delimiter)]


def take_head(lines: Iterator[str]) -> list[str]:
    """Enough lines to see how a table is laid out: 200, or fewer if they are long."""
    head, count, characters = [], 0, 0
    for line in lines:
        head.append(line)
        if line.strip() and not line.startswith(COMMENTS):
            count, characters = count + 1, characters + len(line)
        limits.check_remarks(len(head) - count)
        if count >= 200 or (count >= 12 and characters > 2**18):
            break
    return head


def find_delimiter(head: list[str]) -> str:
    """The first delimiter that splits most lines into one number of cells."""
    lines = [line for line in head if line.strip() and not line.startswith(COMMENTS)]
    # Every second piece is outside quotes.
    bare = ["x".join(line.strip(" ").split('"')[::2]) for line in lines]

    def agreeing_lines(delimiter: str) -> int:
        counts = Counter(filter(None, (line.count(delimiter) for line in bare)))
        return max(counts.values(), default=0)

    def splits_off_ids(delimiter: str) -> bool:
        top = (line.partition(delimiter) for line in lines[:5])
        return delimiter != " " and any(found and heads_ids(cell) for cell, found, _ in top)

    scores = {delimiter: agreeing_lines(delimiter) for delimiter in DELIMITERS}
    likely = [d for d in DELIMITERS if scores[d] >= 0.5 * max(scores.values())]
    return max(likely, key=splits_off_ids)


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
