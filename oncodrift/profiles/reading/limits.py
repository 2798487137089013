"""The largest input that is read. Each limit is above the public cohorts and annotations."""

from oncodrift.errors import InputError

MOST_IDS = 1_000_000
MOST_VALUES = 1_500_000_000
MOST_TEXT_CELLS = 20_000_000
MOST_REMARKS = 100_000
MOST_LINES = 10_000_000
WIDEST_LONG_TABLE = 32
ROWS_OF_LONG_TABLE = 300_000
LONGEST_LINE = 32 * 2**20
LARGEST_WORKBOOK = 2**30
HIGHEST_COMPRESSION = 300
"""Sparse counts compress about 30-fold; one repeated byte, 1000-fold."""


def check_shape(rows: int, columns: int) -> None:
    if max(rows, columns) > MOST_IDS:
        raise InputError(f"it has more than the limit of {MOST_IDS:,} rows or columns")
    check_values(rows * columns)


def check_table(rows: int, text_columns: int, numeric_columns: int) -> None:
    """A long table, with a row for each gene of each sample, may have more rows than a matrix."""
    if text_columns < 2 or text_columns + numeric_columns > WIDEST_LONG_TABLE:
        check_shape(rows, numeric_columns)
    elif rows > MOST_LINES:
        raise InputError(f"it has more than the limit of {MOST_LINES:,} rows of a long table")


def check_sheet(rows: int, cells: int) -> None:
    if rows > MOST_IDS or cells > MOST_TEXT_CELLS:
        raise InputError(
            f"it has more than the limit of {MOST_IDS:,} rows or {MOST_TEXT_CELLS:,} cells"
        )


def check_remarks(count: int) -> None:
    if count > MOST_REMARKS:
        raise InputError(f"it has more than the limit of {MOST_REMARKS:,} lines of remarks")


def check_values(count: float) -> None:
    if count > MOST_VALUES:
        raise InputError(f"it has more than the limit of {MOST_VALUES:,} values; split it")


def check_compression(unpacked: int, packed: int) -> None:
    if unpacked > max(16 * 2**20, HIGHEST_COMPRESSION * packed):
        raise InputError(
            f"it unpacks to more than the limit of {HIGHEST_COMPRESSION} times its size"
        )
