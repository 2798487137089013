"""Whether one cohort gets the same calls in each form that a lab might have it in.

    python -m benchmarks.input_forms /path/to/shared

A model is trained on the allsorts counts, and `oncodrift classify` reads each form. Agreement is
measured, not accuracy, so the samples are the training samples.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.streams import print_table


def oncodrift(*arguments: object) -> str:
    command = [sys.executable, "-m", "oncodrift", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def per_million(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.div(frame.sum(axis=1), axis=0) * 1e6


def write_forms(shared: Path, folder: Path) -> dict[str, list[object]]:
    """The arguments that classify each form."""
    lengths = shared / "annotation" / "genes.tsv.gz"
    counts = pd.read_parquet(shared / "cohorts" / "allsorts" / "expression.parquet")
    counts = counts.set_index("sample_id").astype(int)
    genes = pd.read_csv(lengths, sep="\t").drop_duplicates("symbol").set_index("symbol")
    listed = counts[counts.columns.intersection(genes["length"].dropna().index)]
    tpm = per_million(listed / genes["length"][listed.columns])

    def saved(name: str, frame: pd.DataFrame, **style: str) -> Path:
        frame.to_csv(folder / name, **style)
        return folder / name

    log_cpm = np.log2(per_million(counts) + 1)
    ensembl = listed.rename(columns=genes["ensembl_id"] + ".7")
    return {
        "counts": [saved("counts.csv", counts)],
        "log2 CPM": [saved("cpm.csv", log_cpm)],
        "transposed": [saved("turned.tsv", counts.T, sep="\t")],
        "gzipped": [saved("counts.csv.gz", counts)],
        "semicolons, decimal commas": [saved("excel.csv", log_cpm.T, sep=";", decimal=",")],
        "a file for each sample": [saved(f"{i}.csv", counts.loc[[i]].T) for i in counts.index],
        "versioned Ensembl ids": [saved("ensembl.csv", ensembl.T)],
        "TPM, with --lengths": [saved("tpm.csv", tpm), "--lengths", lengths],
        "TPM, without lengths": [folder / "tpm.csv"],
    }


def main(shared: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch) / "state"
        oncodrift("train", Path(shared) / "cohorts" / "allsorts", "--state", state)
        calls = {
            form: pd.read_csv(io.StringIO(oncodrift("classify", *files, "--state", state)))
            for form, files in write_forms(Path(shared), Path(scratch)).items()
        }

    def row(form: str) -> list[object]:
        table, counts = calls[form], calls["counts"]
        same = [f"{(table[c] == counts[c]).sum()}/{len(table)}" for c in ("top", "status")]
        change = (table.filter(regex="^p_") - counts.filter(regex="^p_")).abs().max(axis=None)
        return [form, *same, change, f"{table['coverage'].min():.1%}"]

    columns = ["Form", "Same top class", "Same status", "Largest change in a probability"]
    print_table("Against the counts", [*columns, "Coverage"], map(row, calls))


if __name__ == "__main__":
    main(*sys.argv[1:])
