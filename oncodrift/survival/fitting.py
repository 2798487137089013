"""From patients with outcomes to a risk model, by the ridge rule or the paper's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from oncodrift.arrays import Floats, Ints, Mask
from oncodrift.stats.covariates import LARGEST_NUMBER, Covariates, Term, encode, terms_of
from oncodrift.stats.scale import Matrix, reciprocal
from oncodrift.survival.deviations import Deviations
from oncodrift.survival.model import (
    AGE,
    MIN_EVENTS,
    SUBTYPE,
    Baseline,
    LinearScore,
    RiskModel,
    RiskSettings,
    Rule,
)
from oncodrift.survival.ridge import NoFit, fit_ridge
from oncodrift.survival.risksets import FollowUp, RiskSets
from oncodrift.survival.screen import screen_genes
from oncodrift.survival.selection import MAX_GENES, choose_genes

WINSORISED = 0.005
MIN_AT_RISK = 5  # at a horizon, for a survival probability to be given there
PAPER_MIN_COEFFICIENT, PAPER_MAX_P = 0.2, 0.01


@dataclass(frozen=True, slots=True, eq=False)
class PatientTable:
    """Patients with outcomes, one to a row.

    ``values`` has all genes. A fit takes them as deviations from each source's mean. They are
    floats with NaN for a gap, or whole multiples of ``unit`` with zero for a gap.
    """

    values: Matrix | Deviations
    panel: Ints
    follow_up: FollowUp
    sources: Sequence[str]
    covariates: Sequence[Covariates]
    unit: float = 1.0

    def columns(self, genes: Ints) -> Floats:
        """These genes, with NaN for a gap."""
        held = self.values.take(genes, axis=1)
        columns: Floats = np.multiply(held, self.unit, dtype=np.float64)
        if held.dtype.kind == "i":
            columns[held == 0] = np.nan
        return columns

    @property
    def deviations(self) -> Deviations:
        """The values in the form that folds can share. They must be floats."""
        if isinstance(self.values, Deviations):
            return self.values
        sources = np.unique(np.array(self.sources, str), return_inverse=True)[1]
        matrix = self.values.astype(np.float32, copy=False)
        return Deviations.uncentred(matrix, np.arange(len(matrix)), sources)

    def take(self, rows: Ints) -> "PatientTable":
        return PatientTable(
            self.deviations.of_patients(rows),
            self.panel,
            self.follow_up.take(rows),
            [self.sources[row] for row in rows],
            [self.covariates[row] for row in rows],
            self.unit,
        )


class CoxFit(NamedTuple):
    """The coefficients of the covariates' terms and of the genes, and each patient's score."""

    covariates: Floats
    genes: Floats
    scores: Floats

    def linear_score(self, terms: Sequence[Term], factors: Floats) -> LinearScore:
        """With its median at zero, for genes that have not been multiplied by ``factors``."""
        return LinearScore(
            weights=self.genes * factors,
            terms=tuple(zip(terms, self.covariates.tolist(), strict=True)),
            offset=-float(np.median(self.scores)),
        )


def stratum_codes(sources: Sequence[str], settings: RiskSettings) -> Ints:
    codes = np.unique(np.array(sources, str), return_inverse=True)[1]
    return codes if settings.stratify else np.zeros_like(codes)


def cox_terms(names: Iterable[str], patients: Sequence[Covariates]) -> list[Term]:
    """The terms of these covariates that vary among the patients."""
    unscaled = (
        term
        for name in dict.fromkeys(map(str.casefold, names))
        for term in terms_of(name, patients)
    )
    return [term for each in unscaled if (term := _cox_term(each, each.observed(patients)))]


def _cox_term(term: Term, observed: Floats) -> Term | None:
    """The term centred, or None if it is constant.

    A number is also scaled, and winsorised so that an age typed as 650 decides neither a fit nor a
    risk.
    """
    ordered = np.sort(observed[~np.isnan(observed)])
    if np.ptp(ordered) <= 1 / LARGEST_NUMBER:
        return None
    if term.level is not None:
        return replace(term, centre=float(ordered.mean()))
    trimmed = math.ceil(WINSORISED * len(ordered))
    low, high = ordered[trimmed], ordered[-1 - trimmed]
    if low >= high:  # a rare 0/1 flag
        low, high = ordered[0], ordered[-1]
    tamed = np.clip(ordered, low, high)
    centre, spread = float(tamed.mean()), float(tamed.std())
    limits = float(low - centre) / spread, float(high - centre) / spread
    return replace(term, centre=centre, spread=spread, limits=limits)


def in_spreads(deviations: Floats) -> tuple[Floats, Floats]:
    """Each gene over its spread among the patients who measured it, and one over that spread.

    A gap becomes zero, the mean of the patient's source, and so says nothing.
    """
    measured = ~np.isnan(deviations)
    filled = np.where(measured, deviations, 0)
    counts = np.maximum(measured.sum(axis=0), 1)
    about_mean = (filled - filled.sum(axis=0) / counts) * measured
    variances = np.einsum("pg,pg->g", about_mean, about_mean) / counts
    factors = reciprocal(np.sqrt(np.where(variances > 1e-20, variances, 0)))
    return filled * factors, factors


def fit_rule(
    rule: Rule, covariates: Floats, genes: Floats, follow_up: FollowUp, picked: float = 0.0
) -> CoxFit:
    """A fit to standardised ``genes``, whose scores have a standard deviation of one."""
    _require_events(follow_up)
    if not genes.shape[1]:
        raise NoFit("no genes have been discovered yet")
    if rule == "paper":
        weights = _paper_weights(genes, follow_up)
        fit = CoxFit(np.zeros(0), weights, genes @ weights)
    else:
        fit = _ridge(covariates, genes, follow_up, picked)
    if (spread := fit.scores.std()) < 1e-9:
        raise NoFit("the genes do not vary among the patients at risk")
    return CoxFit(fit.covariates / spread, fit.genes / spread, fit.scores / spread)


def _require_events(follow_up: FollowUp) -> None:
    if (events := int(follow_up.event.sum())) < MIN_EVENTS:
        raise NoFit(f"a risk needs {MIN_EVENTS} events to learn from, and there are {events}")


def _ridge(covariates: Floats, genes: Floats, follow_up: FollowUp, picked: float) -> CoxFit:
    """A ridge Cox fit in which an event counts by the share of patients still at risk.

    That is how concordance weighs it. Under proportional hazards it costs little. Otherwise it
    favours the early events, which are the ones that a tumour's genes foretell.
    """
    early = RiskSets(follow_up, early=True)
    free, weights = fit_ridge(covariates[early.order], genes[early.order], early, picked)
    return CoxFit(free, weights, covariates @ free + genes @ weights)


def _paper_weights(genes: Floats, follow_up: FollowUp) -> Floats:
    """The univariate coefficient of each gene that passes the paper's screen, and otherwise 0."""
    screen = screen_genes(genes, follow_up)
    passed = (np.abs(screen.coefficient) > PAPER_MIN_COEFFICIENT) & (screen.p < PAPER_MAX_P)
    if not passed.any():
        raise NoFit(f"no gene has |coefficient| > {PAPER_MIN_COEFFICIENT} and p < {PAPER_MAX_P}")
    return np.where(passed, screen.coefficient, 0)


def fit_risk_model(training: PatientTable, settings: RiskSettings, scale: float) -> RiskModel:
    """A model with no centres yet, whose risks have the standard deviation ``scale``.

    Raises :class:`NoFit` if the outcomes cannot give one.
    """
    follow_up, known = training.follow_up, training.covariates
    _require_events(follow_up)
    [(columns, picked)] = choose_genes(training.values, training.panel, [follow_up], settings)
    genes, factors = in_spreads(training.columns(columns))
    terms = cox_terms(settings.covariates, known)
    main = fit_rule(settings.rule, encode(terms, known), genes, follow_up, picked)

    usual = cox_terms((SUBTYPE, AGE, *settings.covariates), known)
    clinical = encode(usual, known)

    def beside_clinical(count: int) -> LinearScore:
        fit = _ridge(clinical, genes[:, :count], follow_up, picked)
        weights = np.pad(fit.genes, (0, len(columns) - len(fit.genes)))
        return fit._replace(genes=weights).linear_score(usual, factors)

    risks, sources = scale * (main.scores - np.median(main.scores)), np.array(training.sources)
    shared = None
    if not settings.stratify:
        shared = _baseline(risks, follow_up, np.ones(len(risks), bool), settings)
    return RiskModel(
        genes=columns,
        main=main.linear_score(terms, factors),
        clinical=beside_clinical(0),
        combined=beside_clinical(MAX_GENES),
        scale=scale,
        baselines={
            source: shared or _baseline(risks, follow_up, sources == source, settings)
            for source in np.unique(sources).tolist()
            if follow_up.event[sources == source].sum() >= MIN_EVENTS
        },
        shared_baseline=shared,
        patients=len(risks),
        events=int(follow_up.event.sum()),
        reason=None,
    )


def _baseline(scores: Floats, follow_up: FollowUp, rows: Mask, settings: RiskSettings) -> Baseline:
    """Breslow's cumulative hazard, at the horizons that enough patients were followed to."""
    time, event, stratum = follow_up.take(rows)
    sets = RiskSets(FollowUp(time, event, np.zeros_like(stratum)))
    jumps = 1 / sets.sums(np.exp(np.clip(scores[rows][sets.order], -50, 50)), efron=False)
    return {
        f"{months:g}": float(jumps[sets.time[sets.events] <= months].sum())
        for months in sorted(settings.horizons)
        if (time >= months).sum() >= MIN_AT_RISK
    }
