"""What HTSeq, featureCounts, STAR, GDC, RSEM, salmon and kallisto write."""

from dataclasses import replace

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading.file_names import sample_names
from oncodrift.profiles.reading.formats.matrix import Matrix
from oncodrift.profiles.reading.options import ReadOptions, Strand
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import heading_key
from oncodrift.profiles.units import FAMILIES

STRANDS: tuple[Strand, ...] = ("unstranded", "forward", "reverse")
GDC_COUNTS = dict(zip(STRANDS, ("unstranded", "stranded_first", "stranded_second"), strict=True))
STRANDED_SHARE = 0.8
VALUE_HEADINGS = dict.fromkeys(("count", "counts", "raw_count"), "counts") | {
    units: units for units in ("cpm", "tpm", "fpkm")
}
TOOLS = {
    "GDC": {"counts": "unstranded", "tpm": "tpm_unstranded", "fpkm": "fpkm_unstranded"},
    "RSEM": {"counts": "expected_count", "tpm": "tpm", "fpkm": "fpkm"},
    "salmon": {"counts": "numreads", "tpm": "tpm"},
    "kallisto": {"counts": "est_counts", "tpm": "tpm"},
}


def pipeline_matrix(grid: Grid, name: str, options: ReadOptions) -> Matrix | None:
    """None if the grid is no pipeline's output. ``name`` is the sample of a one-sample file."""
    if not grid.headed:
        return _headless(grid, name, options)
    if {"chr", "start", "end", "strand", "length"} <= set(map(heading_key, grid.text)):
        sample_ids = sample_names(grid.columns)
        return Matrix("featureCounts", grid.ids, sample_ids, grid.values.T, units="counts")
    keys = [heading_key(column) for column in grid.columns[:20]]
    for tool, columns in TOOLS.items():
        if columns["counts"] in keys:
            return _quantified(tool, dict(columns), grid, name, options)
    # Columns headed "count" or "TPM" say what the values are, not whose.
    if set(keys) <= {*VALUE_HEADINGS, "coverage"} and set(keys) != {"coverage"}:
        columns = {units: key for key, units in VALUE_HEADINGS.items() if key in keys}
        return _quantified("one sample", columns, grid, name, options)
    return None


def _column(grid: Grid, position: int) -> Values:
    return grid.values[:, position][np.newaxis].copy()


def _headless(grid: Grid, name: str, options: ReadOptions) -> Matrix:
    if len(grid.columns) == 1:
        htseq = any(given.lower() == "__no_feature" for given in grid.ids[-5:])
        kind, units = ("HTSeq", "counts") if htseq else ("ids and values", None)
        return Matrix(kind, grid.ids, [name], _column(grid, 0), units=units)
    if len(grid.columns) != len(STRANDS):
        raise InputError("it has no header that names the samples")
    strand = options.strand or _find_strand(grid)
    values = _column(grid, STRANDS.index(strand))
    return Matrix(f"STAR, {strand} counts", grid.ids, [name], values, units="counts")


def _find_strand(grid: Grid) -> Strand:
    """An unstranded library puts half of its reads on each strand, a stranded one nearly all."""
    genes = [not given.upper().startswith("N_") for given in grid.ids]
    forward, reverse = (float(np.nansum(grid.values[genes, column])) for column in (1, 2))
    if max(forward, reverse) <= STRANDED_SHARE * (forward + reverse):
        return "unstranded"
    return "forward" if forward > reverse else "reverse"


def _quantified(
    tool: str, columns: dict[str, str], grid: Grid, name: str, options: ReadOptions
) -> Matrix:
    """These files hold counts and TPM side by side, so no conversion is needed."""
    keys = list(map(heading_key, grid.columns))
    if tool == "GDC":
        # GDC's own TPM and FPKM come from the unstranded counts, whatever the library.
        columns["counts"] = GDC_COUNTS[options.strand or "unstranded"]
    wanted = "tpm" if options.log_tpm else options.model_units
    usual = wanted if wanted and columns.get(wanted) in keys else next(iter(columns))
    units: str = options.units or usual
    if columns.get(units) not in keys:
        raise InputError(f"it has no column of {units}, only {some(grid.columns, 8)}")
    position = keys.index(columns[units])
    heading = grid.columns[position]
    if (count := keys.count(columns[units])) > 1:
        raise InputError(f"{count} columns are headed {heading}; head each with its sample's id")
    values = _column(grid, position)
    matrix = Matrix(f"{tool}, column {heading}", grid.ids, [name], values, units=FAMILIES[units])
    if heading_key(grid.corner) == "transcript_id":
        return replace(matrix, transcripts=True, transcript_genes=grid.text_under("gene_id"))
    return replace(matrix, transcripts=tool in ("salmon", "kallisto"))
