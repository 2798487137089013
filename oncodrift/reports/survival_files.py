"""The tables that ``oncodrift survival`` writes, and its closing lines."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from oncodrift.profiles.cohort import Sample
from oncodrift.reports.survival import headline_rows, model_text, stored_text
from oncodrift.survival.model import Risk
from oncodrift.survival.summary import RiskSummary

Rows = tuple[Sequence[str], Iterable[Sequence[object]]]
"""A table's column names and its rows."""

GENE_COLUMNS = (
    "gene",
    "coefficient",
    "standard_error",
    "p",
    "fdr",
    "hazard_ratio_per_sd",
    "hazard_ratio_low",
    "hazard_ratio_high",
    "proportional_hazards_p",
    "weight",
    "note",
)


def survival_tables(
    summary: RiskSummary, samples: Sequence[Sample], given: Sequence[Risk]
) -> dict[str, Rows]:
    """The tables of genes, of the patients' risks and of the curves, by name."""
    horizons = [f"{months:g}" for months in sorted(set(summary.settings.horizons))]
    risk_columns = ["sample_id", "source", "time", "event", "risk", "risk_group", "risk_reason"]
    risks = [
        [sample.sample_id, sample.source, sample.time, int(bool(sample.event))]
        + [risk.risk, risk.group, risk.reason]
        + [risk.survival.get(months) for months in horizons]
        for sample, risk in zip(samples, given, strict=True)
    ]
    points = [
        (curve.group, *point)
        for curve in summary.validation.curves
        for point in zip(curve.months, curve.survival, curve.low, curve.high, strict=True)
    ]
    return {
        "genes": (GENE_COLUMNS, list(_gene_rows(summary))),
        "risks": (risk_columns + [f"survival_{months}" for months in horizons], risks),
        "curves": (["risk_group", "months", "survival", "low", "high"], points),
    }


def closing_lines(summary: RiskSummary) -> Iterator[str]:
    yield f"{model_text(summary)} Cross-validated, with 95% intervals:"
    yield from (f"  {name}: {figure}" for name, figure in headline_rows(summary.validation))
    if summary.stored:
        yield stored_text(summary.stored)
        if (found := summary.stored.validation).patients:
            yield from (f"  {name}: {figure}" for name, figure in headline_rows(found))


def _gene_rows(summary: RiskSummary) -> Iterator[Sequence[object]]:
    for gene in summary.genes:
        ratio = msgspec.structs.astuple(gene.hazard_ratio) if gene.hazard_ratio else [None] * 3
        fit = gene.coefficient, gene.error, gene.p, gene.fdr
        yield gene.gene, *fit, *ratio, gene.proportional_hazards_p, gene.weight, gene.note
