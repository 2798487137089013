"""Time and peak memory of reading a synthetic 60,000 x 2,000 matrix, beside pyarrow's bare read.

Each read runs in a process of its own, and its time leaves out imports. The bare read gives an
Arrow table; ours also resolves the ids, merges repeated genes and judges each sample's units.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import figure, ratio
from benchmarks.streams import print_table
from oncodrift.profiles.genes import Kind, known

GENES, SAMPLES = 60_000, 2_000
TIMED = """
import os, sys, time
import numpy, pyarrow.csv, pyarrow.parquet
{imports}
from benchmarks.speed.timing import peak_of
from oncodrift.profiles.reading import read_cohort
path = sys.argv[1]
start = time.perf_counter()
{read}
seconds = time.perf_counter() - start
print(seconds, peak_of(os.getpid()) * 2**20)
"""
OURS = f"assert read_cohort(path).values.shape[0] == {SAMPLES}"
# With its default blocks of 1 MB, read_csv is slower on tables this wide.
BARE = {
    ".csv": {"read_csv": "pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(block_size=2**26))"},
    ".parquet": {
        "read_table": "pyarrow.parquet.read_table(path)",
        "ParquetFile.read": "pyarrow.parquet.ParquetFile(path).read()",
    },
}


def write_files(folder: Path, seed: int) -> dict[str, Path]:
    """Counts under versioned Ensembl ids, some unknown and some repeated, as in GENCODE."""
    ids = [f"{given}.7" for given in known(Kind.ENSEMBL)]
    ids += [f"{given}_PAR_Y" for given in ids[:44]]
    ids += [f"ENSG9{number:010}.1" for number in range(GENES - len(ids))]
    samples = [f"S{number}" for number in range(SAMPLES)]
    random = np.random.default_rng(seed)
    counts = random.standard_exponential((SAMPLES, GENES), np.float32)
    counts *= random.lognormal(3, 2.5, GENES).astype(np.float32)
    np.floor(counts, out=counts)
    tables = {
        "genes in rows": pa.table([pa.array(ids), *counts], ["gene_id", *samples]),
        "genes in columns": pa.table([pa.array(samples), *counts.T.copy()], ["sample_id", *ids]),
    }
    files = {}
    for layout, table in tables.items():
        text = files[f"CSV, {layout}"] = folder / f"{layout}.csv"
        binary = files[f"Parquet, {layout}"] = folder / f"{layout}.parquet"
        pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(batch_size=500))
        pyarrow.parquet.write_table(table, binary)
    return files


def measure(read: str, path: Path) -> tuple[float, float]:
    """Seconds and bytes, the best of two runs, or of more if they are short."""
    imports = "import pyarrow.dataset" if "read_table" in read else ""
    command = [sys.executable, "-c", TIMED.format(imports=imports, read=read), str(path)]
    runs: list[tuple[float, float]] = []
    while len(runs) < 2 or (len(runs) < 6 and min(runs)[0] < 2):
        seconds, peak = map(float, subprocess.check_output(command, text=True).split())
        runs.append((seconds, peak))
    return min(runs)


def run(bench: Bench) -> None:
    def rows() -> Iterator[list[object]]:
        for name, path in write_files(bench.scratch, bench.seed).items():
            ours, peak = measure(OURS, path)
            bare, call = min(
                (measure(read, path)[0], call) for call, read in BARE[path.suffix].items()
            )
            memory = ratio(peak, 4 * GENES * SAMPLES)
            yield [name, figure(ours), memory, f"`{call}`", figure(bare), ratio(ours, bare)]

    columns = ["File", "s", "Memory", "Peer", "Peer, s", "Times the peer's"]
    print_table("Reading", columns, rows())
