import gzip
import tracemalloc
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oncodrift.errors import InputError
from oncodrift.profiles.reading import limits, read_cohort

ZEROS = b",0" * 2000 + b"\n"
HEADER = b"gene" + b"".join(b",S%d" % number for number in range(2000)) + b"\n"


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"", b"0" * 2**22),
        (HEADER, b"\n" * 2**22),
        (HEADER, (b"ESR1" + ZEROS) * 1000),
        (HEADER, b"".join(b"g%d" % (number**3) + ZEROS for number in range(1000))),
    ],
    ids=["one line", "empty lines", "one row repeated", "rows that differ"],
)
def test_eight_gigabytes_of_gzip_are_refused_in_little_memory(write, monkeypatch, start, piece):
    monkeypatch.setattr(limits, "MOST_IDS", 10_000)
    monkeypatch.setattr(limits, "MOST_LINES", 100_000)
    path = write("bomb.csv.gz", gzip.compress(start) + gzip.compress(piece) * 2000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit"):
            read_cohort(path)
        assert tracemalloc.get_traced_memory()[1] < 200 * 2**20
    finally:
        tracemalloc.stop()


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2**25)
    with pytest.raises(InputError, match="300 times its size"):
        read_cohort(tmp_path / "x.xlsx")


def test_too_many_rows_or_columns_are_refused(read, tmp_path):
    with pytest.raises(InputError, match="limit of 1,000,000 rows or columns"):
        read("sample_id" + ",a" * 1_000_001 + "\nS" + ",1" * 1_000_001)
    pq.write_table(pa.table({"A": pa.nulls(1_000_001, pa.int8())}), tmp_path / "x.parquet")
    with pytest.raises(InputError, match="limit of 1,000,000 rows or columns"):
        read_cohort(tmp_path / "x.parquet")


def test_a_file_far_past_the_limit_is_refused_from_its_start(write, monkeypatch):
    monkeypatch.setattr(limits, "MOST_VALUES", 30_000_000)
    rows = gzip.compress(b"".join(b"g%d" % number + ZEROS for number in range(1000)), 1)
    # Only a reader that went on to the limit would meet the bytes that are not text.
    path = write("big.csv.gz", gzip.compress(HEADER) + rows * 12 + gzip.compress(b"\0") + rows * 20)
    with pytest.raises(InputError, match="limit of 30,000,000 values"):
        read_cohort(path)


@pytest.mark.parametrize("above", [b"", HEADER + (b"ESR1" + ZEROS) * 300], ids=["first", "last"])
def test_endless_remarks_are_refused_above_or_below_the_table(read, above):
    with pytest.raises(InputError, match="limit of 100,000 lines of remarks"):
        read(above + b"# remark\n" * 100_001)
