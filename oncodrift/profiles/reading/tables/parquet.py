"""A Parquet file as a grid."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.cells import cell_text
from oncodrift.profiles.reading.tables.grid import Grid, typed_grid
from oncodrift.profiles.reading.tables.numbers import THREADS, copy_table

VALUES_AT_ONCE, COLUMNS_AT_ONCE = 2**20, 200


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    path.stat()
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            text = min(2, file.metadata.num_columns - 1)
            limits.check_table(file.metadata.num_rows, text, file.metadata.num_columns - text)
            if not file.metadata.num_rows:
                raise InputError("it has no rows")
            yield file
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"it cannot be read as Parquet ({error})") from None


def _texts(table: pa.Table) -> list[list[str]]:
    # A table this long repeats its genes and samples, which are then stored once.
    text = (
        (lambda cell: sys.intern(cell_text(cell)))
        if len(table) > limits.ROWS_OF_LONG_TABLE
        else cell_text
    )
    return [
        list(chain.from_iterable(map(text, chunk.to_pylist()) for chunk in column.chunks))
        for column in table.columns
    ]


def parquet_rows(path: Path) -> list[list[str]]:
    with _opened(path) as file:
        rows = file.metadata.num_rows
        limits.check_sheet(rows, rows * file.metadata.num_columns)
        table = file.read()
    return [table.column_names, *map(list, zip(*_texts(table), strict=True))]


def read_parquet(path: Path, options: ReadOptions) -> Grid:
    with _opened(path) as file:
        schema = file.schema_arrow
        names, types = schema.names, schema.types
        if len(names) != file.metadata.num_columns or any(map(pa.types.is_nested, set(types))):
            raise InputError("it has nested columns; a matrix has one number in each cell")
        # pandas writes its index, which holds the ids, last.
        index = [n for n in (schema.pandas_metadata or {}).get("index_columns", []) if n in names]
        order = sorted(range(len(names)), key=lambda position: names[position] not in index)

        def read_text(columns: list[int]) -> list[list[str]]:
            # By position, since a gene may head two columns.
            return _texts(file.reader.read_all([order[i] for i in columns]))

        def read_values(columns: list[int]) -> Values:
            return _read_values(path, file.metadata, [order[i] for i in columns])

        numbers = {t for t in set(types) if pa.types.is_integer(t) or pa.types.is_floating(t)}
        numeric = [types[i] in numbers and names[i] not in index for i in order]
        headings = [names[i].strip() for i in order]
        return typed_grid("Parquet", headings, numeric, read_text, read_values, options)


def _read_values(path: Path, metadata: pq.FileMetaData, columns: list[int]) -> Values:
    """A few columns at a time, so that the file is never in memory twice."""
    rows = metadata.num_rows
    values = np.empty((rows, len(columns)), np.float32, "F" if rows > len(columns) else "C")
    step = max(1, min(VALUES_AT_ONCE // rows, COLUMNS_AT_ONCE))
    starts = range(0, len(columns), step)

    def read_share(thread: int) -> None:
        reader = pq.ParquetReader()
        reader.open(str(path), metadata=metadata)
        for start in starts[thread::THREADS]:
            table = reader.read_all(columns[start : start + step], use_threads=False)
            copy_table(table, values[:, start : start + step])

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(read_share, range(min(THREADS, len(starts)))))
    return values
