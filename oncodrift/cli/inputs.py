"""The options of every command that reads cohorts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Text = str | None


@dataclass(frozen=True)
class InputOptions:
    """The fields of ``ReadOptions``, as the command line shows them."""

    samples: Annotated[Path | None, Option(help="The sample sheet.")] = None
    source: Annotated[Text, Option(help="The lab or platform of all the samples.")] = None
    id_prefix: Annotated[
        str, Option(help="Put before each sample id; {source} stands for its source.")
    ] = ""
    sample_column: Annotated[Text, Option(help="The sheet's column of sample ids.")] = None
    label_column: Annotated[Text, Option(help="The sheet's column of subtypes.")] = None
    source_column: Annotated[Text, Option(help="The sheet's column of labs or platforms.")] = None
    patient_column: Annotated[Text, Option(help="The sheet's column of patient ids.")] = None
    run_column: Annotated[Text, Option(help="The sheet's column of sequencing runs.")] = None
    control_column: Annotated[Text, Option(help="The sheet's column of control materials.")] = None
    date_column: Annotated[Text, Option(help="The sheet's column of dates.")] = None
    time_column: Annotated[
        Text, Option(help="The sheet's column of follow-up times, or two joined by a comma.")
    ] = None
    event_column: Annotated[Text, Option(help="The sheet's column of events.")] = None
    event_value: Annotated[
        Text, Option(help="The value in that column that means that the event happened.")
    ] = None
    time_unit: Annotated[
        Literal["days", "weeks", "months", "years"] | None,
        Option(help="Default: the unit in the time column's name, else months."),
    ] = None
    date_format: Annotated[Text, Option(help="How dates are written, such as %d/%m/%Y.")] = None
    genes_in: Annotated[
        Literal["rows", "columns"] | None, Option(help="Where the genes are, if ids do not tell.")
    ] = None
    id_column: Annotated[Text, Option(help="The matrix's column of gene or sample ids.")] = None
    value_column: Annotated[
        Text, Option(help="The matrix's column of values, or what their headings share.")
    ] = None
    drop_columns: Annotated[
        list[str] | None,
        Option(
            "--drop-column", help="A column to leave out; * stands for any letters. Repeatable."
        ),
    ] = None
    layer: Annotated[Text, Option(help="The layer of an AnnData to read, or raw.")] = None
    repeated_genes: Annotated[
        Literal["sum", "highest"] | None, Option(help="What to make of several rows for one gene.")
    ] = None
    gene_map: Annotated[
        Path | None, Option(help="A table or GTF that gives probes or transcripts their genes.")
    ] = None
    map_column: Annotated[
        Text, Option(help="The map's column of genes. Default: the one with known genes.")
    ] = None
    lengths: Annotated[
        Path | None, Option(help="A GTF or table of gene lengths, to convert counts and TPM.")
    ] = None
    units: Annotated[
        Literal["counts", "cpm", "tpm", "fpkm", "array"] | None,
        Option(help="What the values are, logged or not; picks a pipeline's column."),
    ] = None
    strand: Annotated[
        Literal["unstranded", "forward", "reverse"] | None,
        Option(help="Which counts of STAR or GDC to read."),
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, Option(help="The decimal mark, if numbers do not tell.")
    ] = None
    worksheet: Annotated[
        Text, Option(help="The Excel sheet of expression. Default: the first shown.")
    ] = None
    log_tpm: Annotated[bool, Option("--log-tpm", help="Convert to log2(TPM + 1).")] = False
    expressed_in: Annotated[
        float | None,
        Option(
            min=0, max=1, help="For a new model, keep genes expressed in this share of samples."
        ),
    ] = None
