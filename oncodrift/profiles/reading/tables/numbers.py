"""Cells to numbers, with either decimal mark."""

import math
import os
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.csv

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.profiles.labels import MISSING

THREADS = min(os.cpu_count() or 1, 4)
MARKS = {None: None, "point": ".", "comma": ","}
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.I | re.ASCII)
NUMBER_IN_ANY_STYLE = re.compile(r"[-+\u2212]?([.,]?\d[\d.,'\s]*(e[-+]?\d+)?|inf|infinity)", re.I)
GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}'\s]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


def is_empty(cell: str) -> bool:
    return cell.casefold() in MISSING


def looks_numeric(cell: str) -> bool:
    return NUMBER_IN_ANY_STYLE.fullmatch(cell) is not None


def number_text(value: np.float32) -> str:
    """A value as it was typed, or an empty cell."""
    return "" if np.isnan(value) else np.format_float_positional(value, trim="-")


def find_mark(cells: str, delimiter: str) -> str | None:
    """The decimal mark of cells given one to a line, or None if they have none."""
    present = [mark for mark in ".," if mark in cells]
    for mark in present:
        # Unless it follows one to three digits and precedes three, it cannot mark thousands.
        if re.search(
            rf"[{mark}](?!\d{{3}}\b)\d|(\d{{4}}|\b0|[.,](?<![{mark}])\d{{3}})[{mark}]\d", cells
        ):
            return mark
    for mark in present:
        if re.search(rf"[{mark}]\d{{3}}[{mark}]", cells):
            return "," if mark == "." else "."
    if not present:
        return None
    # Grouped counts come with some below a thousand; values at three decimals all have the mark.
    fixed_width = not re.search(r"(?m)^ *-?\d+ *$", cells)
    if present == ["."] and (fixed_width or delimiter == ","):
        return "."
    if present == [","] and fixed_width and delimiter == ";":
        return ","
    raise InputError(
        f"its numbers have the form 1{present[-1]}234, where '{present[-1]}' may mark decimals or "
        "thousands; name the decimal mark with --decimal point or --decimal comma"
    )


def column_mark(cells: list[str], decimal: str | None, mostly_whole: bool = False) -> str | None:
    """The decimal mark of a sheet's column: the user's, or else a point unless the cells object."""
    numbers = "\n".join(filter(looks_numeric, cells))
    return MARKS[decimal] or find_mark(numbers, "\t" if mostly_whole else ",")


def to_number(cell: str, mark: str | None) -> float | None:
    """NaN for an empty cell, and None for one that is no number."""
    cell, mark = cell.strip().replace("\u2212", "-"), mark or "."
    # cBioPortal writes NP where a sample was not profiled.
    if is_empty(cell) or cell == "NP":
        return math.nan
    other = "," if mark == "." else "."
    if GROUPED[mark].fullmatch(cell):
        cell = re.sub(rf"[{other}'\s]", "", cell)
    plain = cell.replace(mark, ".")
    return float(plain) if other not in cell and NUMBER.fullmatch(plain) else None


def parse_numbers(cells: str, mark: str | None, place: Callable[[int], str]) -> Values:
    """Cells given one to a line. ``place`` says where the cell at a position is in the file.

    Arrow pays for each column of a table, so one long column is much quicker than a wide table.
    """
    data = (cells + "\n").encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=["value"]
            ),
            pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types={"value": pa.float32()},
                null_values=["", "NA", "null"],
                decimal_point=mark or ".",
            ),
        )
    except pa.ArrowInvalid:
        return _parse_one_by_one(cells.split("\n"), mark, place)
    values = np.empty(table.shape, np.float32)
    copy_table(table, values)
    return values[:, 0]


def copy_table(table: pa.Table, values: Values) -> None:
    """By way of a tensor, since an array's ``to_numpy`` imports pandas, which takes a second."""
    start = 0
    with np.errstate(over="ignore"):
        for batch in filter(len, table.to_batches()):
            tensor = batch.to_tensor(null_to_nan=True, row_major=False)
            values[start : start + len(batch)] = tensor.to_numpy()
            start += len(batch)


def _parse_one_by_one(cells: list[str], mark: str | None, place: Callable[[int], str]) -> Values:
    numbers = {cell: to_number(cell, mark) for cell in set(cells)}
    values = [numbers[cell] for cell in cells]
    if None in values:
        position = values.index(None)
        mixed = mark and looks_numeric(cells[position].strip())
        hint = "; correct it or leave it empty, or leave its column out with --drop-column"
        if mixed:
            hint = f" with '{mark}' as the decimal mark"
        raise InputError(f"the cell in {place(position)} is not a number{hint}")
    with np.errstate(over="ignore"):
        return np.array(values, dtype=np.float32)
