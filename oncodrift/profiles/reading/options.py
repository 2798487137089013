"""What a user can say about a cohort's files, and the checks of it."""

import os
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Literal, get_args

from oncodrift.errors import InputError

Axis = Literal["rows", "columns"]
Strand = Literal["unstranded", "forward", "reverse"]
TimeUnit = Literal["days", "weeks", "months", "years"]
Units = Literal["counts", "cpm", "tpm", "fpkm", "array"]
Decimal = Literal["point", "comma"]
Repeats = Literal["sum", "highest"]

CHOICES = {
    "genes_in": get_args(Axis),
    "strand": get_args(Strand),
    "time_unit": get_args(TimeUnit),
    "units": get_args(Units),
    "decimal": get_args(Decimal),
    "repeated_genes": get_args(Repeats),
}


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class ReadOptions:
    """What the files of a cohort do not say themselves. None leaves a matter to the files.

    All but the last three are the command-line option of the same name.

    Parameters
    ----------
    samples
        The file of the sample sheet.
    source
        The lab or platform of all the samples.
    id_prefix
        Put before each sample id. ``{source}`` stands for the sample's source.
    sample_column, label_column, source_column, patient_column, run_column, date_column
        The sheet's headings for sample ids, subtypes, labs, patients, runs and dates.
    control_column
        The sheet's heading for the names of control materials.
    time_column, event_column
        The sheet's headings for follow-up times and events. Two times, that of the event and that
        of the last follow-up, are joined by a comma.
    event_value
        The value that means that the event happened, or several joined by commas.
    time_unit
        "days", "weeks", "months" or "years".
    date_format
        How dates are written, such as ``%d/%m/%Y``.
    genes_in
        "rows" or "columns".
    id_column
        The matrix's column of gene or sample ids.
    value_column
        The heading of the values, or the part that the samples' headings share, such as ``TPM``.
    drop_columns
        Columns of the matrix or the sheet to leave out. ``*`` stands for any letters.
    layer
        The layer of an AnnData to read in place of ``X``, or "raw".
    repeated_genes
        "sum" or "highest": what to make of several rows for one gene.
    gene_map
        A table or GTF that gives probes or transcripts their genes.
    map_column
        The column of genes in ``gene_map``.
    lengths
        A table or GTF of gene lengths, to convert between counts and TPM.
    units
        "counts", "cpm", "tpm", "fpkm" or "array", logged or not.
    strand
        "unstranded", "forward" or "reverse": which counts of STAR or GDC to read.
    decimal
        The decimal mark: "point" or "comma".
    worksheet
        The worksheet that holds the expression.
    log_tpm
        Whether to convert to log2(TPM + 1).
    expressed_in
        Keep only the genes that are expressed in this share of the samples.
    model_genes
        The genes of a model, which help to find the axis that holds the genes.
    model_units
        The units of a model. Values are converted to them where the file or lengths allow.
    model_classes
        The classes of a model. One that is spelled like an empty cell, such as None, stays a label.

    Examples
    --------
    >>> ReadOptions(samples="clinical.csv", label_column="pam50")
    ReadOptions(samples='clinical.csv', label_column='pam50')
    """

    samples: Path | str | None = None
    source: str | None = None
    id_prefix: str = ""
    sample_column: str | None = None
    label_column: str | None = None
    source_column: str | None = None
    patient_column: str | None = None
    run_column: str | None = None
    control_column: str | None = None
    date_column: str | None = None
    time_column: str | None = None
    event_column: str | None = None
    event_value: str | int | None = None
    time_unit: TimeUnit | None = None
    date_format: str | None = None
    genes_in: Axis | None = None
    id_column: str | None = None
    value_column: str | None = None
    drop_columns: Sequence[str] | None = None
    layer: str | None = None
    repeated_genes: Repeats | None = None
    gene_map: Path | str | None = None
    map_column: str | None = None
    lengths: Path | str | None = None
    units: Units | None = None
    strand: Strand | None = None
    decimal: Decimal | None = None
    worksheet: str | None = None
    log_tpm: bool = False
    expressed_in: float | None = None
    model_genes: Sequence[str] = ()
    model_units: str | None = None
    model_classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not field.default:
                _check_option(field.name, value)

    def __repr__(self) -> str:
        given = [f.name for f in fields(self) if getattr(self, f.name) is not f.default]
        shown = (f"{name}={repr(getattr(self, name))[:200]}" for name in given)
        return f"ReadOptions({', '.join(shown)})"

    def sheet_columns(self) -> dict[str, str | None]:
        """The heading that the user chose for each part of a sample sheet."""
        parts = ("sample", "label", "source", "patient", "run", "control", "date", "time", "event")
        return {part: getattr(self, f"{part}_column") for part in parts}

    def sheet_headings(self) -> list[str]:
        """Every heading that the user chose for a part of a sample sheet."""
        chosen = [heading for heading in self.sheet_columns().values() if heading]
        return chosen + (self.time_column.split(",") if self.time_column else [])

    def dropped(self) -> list[str]:
        """The headings and patterns in ``drop_columns``, where commas may join several."""
        given = self.drop_columns
        patterns = [given] if isinstance(given, str) else [] if given is None else list(given)
        pieces = [piece.strip() for pattern in patterns for piece in pattern.split(",")]
        return list(dict.fromkeys(filter(None, patterns + pieces)))


def _check_option(name: str, value: object) -> None:
    if name in ("samples", "gene_map", "lengths"):
        as_path(value, name)
        return
    if name in CHOICES:
        wanted = "one of " + ", ".join(CHOICES[name])
        valid = isinstance(value, str) and value in CHOICES[name]
    elif name == "log_tpm":
        wanted = "True or False"
        valid = isinstance(value, Hashable) and value in (True, False)
    elif name == "expressed_in":
        wanted = "a share from 0 to 1"
        valid = isinstance(value, Real) and 0 <= float(value) <= 1
    elif name == "event_value":
        wanted = "text or a whole number"
        valid = isinstance(value, str | int) and value != ""
    elif name == "drop_columns":
        wanted = "a list of headings"
        valid = isinstance(value, Collection) and all(isinstance(item, str) for item in value)
    elif name in ("model_genes", "model_classes"):
        wanted = "a list of names"
        valid = isinstance(value, Collection) and not isinstance(value, str)
    else:
        wanted = "text"
        valid = isinstance(value, str)
    if not valid:
        shown = repr(value)[:60] if isinstance(value, str | Real) else type(value).__name__
        raise InputError(f"{name} must be {wanted}, not {shown}")


def as_path(given: object, name: str = "path") -> Path:
    """A caller's name for a file or folder as a ``Path``."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must name a file or folder, not be a {type(given).__name__}")
    text = os.fsdecode(given)
    if not text or "\0" in text:
        raise InputError(f"{name} must name a file or folder, not be {text!r}")
    return Path(text)


def check_options(options: object) -> None:
    if not isinstance(options, ReadOptions):
        raise InputError(f"options must be a ReadOptions, not a {type(options).__name__}")


DEFAULTS = ReadOptions()
