"""``oncodrift markers``: the genes that tell a cohort's classes apart."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.settings import Config
from oncodrift.errors import InputError

if TYPE_CHECKING:
    from oncodrift.biomarkers.confirmation import Confirmation
    from oncodrift.biomarkers.study import MarkerSettings, Study
    from oncodrift.profiles.cohort import Cohort


@dataclass(frozen=True)
class StudyOptions:
    fdr: Annotated[float, Option(help="The false-discovery rate.")] = 0.05
    fold_change: Annotated[
        float, Option(min=0, help="The least log2 fold change against the rest.")
    ] = 1.0
    control: Annotated[
        str | None, Option(help="The class to compare each other with, by Dunnett's test.")
    ] = None
    batch: Annotated[
        str | None,
        Option(help="The sheet's column of batches, or none. Default: the source, else the run."),
    ] = None
    smallest_class: Annotated[
        int, Option(min=2, help="Smaller classes stay out of the pairwise tests.")
    ] = 5
    gene_filter: Annotated[
        bool, Option(help="Drop faint and flat genes before the pairwise tests.")
    ] = True


def markers(
    out: Annotated[Path, Option(help="The folder for the tables and the report.")],
    options: StudyOptions,
    inputs: InputOptions,
    cohort: Annotated[Path | None, Argument(help="A cohort with labels.")] = None,
    state: Annotated[
        Path | None, Option(help="Use this state's labelled samples, and test its discoveries.")
    ] = None,
    gmt: Annotated[Path | None, Option(help="Gene sets to test the markers against.")] = None,
    gene: Annotated[
        list[str] | None, Option(help="A gene to plot, marker or not. May be repeated.")
    ] = None,
    adjusted: Annotated[
        Path | None, Option(help="A Parquet file for the log values after ComBat.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the map.")] = 0,
    config: Config = None,
) -> None:
    """Find differentially expressed genes, class-enhanced genes and biomarkers."""
    from oncodrift.biomarkers.gmt import read_gmt
    from oncodrift.biomarkers.study import MarkerSettings, find_markers
    from oncodrift.reports.marker_tables import write_adjusted, write_tables
    from oncodrift.reports.markers import confirmation_text, counts_table, marker_sections
    from oncodrift.reports.page import write_report

    settings = MarkerSettings(**asdict(options))
    sets = read_gmt(gmt) if gmt else None
    if cohort and not state:
        data = inputs.read(cohort)
        study, confirmed = find_markers(data, settings), None
    elif state and not cohort:
        data, study, confirmed = _from_state(state, settings)
    else:
        raise InputError("give either a cohort or --state")
    plotted = _columns(gene or [], study)
    enriched = study.enrichment(sets) if sets else None
    out.mkdir(parents=True, exist_ok=True)
    write_tables(out, study, enriched or [], confirmed or [])
    if adjusted:
        write_adjusted(adjusted, study)
    sections = marker_sections(study, enriched, confirmed, plotted, seed)
    write_report(out / "report.html", f"Markers in {data.name}", sections)

    table = counts_table(study)
    lines = [*study.data.notes, *(f"Warning: {warning}" for warning in study.warnings)]
    lines += [f"{table.caption} ({', '.join(study.lists)}):"]
    lines += [f"  {name}: {', '.join(map(str, counts))}" for name, _, *counts in table.rows]
    lines += [] if confirmed is None else [confirmation_text(confirmed)]
    print(*lines, f"See {out / 'report.html'}", sep="\n", file=sys.stderr)


def _from_state(
    state: Path, settings: "MarkerSettings"
) -> tuple["Cohort", "Study", list["Confirmation"]]:
    from oncodrift.biomarkers.confirmation import confirm
    from oncodrift.biomarkers.study import find_markers
    from oncodrift.stream.labelled_cohort import labelled_cohort
    from oncodrift.stream.state import read_engine

    engine = read_engine(state)
    cohort, positions = labelled_cohort(state, engine.latest.genes)
    study = find_markers(cohort, settings)
    study.warnings.extend(cohort.notes)
    findings = engine.learning.discovery.findings
    discovered = {cohort.genes[gene]: finding.position for gene, finding in findings.items()}
    return cohort, study, confirm(study, discovered, positions)


def _columns(wanted: Sequence[str], study: "Study") -> list[int]:
    from oncodrift.profiles.alignment import GeneIndex

    kept, dropped = study.data.genes, study.data.dropped
    everything = [*kept, *dropped]
    columns: list[int] = GeneIndex(everything).locate(wanted).tolist()
    for name, column in zip(wanted, columns, strict=True):
        if not 0 <= column < len(kept):
            why = "not in the cohort" if column < 0 else dropped[everything[column]]
            raise InputError(f"the gene {name!r} cannot be plotted: it is {why}")
    return columns
