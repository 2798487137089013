"""``oncodrift simulate``: a synthetic cohort, for trying things out."""

from pathlib import Path
from typing import Annotated

from typer import Option

from oncodrift.cli.terminal import say
from oncodrift.errors import InputError


def simulate(
    out: Annotated[Path, Option(file_okay=False, help="The folder to write the cohort to.")],
    samples: int = 1000,
    genes: int = 2000,
    classes: int = 4,
    drift_at: Annotated[
        int | None, Option(help="After this many samples, other genes mark the subtypes.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Write a synthetic cohort, with its true marker genes."""
    import json

    import pyarrow as pa
    import pyarrow.parquet as pq

    from oncodrift.profiles import synthetic
    from oncodrift.reports.spreadsheet import save_csv

    truth_file = out / "synthetic.json"
    if not truth_file.exists() and any([*out.glob("expression.*"), *out.glob("samples.*")]):
        raise InputError(f"{out} holds a cohort that is not synthetic; choose another folder")
    made = synthetic.simulate(samples, genes, classes, drift_at, seed)
    cohort = made.cohort
    out.mkdir(parents=True, exist_ok=True)
    truth = {"seed": seed, "drift_at": drift_at} | {
        period: {
            synthetic.class_name(code): [cohort.genes[gene] for gene in row]
            for code, row in enumerate(markers)
        }
        for period, markers in (("markers", made.markers), ("later_markers", made.later_markers))
    }
    truth_file.write_text(json.dumps(truth, indent=1), "utf-8")
    columns = {"sample_id": [sample.sample_id for sample in cohort.samples]}
    table = pa.table(columns | dict(zip(cohort.genes, cohort.values.T.copy(), strict=True)))
    pq.write_table(table, out / "expression.parquet", use_dictionary=False, write_statistics=False)
    rows = ((s.sample_id, s.source, s.label, s.time, int(bool(s.event))) for s in cohort.samples)
    save_csv(out / "samples.csv", ["sample_id", "source", "label", "time", "event"], rows)
    say(f"Wrote {samples:,} synthetic samples of {genes:,} genes to {out}")
