"""The report of a marker analysis."""

from collections.abc import Sequence
from itertools import groupby, islice

import numpy as np

from oncodrift.biomarkers.confirmation import Confirmation
from oncodrift.biomarkers.enrichment import SET_SIZES, Enriched
from oncodrift.biomarkers.overlap import dice_overlaps
from oncodrift.biomarkers.study import CONTROL, DIFFERENTIAL, ENHANCED, BatchReport, Study
from oncodrift.reports import marker_charts as charts
from oncodrift.reports.marker_tables import Row, enhanced_rows, gene_lists
from oncodrift.reports.page import Block, Headline, Section, Table, Text
from oncodrift.reports.sample_map import make_map, map_chart

Blocks = list[Block]
_MOST_GENES = 60


def counts_table(study: Study) -> Table:
    def count(kind: str, name: str) -> str:
        if (found := study.lists[kind].get(name)) is None:
            return "not tested"
        return f"{np.count_nonzero(found > 0)} / {np.count_nonzero(found < 0)}"

    sizes = np.bincount(study.data.codes).tolist()
    rows: list[Row] = [
        (name, size, *(count(kind, name) for kind in study.lists))
        for name, size in zip(study.data.classes, sizes, strict=True)
    ]
    return Table("Genes up / down", ["Class", "Samples", *map(str.capitalize, study.lists)], rows)


def _overview(study: Study) -> Section:
    data = study.data
    scope = (
        f"{len(data.samples)} samples, {len(data.classes)} classes and {len(data.genes)} genes, "
        f"at a false-discovery rate of {study.settings.fdr:g}."
    )
    warnings = [Headline("warning", "Read with care", study.warnings)] if study.warnings else []
    return Section("Summary", [*warnings, Text(scope), counts_table(study), *map(Text, data.notes)])


def _batches(study: Study, report: BatchReport) -> Section:
    data, found = study.data, report.confounding
    checks = {"before ComBat": report.before} | (
        {"after ComBat": report.after} if report.after else {}
    )
    mix: list[Row] = [
        (name, *row) for name, row in zip(data.classes, found.counts.tolist(), strict=True)
    ]
    components = [f"p, component {place + 1}" for place in range(len(report.before.p))]
    effects: list[Row] = [(when, check.genes, *check.p.tolist()) for when, check in checks.items()]
    return Section(
        "Batches",
        [
            Table(
                f"Samples by batch (Cramér's V {found.strength:.2f})",
                ["Class", *data.batch_names],
                mix,
            ),
            Table(
                "Batch effect, by two-way ANOVA with the class",
                ["Values", "Genes affected", *components],
                effects,
            ),
            *(charts.batch_chart(study, check, when) for when, check in checks.items()),
        ],
    )


def _genes_a_class(study: Study) -> int:
    return min(10, max(1, _MOST_GENES // len(study.data.classes)))


def _leading_genes(study: Study) -> dict[int, str]:
    """Each class's most raised genes, with a title for each."""
    found = study.differential
    leading: dict[int, str] = {}
    for name, t, fdr in zip(study.data.classes, found.t, found.fdr, strict=True):
        raised = np.flatnonzero((fdr < study.settings.fdr) & (t > 0))
        for gene in raised[np.argsort(-t[raised], kind="stable")[: _genes_a_class(study)]].tolist():
            leading.setdefault(gene, f"{study.data.genes[gene]} ({name})")
    return leading


def _differential(study: Study, leading: dict[int, str]) -> Section:
    method = "Moderated t" if study.data.libraries is None else "TMM, voom and the moderated t"
    text = (
        f"{method}, with any batches as terms of the model. A gene is listed if its log2 fold "
        f"change also exceeds {study.settings.fold_change:g}. For ranks or z-scores the change is "
        "in those units."
    )
    blocks: Blocks = [Text(text), charts.volcano_chart(study)]
    if leading:
        blocks.append(charts.heat_map(study, list(leading)))
    return Section("Each class against the rest", blocks)


def _map(study: Study, genes: dict[int, str], seed: int) -> Section:
    data, sample_map = study.data, make_map(study.logs, seed=seed)
    labels = [data.classes[code] for code in data.codes]
    blocks = [map_chart(sample_map, labels, data.classes, [s.sample_id for s in data.samples])]
    if study.batches and study.batches.after:
        blocks[0].note = "Laid out after ComBat, which knew the labels; t-SNE itself did not."
    if genes:
        blocks.append(charts.gene_map_chart(study, sample_map, genes))
    return Section("Map", blocks)


def _filter_blocks(study: Study) -> Blocks:
    if (found := study.gene_filter) is None:
        why = "the genes are already centred" if study.settings.gene_filter else "it was turned off"
        return [Text(f"The gene filter was not applied: {why}.")]
    return [
        Text(
            f"The gene filter kept {found.kept.sum()} of {len(found.kept)} genes for these tests."
        ),
        charts.mixture_chart(found.signal, found.least_signal, "Mean expression"),
        charts.mixture_chart(found.variance, found.least_variance, "log2 variance"),
    ]


def _enhanced(study: Study, asked: dict[int, str]) -> Section:
    text = (
        "A class-enhanced gene passes Kruskal-Wallis, and by Games-Howell lies above, or below, "
        "every other class. A unique biomarker also shows no difference among the others."
    )
    rows = [
        row
        for _, group in groupby(enhanced_rows(study), key=lambda row: row[0])
        for row in sorted(group, key=lambda row: row[3] != "yes")[: _genes_a_class(study)]
    ]
    columns = {gene: column for column, gene in enumerate(study.data.genes)}
    boxes = asked | {
        columns[str(gene)]: f"{gene} ({name}, {direction}{', unique' if unique == 'yes' else ''})"
        for name, gene, direction, unique, *_ in rows
    }
    blocks: Blocks = [Text(text)]
    if rows:
        titles = ["Class", "Gene", "Direction", "Unique", "Gap to the next class", "Largest p"]
        blocks.append(Table("The surest genes of each class", titles, [row[:6] for row in rows]))
    if boxes:
        blocks.append(charts.box_chart(study, boxes))
    return Section("Class-enhanced genes and biomarkers", blocks + _filter_blocks(study))


def _overlaps(study: Study) -> Section:
    blocks: Blocks = []
    for kind in (CONTROL if CONTROL in study.lists else DIFFERENTIAL, ENHANCED):
        if len(lists := gene_lists(study, kind)) > 1:
            rows = sorted(dice_overlaps(lists), key=lambda overlap: -overlap.dice)
            titles = ["Class", "Class", "Shared genes", "Dice", "95% from", "to"]
            blocks.append(charts.overlap_chart(f"Overlap of the lists: {kind}", lists))
            blocks.append(Table(f"Dice coefficients: {kind}", titles, rows))
    return Section("Overlaps", blocks or [Text("Fewer than two classes have a list of genes.")])


def _enrichment(study: Study, enriched: Sequence[Enriched]) -> Section:
    significant = (found for found in enriched if found.fdr < study.settings.fdr)
    rows = [
        found[:-1]
        for _, group in groupby(significant, key=lambda found: found.gene_list)
        for found in islice(group, 5)
    ]
    text = (
        f"Fisher's exact test, one-sided, for sets of {SET_SIZES[0]} to {SET_SIZES[1]} tested "
        "genes. It takes genes to be independent, so read its p-values as a ranking."
    )
    titles = ["List", "Set", "Shared", "Set size", "List size", "Fold", "p", "FDR"]
    table = Table("The leading sets of each list", titles, rows)
    return Section("Gene sets", [Text(text), table if rows else Text("No set is enriched.")])


def confirmation_text(confirmed: Sequence[Confirmation]) -> str:
    tested = [found for found in confirmed if found.p is not None]
    return (
        f"The stream discovered {len(confirmed)} genes. Of the {len(tested)} that could be tested "
        f"on later samples, {sum(found.status == 'confirmed' for found in tested)} are confirmed."
    )


def _discovered(confirmed: Sequence[Confirmation]) -> Section:
    titles = ["Gene", "Found at sample", "Later samples", "Status", "p", "FDR", "Class-enhanced in"]
    table = Table("ANOVA and Kruskal-Wallis after each discovery", titles, confirmed)
    return Section("Genes that the stream discovered", [Text(confirmation_text(confirmed)), table])


def marker_sections(
    study: Study,
    enriched: Sequence[Enriched] | None = None,
    confirmed: Sequence[Confirmation] | None = None,
    genes: Sequence[int] = (),
    seed: int = 0,
) -> list[Section]:
    """The sections of the report. ``genes`` are columns to plot whether or not they are markers."""
    asked = {gene: study.data.genes[gene] for gene in genes}
    leading = _leading_genes(study)
    sections = [
        _overview(study),
        None if confirmed is None else _discovered(confirmed),
        study.batches and _batches(study, study.batches),
        _differential(study, leading),
        _map(study, asked | leading, seed),
        study.class_tests and _enhanced(study, asked),
        _overlaps(study),
        None if enriched is None else _enrichment(study, enriched),
    ]
    return [section for section in sections if section]
