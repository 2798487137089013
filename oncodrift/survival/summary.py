"""Everything that is reported about risk, for a stream or a cohort."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Ints
from oncodrift.stats.blocks import blocks
from oncodrift.stats.intervals import Estimate
from oncodrift.stats.significance import false_discovery_rates, p_value
from oncodrift.survival.fitting import PatientTable
from oncodrift.survival.insample import InSample, paper_analysis
from oncodrift.survival.model import SUBTYPE, Risk, RiskModel, RiskSettings
from oncodrift.survival.risksets import FollowUp
from oncodrift.survival.screen import GeneFits, screen_genes
from oncodrift.survival.validation import RiskValidation, hazard_ratio_from_log, validate

Design = Literal["prospective", "held-out", "cross-validated"]
# Two folds each score the other, so every pair counts twice and the variance can double.
FOLD_WIDENING = math.sqrt(2)


class GeneEffect(Struct, frozen=True, kw_only=True):
    """One gene's own Cox model, and its ``weight`` in the risk model.

    ``coefficient``, ``error`` and ``weight`` are per unit, and ``hazard_ratio`` is per standard
    deviation. ``note`` says why a gene has no fit.
    """

    gene: str
    weight: float
    coefficient: float | None = None
    error: float | None = None
    hazard_ratio: Estimate | None = None
    p: float | None = None
    fdr: float | None = None
    proportional_hazards_p: float | None = None
    note: str | None = None


class StoredCheck(Struct, frozen=True, kw_only=True):
    """A stored model on a cohort. It had learned from ``known`` patients, who are left out.

    It ``refused`` a risk to some others, most often for ``reason``.
    """

    known: int
    refused: int
    reason: str | None
    validation: RiskValidation


class RiskSummary(Struct, frozen=True, kw_only=True):
    """A risk model, and how well the risks that were given agree with the outcomes.

    ``reason`` says why there is no model or, if ``fitted_patients``, why the last refit failed.
    ``scale`` is the model's log hazard ratio per standard deviation of its score.
    ``baseline_terms`` names what the genes' added value is measured against. ``sampled`` says
    that the stream has outgrown the memory, so that ``patients`` are a random sample of it.
    Of the ``model_genes``, ``screened_genes`` are not in the panel.
    """

    design: Design
    settings: RiskSettings
    patients: int
    events: int
    unusable: int = 0
    sampled: bool = False
    reason: str | None
    fitted_patients: int
    fitted_events: int
    model_genes: int
    screened_genes: int
    scale: float | None
    covariates: list[str]
    baseline_terms: list[str]
    validation: RiskValidation
    genes: list[GeneEffect]
    in_sample: InSample | None
    stored: StoredCheck | None = None


def summarise(
    model: RiskModel,
    settings: RiskSettings,
    training: PatientTable,
    genes: Sequence[str],
    given: Sequence[Risk],
    follow_up: FollowUp,
    design: Design,
    listed: Ints,
) -> RiskSummary:
    """The summary of the risks ``given`` to ``follow_up``'s patients. It tables ``listed``."""
    weighted = model.genes[model.main.weights != 0] if model.main else listed[:0]
    screened = int(np.isin(weighted, training.panel, invert=True).sum())
    used = dict.fromkeys(term.name for term, _ in model.clinical.terms)
    return RiskSummary(
        design=design,
        settings=settings,
        patients=len(given),
        events=int(follow_up.event.sum()),
        reason=model.reason,
        fitted_patients=model.patients,
        fitted_events=model.events,
        model_genes=len(weighted),
        screened_genes=screened,
        scale=model.scale if model.main else None,
        covariates=[name for name in settings.covariates if name.casefold() in used],
        baseline_terms=["subtype" if name == SUBTYPE else name for name in used],
        validation=validate(given, follow_up, FOLD_WIDENING if design == "cross-validated" else 1),
        genes=_gene_effects(model, training, genes, listed)
        if training.follow_up.event.any()
        else [],
        in_sample=paper_analysis(training, genes, model) if settings.rule == "paper" else None,
    )


def _gene_effects(
    model: RiskModel, training: PatientTable, names: Sequence[str], listed: Ints
) -> list[GeneEffect]:
    """The gene table, with the smallest p-value first."""
    parts = blocks(max(len(listed), 1), len(training.values), 1 << 20, least=128)
    fits = [screen_genes(training.columns(listed[part]), training.follow_up) for part in parts]
    screen = GeneFits(*np.concatenate(fits, axis=1))
    # Genes from outside the panel were picked among all, and the rates must allow for that.
    picked = len(training.panel) < len(listed) < len(names)
    p, in_risk = screen.p, model.scale * model.main.weights if model.main else np.zeros(0)
    weights = dict(zip(model.genes.tolist(), in_risk.tolist(), strict=True))
    rows = np.column_stack([*screen, p, false_discovery_rates(p, len(names) * picked)]).tolist()
    effects = []
    for place in np.argsort(p, kind="stable"):
        coefficient, error, spread, trend_z, gene_p, fdr = rows[place]
        gene, weight = names[listed[place]], weights.get(int(listed[place]), 0.0)
        if math.isnan(coefficient):
            note = "constant" if spread == 0 else "no finite fit"
            effects.append(GeneEffect(gene=gene, weight=weight, note=note))
            continue
        effects.append(
            GeneEffect(
                gene=gene,
                weight=weight,
                coefficient=coefficient,
                error=error,
                hazard_ratio=hazard_ratio_from_log(coefficient * spread, error * spread),
                p=gene_p,
                fdr=fdr,
                proportional_hazards_p=p_value(trend_z),
            )
        )
    return effects
