"""The risk section of a report or of the dashboard."""

from collections.abc import Iterator

from oncodrift.reports.page import Block, Cell, Section, Table, Text
from oncodrift.reports.survival_charts import forest_chart, period_chart, survival_chart
from oncodrift.stats.intervals import Estimate
from oncodrift.survival.insample import InSample
from oncodrift.survival.summary import RiskSummary, StoredCheck
from oncodrift.survival.validation import MIN_SCORED_EVENTS, RiskValidation

MAX_TABLE_GENES = 100
DESIGNS = {
    "prospective": (
        "Prospective: each risk was given on arrival, from what was known on the day that its "
        "patient entered."
    ),
    "held-out": (
        "Held-out, not prospective: each risk was given on arrival, before its own outcome was "
        "known, but no entry dates show that the earlier patients' follow-up was known by then."
    ),
    "cross-validated": (
        "Cross-validated, not prospective: each risk comes from genes, weights and a cut point "
        "that were chosen without its patient. The headline intervals are widened to allow for "
        "the folds' dependence on each other."
    ),
}


def survival_section(summary: RiskSummary) -> Section:
    blocks: list[Block] = [Text(model_text(summary))]
    if summary.validation.patients:
        blocks += [Text(DESIGNS[summary.design]), *_validation_blocks(summary.validation, summary)]
    if summary.stored:
        blocks += _stored_blocks(summary.stored)
    if summary.genes:
        blocks += _gene_blocks(summary)
    if summary.in_sample:
        blocks += _in_sample_blocks(summary.in_sample)
    return Section("Survival risk", blocks)


def with_interval(estimate: Estimate | None, digits: int = 3) -> str:
    if estimate is None:
        return ""
    return f"{estimate.value:.{digits}f} ({estimate.low:.{digits}f} to {estimate.high:.{digits}f})"


def model_text(summary: RiskSummary) -> str:
    if summary.fitted_patients:
        genes = f"{summary.model_genes} genes"
        if summary.screened_genes:
            genes += f" ({summary.screened_genes} of them from outside the panel)"
        rule = "A ridge Cox model" if summary.settings.rule == "ridge" else "The paper's rule"
        parts = [
            f"{rule} over {', '.join([genes, *summary.covariates])}, fitted on "
            f"{summary.fitted_patients} patients with {summary.fitted_events} events. Risk is the "
            "log hazard relative to the median patient of the same source, and is high above 0."
        ]
        if summary.reason:
            parts.append(f"This is the last good model: at the latest refit, {summary.reason}.")
        if absent := [n for n in summary.settings.covariates if n not in summary.covariates]:
            parts.append(f"Left out, being absent or constant: {', '.join(absent)}.")
    else:
        parts = [f"There is no risk model: {summary.reason}."]
    if summary.unusable:
        parts.append(f"Outcomes left out for a negative or infinite time: {summary.unusable}.")
    if summary.sampled:
        parts.append(f"The figures come from a random {summary.patients} of the patients.")
    return " ".join(parts)


def headline_rows(found: RiskValidation) -> list[tuple[str, str]]:
    """The figures that exist, by name."""
    shuffles = found.permutations
    test = f"Log-rank p, one-sided, from {shuffles} permutations" if shuffles else "Log-rank p"
    rows = {
        "Patients scored (events)": f"{found.patients} ({found.events})",
        "Concordance": with_interval(found.concordance),
        "Hazard ratio, high against low": with_interval(found.hazard_ratio, 2),
        test: None if found.log_rank_p is None else f"{found.log_rank_p:.2g}",
        "Calibration slope (1 is ideal)": with_interval(found.slope, 2),
    }
    return [(name, text) for name, text in rows.items() if text]


def _validation_blocks(found: RiskValidation, summary: RiskSummary) -> Iterator[Block]:
    rows = headline_rows(found)
    yield Table("Out of sample, with 95% intervals", ["Figure", "Value"], rows)
    if not found.curves:
        yield Text(f"The other figures need {MIN_SCORED_EVENTS} events among these patients.")
        return
    yield survival_chart("Survival by the risk group that was given", found.curves)
    yield from _added_value_blocks(found, " and ".join(summary.baseline_terms))
    yield from _calibration_blocks(found)
    if (p := found.proportional_hazards_p) is not None:
        verdict = (
            "The risk's effect changes with time, so read the hazard ratio as an average"
            if p < 0.05
            else "There is no evidence that the risk's effect changes with time"
        )
        yield Text(f"{verdict} (test of proportional hazards, p = {p:.2g}).")
    if len(found.periods) > 1:
        yield period_chart(found.periods)


def _calibration_blocks(found: RiskValidation) -> Iterator[Block]:
    if found.calibration:
        yield Table(
            "Survival probabilities given, and what happened",
            ["Months", "Risk group", "Patients", "Mean given", "Kaplan-Meier"],
            [
                (row.months, row.group, row.patients, row.predicted, with_interval(row.observed))
                for row in found.calibration
            ],
        )


def _added_value_blocks(found: RiskValidation, baseline: str) -> Iterator[Block]:
    added = found.added_value
    if added is None or not baseline:
        yield Text("With neither subtypes nor ages, what the genes add to them cannot be measured.")
        return
    verdict = "the genes add to" if added.gain.low > 0 else "no evidence that the genes add to"
    yield Table(
        f"Out of sample, {verdict} {baseline}",
        ["Model", "Concordance"],
        [
            (f"From {baseline} alone", with_interval(added.clinical)),
            ("With the genes", with_interval(added.combined)),
            ("Gain", with_interval(added.gain)),
        ],
    )


def stored_text(check: StoredCheck) -> str:
    parts = [f"The stored model, not refitted, scores {check.validation.patients} unseen patients."]
    if check.known:
        parts.append(f"Left out: {check.known} whose outcomes it was given.")
    if check.refused:
        parts.append(f"It gives no risk to {check.refused}, most often because {check.reason}.")
    return " ".join(parts)


def _stored_blocks(check: StoredCheck) -> Iterator[Block]:
    yield Text(stored_text(check))
    if check.validation.curves:
        rows = headline_rows(check.validation)
        yield Table("The stored model, with 95% intervals", ["Figure", "Value"], rows)
        yield survival_chart("Survival by the stored model's risk group", check.validation.curves)
        yield from _calibration_blocks(check.validation)


def _gene_blocks(summary: RiskSummary) -> Iterator[Block]:
    if any(effect.hazard_ratio for effect in summary.genes):
        yield forest_chart(summary.genes)
    rows: list[list[Cell]] = [
        [
            effect.gene,
            with_interval(effect.hazard_ratio, 2) or effect.note,
            effect.p,
            effect.fdr,
            effect.proportional_hazards_p,
            effect.weight,
        ]
        for effect in summary.genes[:MAX_TABLE_GENES]
    ]
    yield Table(
        f"Each gene on its own, in-sample ({len(rows)} of {len(summary.genes)})",
        ["Gene", "Hazard ratio per SD", "p", "FDR", "Proportional hazards p", "Weight in the risk"],
        rows,
    )


def _in_sample_blocks(found: InSample) -> Iterator[Block]:
    rows: list[tuple[str, Cell]] = [
        (
            "Genes" if found.current else "Genes that last passed the screen",
            ", ".join(found.genes[:MAX_TABLE_GENES]),
        ),
        ("Concordance", with_interval(found.concordance)),
        ("Hazard ratio", with_interval(found.hazard_ratio, 2)),
        ("Log-rank p", f"{found.log_rank_p:.2g}"),
    ]
    yield Text(
        "The paper's analysis follows. It is in-sample: the same patients chose the genes and "
        "test them, so it looks better than it is, even when the genes say nothing."
    )
    yield Table("The paper's analysis, in-sample", ["Figure", "Value"], rows)
    yield survival_chart("Survival by the paper's median split, in-sample", found.curves)
