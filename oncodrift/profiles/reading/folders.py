"""Which files of a folder make up a cohort, and their samples as one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.alignment import distinct_genes
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.assembly import ReadResult
from oncodrift.profiles.reading.formats.archives import is_empty_series
from oncodrift.profiles.reading.formats.matrix import check_sample_ids
from oncodrift.profiles.reading.tables.lines import PARQUET
from oncodrift.profiles.reading.tables.workbooks import WORKBOOKS
from oncodrift.profiles.units import usual_units

TABLES = (
    ".csv",
    ".tsv",
    ".txt",
    ".tab",
    ".gct",
    ".h5ad",
    ".counts",
    ".count",
    ".htseq",
    ".tabular",
    *PARQUET,
    *WORKBOOKS,
)
# A pipeline leaves logs and other tables beside these, so they are looked for first.
PIPELINE_FILES = (
    "readspergene.out.tab",
    "star_gene_counts.tsv",
    ".genes.results",
    ".isoforms.results",
    "quant.genes.sf",
    ".sf",
    "abundance.tsv",
    "genes.fpkm_tracking",
    ".fpkm_tracking",
    ".rcc",
)
NO_TABLES = re.compile(
    r"\.(log|err|json|xml|html?|pdf|png|md|zip|tar|[bs]am|bai|cram|g[tf]f3?|cel|f(ast)?q)$"
)
CBIOPORTAL = ["data_mrna", "data_expression"]
OTHER_FILES = ("readme", "manifest", "licen", "samples.", "gdc_sample_sheet", "annotations.")


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def _visible(paths: list[Path]) -> list[Path]:
    """Without hidden files and Excel's lock files."""
    return sorted(path for path in paths if not path.name.startswith((".", "~$")))


def _only(files: list[Path], *starts: str) -> Path | None:
    found = [
        f for f in files if _plain_name(f).startswith(starts) and _plain_name(f).endswith(TABLES)
    ]
    if len(found) > 1:
        raise InputError(f"it has both {found[0].name} and {found[1].name}; name the file to read")
    return found[0] if found else None


def find_sheet(folder: Path) -> Path | None:
    files = _visible(list(folder.iterdir()))
    if sheet := _only(files, "samples.", "data_clinical_sample.", "gdc_sample_sheet"):
        return sheet
    series = [f for f in files if _plain_name(f).endswith("series_matrix.txt")]
    return series[0] if len(series) == 1 < len(files) and is_empty_series(series[0]) else None


def find_expression(folder: Path, besides: list[Path | str | None]) -> list[Path]:
    """One matrix, or a file for each sample, which may lie in a folder of its own."""
    entries = _visible(list(folder.iterdir()))
    # A cBioPortal study has its expression once more as z-scores, which say less.
    unscaled = [entry for entry in entries if "zscore" not in _plain_name(entry)]
    for among, starts in (entries, ["expression."]), (unscaled, CBIOPORTAL), (entries, CBIOPORTAL):
        if matrix := _only(among, *starts):
            return [matrix]
    inner = [
        path for entry in entries if entry.is_dir() for path in _visible(list(entry.iterdir()))
    ]
    skipped = {Path(path).resolve() for path in besides if path}
    files = sorted(
        path
        for path in entries + inner
        if path.is_file()
        and path.resolve() not in skipped
        and not _plain_name(path).startswith(OTHER_FILES)
    )
    for endings in (*PIPELINE_FILES, TABLES, "t_data.ctab"):
        if found := [path for path in files if _plain_name(path).endswith(endings)]:
            return found
    # Labs give their files any ending, and then all have the same.
    files = [path for path in files if not NO_TABLES.search(_plain_name(path))]
    if len({Path(_plain_name(path)).suffix for path in files}) == 1:
        return files
    holds = some(entry.name for entry in entries) or "nothing"
    raise InputError(f"it has no expression.* file and no file for each sample; it holds {holds}")


def combine_files(parts: Sequence[ReadResult], name: str) -> ReadResult:
    """The samples of several files. A gene that a file lacks is not measured in its samples."""
    cohorts = [part.cohort for part in parts]
    lists = list({id(cohort.genes): cohort.genes for cohort in cohorts}.values())
    genes, _ = distinct_genes([gene for listed in lists for gene in listed])
    positions = {gene.upper(): position for position, gene in enumerate(genes)}
    columns = {id(listed): np.array([positions[g.upper()] for g in listed]) for listed in lists}
    samples = tuple(sample for cohort in cohorts for sample in cohort.samples)
    limits.check_shape(len(samples), len(genes))
    check_sample_ids([sample.sample_id for sample in samples], "; two files give that name")
    values = np.full((len(samples), len(genes)), np.nan, np.float32)
    lengths = np.full(len(genes), np.nan, np.float32)
    start = 0
    for cohort in cohorts:
        values[start : start + len(cohort.samples), columns[id(cohort.genes)]] = cohort.values
        start += len(cohort.samples)
        if cohort.lengths is not None:
            lengths[columns[id(cohort.genes)]] = cohort.lengths
    joined = Cohort(
        name,
        genes,
        samples,
        values,
        usual_units(sample.units for sample in samples),
        None if np.isnan(lengths).all() else lengths,
        _once(note for cohort in cohorts for note in cohort.notes),
    )
    kind = f"{len(parts)} files: " + "; ".join(_once(part.format for part in parts))
    return replace(parts[0], cohort=joined, format=kind, sheet=_joined_sheet(parts))


def _once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _joined_sheet(parts: Sequence[ReadResult]) -> dict[str, list[str]]:
    return {
        name: [cell for p in parts for cell in p.sheet.get(name, [""] * len(p.cohort.samples))]
        for name in _once(name for part in parts for name in part.sheet)
    }
