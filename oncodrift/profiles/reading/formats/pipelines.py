"""The output of quantification tools, whose columns are measures such as counts and TPM."""

from dataclasses import replace

import numpy as np

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.reading.file_names import sample_names
from oncodrift.profiles.reading.formats.matrix import Matrix
from oncodrift.profiles.reading.options import ReadOptions, Strand
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import heading_key, share_of_genes
from oncodrift.profiles.reading.tables.measures import MEASURES, TWO_ROWS, Measure, split_measure
from oncodrift.profiles.reading.tables.non_genes import unusual_names
from oncodrift.profiles.units import FAMILIES

STRANDS: tuple[Strand, ...] = ("unstranded", "forward", "reverse")
GDC_COUNTS = dict(zip(STRANDS, ("unstranded", "stranded_first", "stranded_second"), strict=True))
STRANDED_SHARE = 0.8
TRANSCRIPT_HEADINGS = ("transcript_id", "tracking_id", "t_name")
TOOLS = {
    "GDC": {"counts": "unstranded", "tpm": "tpm_unstranded", "fpkm": "fpkm_unstranded"},
    "RSEM": {"counts": "expected_count", "tpm": "tpm", "fpkm": "fpkm"},
    "salmon": {"counts": "numreads", "tpm": "tpm"},
    "kallisto": {"counts": "est_counts", "tpm": "tpm"},
}
"""Each is known by its heading for counts, and may have columns besides these."""


def pipeline_matrix(grid: Grid, name: str, options: ReadOptions) -> Matrix | None:
    """None if the grid is no pipeline's output. ``name`` is the sample of a one-sample file."""
    if not grid.headed:
        return _headless(grid, name, options)
    keys = [heading_key(column) for column in grid.columns[:20]]
    for tool, columns in TOOLS.items():
        if columns["counts"] in keys and not options.value_column:
            return _with_transcripts(_tool_output(tool, dict(columns), grid, name, options), grid)
    if matrix := _by_measure(grid, name, options):
        return _with_transcripts(matrix, grid)
    if {"chr", "start", "end", "strand", "length"} <= set(map(heading_key, grid.text)):
        sample_ids = sample_names(grid.columns)
        return Matrix("featureCounts", grid.ids, sample_ids, grid.values.T, units="counts")
    return None


def choose_measure(measures: list[Measure], options: ReadOptions) -> tuple[str, str | None]:
    """The name of the measure to read, and the family of its units if that is known.

    It is that of the user's units, or else the model's, or else the first in ``MEASURES``.
    """
    ranks = {measure.name: measure.rank for measure in measures}
    names = sorted(ranks, key=lambda name: (bool(name), ranks[name] or 0))
    all_units = list(MEASURES.values())
    units = {name: None if (rank := ranks[name]) is None else all_units[rank] for name in names}
    wanted = options.units or ("tpm" if options.log_tpm else options.model_units)
    fitting = [name for name in names if wanted and units[name] == wanted]
    if options.units and not fitting:
        fitting = [name for name in names if not units[name] or options.value_column]
        if not fitting:
            raise InputError(f"it has no column of {wanted}, only {some(names, 8)}")
    chosen = (fitting or names)[0]
    return chosen, FAMILIES.get(options.units or units[chosen] or "")


def _by_measure(grid: Grid, name: str, options: ReadOptions) -> Matrix | None:
    """Headings such as ``TPM`` or ``S1.TPM`` say what the values are, and perhaps whose."""
    if options.genes_in == "columns" or (
        len(grid.columns) > 10 and share_of_genes(grid.columns) > 0.5
    ):
        return None
    parts = [Measure(heading, "") for heading in grid.columns]
    for at in range(len(parts)) if options.value_column else unusual_names(grid.columns):
        part = split_measure(grid.columns[at], options.value_column)
        if options.value_column or part.rank is not None or TWO_ROWS in grid.columns[at]:
            parts[at] = part
    known = [
        part for part in parts if part.rank is not None or (options.value_column and part.name)
    ]
    if not known or not _headings_are_measures(parts, grid, options):
        return None
    if any(part.sample for part in parts) and not all(part.sample for part in known):
        raise InputError(
            f"its columns ({some(grid.columns, 8)}) mix measures with what may be samples; "
            "--value-column names the one to read, --drop-column those to leave out, and "
            "--sample-column the sample ids of a long table"
        )
    bare = [part for part in parts if not part.name and part.sample in {p.sample for p in known}]
    measure, units = choose_measure(bare + known, options)
    read = [at for at, part in enumerate(parts) if heading_key(part.name) == heading_key(measure)]
    sample_ids = [parts[at].sample or name for at in read]
    if len(read) > 1 and not parts[read[0]].sample:
        raise InputError(
            f"{len(read)} columns are headed {measure}; head each with its sample's id"
        )
    values = grid.values.T if len(read) == len(parts) else grid.values.T[read]
    if heading_key(measure) == "scaled_estimate":
        # RSEM's share of all transcripts, which TPM gives per million.
        values = values * np.float32(1e6)
    kind = f"{grid.container} {'matrix' if parts[read[0]].sample else 'of one sample'}"
    matrix = Matrix(
        f"{kind}, column {measure or 'of values'}", grid.ids, sample_ids, values, units=units
    )
    matrix = replace(
        matrix, sheet={h: [c[at] for at in read] for h, c in grid.about_columns.items()}
    )
    others = [grid.columns[at] for at in sorted(set(range(len(parts))) - set(read))]
    if others and parts[read[0]].sample:
        what = f"{measure or 'the values'} read; --value-column can choose among the other columns"
        return matrix.noting(counted(what, others))
    return matrix


def _headings_are_measures(parts: list[Measure], grid: Grid, options: ReadOptions) -> bool:
    """``A_TPM`` and ``B_TPM`` with nothing beside them are just the names of two samples."""
    if share_of_genes([part.sample for part in parts if part.sample]) > 0.5:
        return False
    if options.value_column or any(TWO_ROWS in heading for heading in grid.columns):
        return True
    samples = {part.sample for part in parts}
    if "" in samples or len(samples) < len(parts):
        return True
    return any(split_measure(heading).sample in samples for heading in grid.unread)


def _with_transcripts(matrix: Matrix, grid: Grid) -> Matrix:
    genes = grid.text_under("gene_id")
    if heading_key(grid.corner) in TRANSCRIPT_HEADINGS and genes and genes != grid.ids:
        return replace(matrix, transcripts=True, transcript_genes=genes)
    return (
        replace(matrix, transcripts=True) if heading_key(grid.corner) == "transcript_id" else matrix
    )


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


def _tool_output(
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
    return replace(matrix, transcripts=tool in ("salmon", "kallisto"))
