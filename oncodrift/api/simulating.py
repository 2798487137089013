"""A synthetic cohort to try things on, in memory or as files."""

import json
from pathlib import Path
from typing import Any

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, public
from oncodrift.errors import InputError
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.pretrained.sampling import draw_cohort
from oncodrift.profiles import synthetic
from oncodrift.profiles.cohort import Cohort
from oncodrift.reports.spreadsheet import save_csv


@public
def simulate(
    samples: int = 1000,
    genes: int = 2000,
    classes: int = 4,
    *,
    drift_at: int | None = None,
    pretrained: PathLike | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> Cohort:
    """Make a synthetic cohort, with correlated genes, unequal classes and outcomes.

    Parameters
    ----------
    samples
        How many samples it has.
    genes
        How many genes.
    classes
        How many subtypes.
    drift_at
        After this many samples, other genes mark the subtypes.
    pretrained
        A bundled model's name or a model file. The cohort then has its genes and classes, as read
        counts that are drawn from its class-level figures, and no outcomes.
    seed
        The same seed gives the same cohort.
    out
        A folder to write it to, with its true marker genes in ``synthetic.json``.

    Returns
    -------
    Cohort
        Values on a log scale, or from a model, counts.

    Examples
    --------
    >>> import oncodrift
    >>> oncodrift.simulate(samples=30, genes=100).to_frame().shape
    (30, 100)
    """
    sizes = {"samples": samples, "genes": genes, "classes": classes}
    samples, genes, classes = (arguments.whole_number(*size, 0) for size in sizes.items())
    seed = arguments.whole_number("seed", seed, 0)
    if drift_at is not None:
        drift_at = arguments.whole_number("drift_at", drift_at, 0)
    folder = None if out is None else arguments.path("out", out)
    if folder and not (folder / "synthetic.json").exists():
        arguments.check_output_folder(folder)
        if any([*folder.glob("expression.*"), *folder.glob("samples.*")]):
            raise InputError(f"{out} holds a cohort that is not synthetic; choose another folder")
    if pretrained is None:
        made = synthetic.simulate(samples, genes, classes, drift_at, seed)
        cohort, truth = made.cohort, {"drift_at": drift_at, **_true_markers(made)}
    elif drift_at is not None or not samples:
        raise InputError("a simulation from --pretrained needs a sample, and has no --drift-at")
    else:
        file = ModelFile.read(arguments.path("pretrained", pretrained))
        cohort, truth = draw_cohort(file.model, samples, seed), {"model": file.hash}
    if folder:
        _write_simulation(folder, cohort, {"seed": seed, **truth})
    return cohort


def _true_markers(made: synthetic.Simulation) -> dict[str, Any]:
    return {
        period: {
            synthetic.class_name(code): [made.cohort.genes[gene] for gene in row]
            for code, row in enumerate(markers)
        }
        for period, markers in (("markers", made.markers), ("later_markers", made.later_markers))
    }


def _write_simulation(folder: Path, cohort: Cohort, truth: dict[str, Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "synthetic.json").write_text(json.dumps(truth, indent=1), "utf-8")
    columns = {"sample_id": [sample.sample_id for sample in cohort.samples]}
    table = pa.table(columns | dict(zip(cohort.genes, cohort.values.T.copy(), strict=True)))
    file = folder / "expression.parquet"
    pq.write_table(table, file, use_dictionary=False, write_statistics=False)
    rows = ((s.sample_id, s.source, s.label, s.time, int(bool(s.event))) for s in cohort.samples)
    headings = ["sample_id", "source", "label"]
    if cohort.samples[0].time is not None:
        headings += ["time", "event"]
    save_csv(folder / "samples.csv", headings, (row[: len(headings)] for row in rows))
