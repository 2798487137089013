"""The genes that tell a cohort's classes apart."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from oncodrift.api import arguments
from oncodrift.api.arguments import LARGEST_SEED, PathLike, public
from oncodrift.api.data import INPUT_OPTIONS, Data, read_one, without_controls
from oncodrift.api.labelling import Labels
from oncodrift.api.results import Result, frame_of
from oncodrift.biomarkers.confirmation import Confirmation, confirm
from oncodrift.biomarkers.enrichment import Enriched
from oncodrift.biomarkers.gmt import read_gmt
from oncodrift.biomarkers.preparation import prepare
from oncodrift.biomarkers.study import DIFFERENTIAL, MarkerSettings, Study, study_prepared
from oncodrift.biomarkers.study import find_markers as run_study
from oncodrift.errors import InputError
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.reports.marker_tables import marker_tables
from oncodrift.reports.markers import confirmation_text, counts_table, marker_sections
from oncodrift.reports.page import Section
from oncodrift.reports.spreadsheet import save_csv
from oncodrift.store.folder import Folder
from oncodrift.stream.labelled_cohort import labelled_cohort


@public
def find_markers(
    data: "Data | None" = None,
    labels: Labels = None,
    *,
    state: PathLike | None = None,
    fdr: float = 0.05,
    fold_change: float = 1.0,
    control: str | None = None,
    batch: str | None = None,
    smallest_class: int = 5,
    gene_filter: bool = True,
    gene_sets: PathLike | Mapping[str, Sequence[str]] | None = None,
    plot_genes: Sequence[str] = (),
    seed: int = 0,
    **options: Any,
) -> "MarkerAnalysis":
    """Find differentially expressed genes, class-enhanced genes and biomarkers.

    Parameters
    ----------
    data
        A file, folder, DataFrame, AnnData or cohort, as for `read_cohort`.
    labels
        The subtypes, as for `read_cohort`.
    state
        In place of ``data``: use this state's labelled samples, and test the genes it discovered.
    fdr
        The false-discovery rate.
    fold_change
        The least log2 fold change against the rest.
    control
        The class to compare each other with, by Dunnett's test.
    batch
        The sheet's column of batches, or ``"none"``. By default the source, or else the run.
    smallest_class
        Smaller classes stay out of the pairwise tests.
    gene_filter
        Whether to drop faint and flat genes before the pairwise tests.
    gene_sets
        A GMT file, or a dict of lists of genes, to test the markers against.
    plot_genes
        Genes to plot in the report, markers or not.
    seed
        For the report's map.
    **options
        As for `read_cohort`.

    Returns
    -------
    MarkerAnalysis
        With ``differential``, ``enhanced`` and the other tables.

    Examples
    --------
    >>> import oncodrift
    >>> table = oncodrift.find_markers(oncodrift.DEMO).differential
    >>> table[table["class"] == "T-ALL"].iloc[0][["gene", "direction"]].tolist()
    ['CD3D', 'up']
    """
    settings = MarkerSettings(
        fdr=arguments.number("fdr", fdr, -float("inf")),
        fold_change=arguments.number("fold_change", fold_change, 0),
        control=arguments.optional_text("control", control),
        batch=arguments.optional_text("batch", batch),
        smallest_class=arguments.whole_number("smallest_class", smallest_class, 2),
        gene_filter=arguments.flag("gene_filter", gene_filter),
    )
    seed = arguments.whole_number("seed", seed, 0, LARGEST_SEED)
    plot_genes, sets = arguments.names("plot_genes", plot_genes), _gene_sets(gene_sets)
    arguments.check_keywords(options, INPUT_OPTIONS)
    if data is not None and state is None:
        cohort = without_controls(read_one(data, options | {"labels": labels}))
        name, prepared = cohort.name, prepare(cohort, settings.batch)
        del cohort  # The tests need its memory.
        study, confirmed = study_prepared(prepared, settings), None
    elif state is not None and data is None:
        if labels is not None:
            raise InputError("a state has its own labels: leave labels out")
        name, study, confirmed = _study_state(arguments.path("state", state), settings)
    else:
        raise InputError("give either a cohort or --state")
    plotted = _columns_of(plot_genes, study)
    enriched = study.enrichment(sets) if sets else None
    return MarkerAnalysis(name, study, enriched, confirmed, plotted, seed)


def _gene_sets(given: object) -> Mapping[str, Sequence[str]]:
    if isinstance(given, Mapping):
        return {str(name): arguments.names("a gene set", genes) for name, genes in given.items()}
    return {} if given is None else read_gmt(arguments.path("gene_sets", given))


def _study_state(state: Path, settings: MarkerSettings) -> tuple[str, Study, list[Confirmation]]:
    engine = Folder(state).engine()
    cohort, positions = labelled_cohort(state, engine.latest.genes)
    study = run_study(cohort, settings)
    study.warnings.extend(cohort.notes)
    return cohort.name, study, confirm(study, engine.discoveries(), positions)


def _columns_of(wanted: Sequence[str], study: Study) -> list[int]:
    kept, dropped = study.data.genes, study.data.dropped
    everything = [*kept, *dropped]
    columns: list[int] = GeneIndex(everything).locate(wanted).tolist()
    for name, column in zip(wanted, columns, strict=True):
        if not 0 <= column < len(kept):
            why = "not in the cohort" if column < 0 else dropped[everything[column]]
            raise InputError(f"the gene {name!r} cannot be plotted: it is {why}")
    return columns


class MarkerAnalysis(Result):
    """A cohort's marker genes, from `find_markers`. A table that does not apply has no rows."""

    def __init__(
        self,
        name: str,
        study: Study,
        enriched: Sequence[Enriched] | None,
        confirmed: Sequence[Confirmation] | None,
        plotted: Sequence[int],
        seed: int,
    ) -> None:
        self._title = f"Markers in {name}"
        self._study, self._enriched, self._confirmed = study, enriched, confirmed
        self._plotted, self._seed = plotted, seed
        self._tables = marker_tables(study, enriched or [], confirmed or [])

    @cached_property
    def differential(self) -> pd.DataFrame:
        """Each gene in each class against the rest. A marker has a ``direction``."""
        return self._frame("differential")

    @cached_property
    def enhanced(self) -> pd.DataFrame:
        """The genes that are higher, or lower, in one class than in every other."""
        return self._frame("enhanced")

    @cached_property
    def control(self) -> pd.DataFrame:
        """Each gene in each class against the control."""
        return self._frame("control")

    @cached_property
    def genes(self) -> pd.DataFrame:
        """Each gene's ANOVA and Kruskal-Wallis test, or why it was not tested."""
        return self._frame("genes")

    @cached_property
    def overlaps(self) -> pd.DataFrame:
        """How many markers each pair of classes shares."""
        return self._frame("overlaps")

    @cached_property
    def enrichment(self) -> pd.DataFrame:
        """The gene sets that each list of markers is enriched in."""
        return self._frame("enrichment")

    @cached_property
    def discovered(self) -> pd.DataFrame:
        """The genes that a state discovered, each tested on the samples that came after."""
        return self._frame("discovered")

    @cached_property
    def adjusted(self) -> pd.DataFrame:
        """The values that the tests and plots used, samples by genes: logs, after any ComBat."""
        data = self._study.data
        ids = pd.Index([sample.sample_id for sample in data.samples], name="sample_id")
        return pd.DataFrame(self._study.logs, ids, pd.Index(data.genes, name="gene"), copy=True)

    def __repr__(self) -> str:
        study = self._study
        found = sum(int((signs != 0).sum()) for signs in study.lists[DIFFERENTIAL].values())
        sizes = f"{len(study.data.classes)} classes and {len(study.data.genes):,} genes"
        return f"<{self._title}: {found:,} against the rest, of {sizes}>"

    def __str__(self) -> str:
        study, table = self._study, counts_table(self._study)
        lines = [*study.data.notes, *(f"Warning: {warning}" for warning in study.warnings)]
        lines.append(f"{table.caption} ({', '.join(study.lists)}):")
        lines += [f"  {name}: {', '.join(map(str, counts))}" for name, _, *counts in table.rows]
        if self._confirmed is not None:
            lines.append(confirmation_text(self._confirmed))
        return "\n".join(lines)

    def _frame(self, name: str) -> pd.DataFrame:
        columns, rows = self._tables[name]
        return frame_of(columns, rows())

    def _make_sections(self) -> Sequence[Section]:
        return marker_sections(
            self._study, self._enriched, self._confirmed, self._plotted, self._seed
        )

    def _write_tables(self, folder: Path) -> None:
        # Even one with no rows is written, so that none is left from an earlier run.
        for name, (columns, rows) in self._tables.items():
            save_csv(folder / f"{name}.csv", columns, rows())
