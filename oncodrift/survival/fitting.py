"""From patients with outcomes to a risk model, by the ridge rule or the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Floats, Ints, Mask
from oncodrift.survival.covariates import AGE, SUBTYPE, Covariates, Term, encode
from oncodrift.survival.model import LinearScore, RiskModel, RiskSettings, Rule
from oncodrift.survival.ridge import NoFit, fit_cox, fit_ridge
from oncodrift.survival.risksets import FollowUp, RiskSets
from oncodrift.survival.scaling import Matrix, reciprocal, standardise
from oncodrift.survival.screen import screen_genes
from oncodrift.survival.selection import MAX_GENES, choose_genes

MIN_EVENTS = 10
MIN_AT_RISK = 5  # at a horizon, for a survival probability to be given there
PAPER_MIN_COEFFICIENT, PAPER_MAX_P = 0.2, 0.01


@dataclass(frozen=True, slots=True, eq=False)
class TrainingSet:
    """One row for each patient. ``values`` has all genes, in multiples of ``unit``."""

    values: Matrix
    panel: Ints
    follow_up: FollowUp
    sources: Sequence[str]
    covariates: Sequence[Covariates]
    unit: float = 1.0

    def columns(self, genes: Ints) -> Floats:
        return np.multiply(self.values.take(genes, axis=1), self.unit, dtype=np.float64)

    def take(self, rows: Ints) -> "TrainingSet":
        return TrainingSet(
            self.values[rows],
            self.panel,
            self.follow_up.take(rows),
            [self.sources[row] for row in rows],
            [self.covariates[row] for row in rows],
            self.unit,
        )


class Fit(NamedTuple):
    """Coefficients of the covariates and of the ``chosen`` genes, and each patient's score."""

    covariates: Floats
    chosen: Ints
    genes: Floats
    scores: Floats


def stratum_codes(sources: Sequence[str], settings: RiskSettings) -> Ints:
    codes = np.unique(np.array(sources, str), return_inverse=True)[1]
    return codes if settings.stratify else np.zeros_like(codes)


def fit_rule(
    rule: Rule, covariates: Floats, genes: Floats, follow_up: FollowUp, picked: float = 0.0
) -> Fit:
    """Fit the standardised ``genes`` on these patients alone."""
    _require_events(follow_up)
    if not genes.shape[1]:
        raise NoFit("no genes have been discovered yet")
    if rule == "paper":
        chosen, weights = _paper_weights(genes, follow_up)
        fit = Fit(np.zeros(0), chosen, weights, genes[:, chosen] @ weights)
    else:
        fit = _ridge(covariates, genes, follow_up, picked)
    if np.ptp(fit.scores) < 1e-9:
        raise NoFit("the genes do not vary among the patients at risk")
    return fit


def _require_events(follow_up: FollowUp) -> None:
    if (events := int(follow_up.event.sum())) < MIN_EVENTS:
        raise NoFit(f"a risk needs {MIN_EVENTS} events to learn from, and there are {events}")


def _ridge(covariates: Floats, genes: Floats, follow_up: FollowUp, picked: float) -> Fit:
    """An event counts by the share of patients that it can be ranked against, as in concordance.

    Under proportional hazards that costs little. Otherwise it favours the early events, which are
    the ones that a tumour's genes foretell.
    """
    early = RiskSets(follow_up, early=True)
    free, weights = fit_ridge(covariates[early.order], genes[early.order], early, picked)
    return Fit(free, np.arange(len(weights)), weights, covariates @ free + genes @ weights)


def _over_all_follow_up(fit: Fit, follow_up: FollowUp) -> Fit:
    """Rescale a fit's early log hazards. A ratio of two slopes keeps its shrinkage."""
    early, even = RiskSets(follow_up, early=True), RiskSets(follow_up)
    column = standardise(fit.scores[early.order, None])[0]
    [at_first], [overall] = (fit_cox(column, sets, np.ones(1)) for sets in (early, even))
    scale = float(np.clip(overall / at_first, 0.5, 1.5)) if at_first > 0 else 1.0
    return Fit(scale * fit.covariates, fit.chosen, scale * fit.genes, scale * fit.scores)


def _paper_weights(genes: Floats, follow_up: FollowUp) -> tuple[Ints, Floats]:
    """Univariate coefficients of the genes that pass, times one slope that makes a log hazard."""
    screen = screen_genes(genes, follow_up)
    chosen = np.flatnonzero(
        (np.abs(screen.coefficient) > PAPER_MIN_COEFFICIENT) & (screen.p < PAPER_MAX_P)
    )
    if not len(chosen):
        raise NoFit(f"no gene has |coefficient| > {PAPER_MIN_COEFFICIENT} and p < {PAPER_MAX_P}")
    weights = screen.coefficient[chosen]
    slope = screen_genes(genes[:, chosen] @ weights[:, None], follow_up).coefficient[0]
    if not slope > 0:
        raise NoFit("the Cox fit did not converge")
    return chosen, slope * weights


def fit_risk_model(training: TrainingSet, settings: RiskSettings) -> RiskModel:
    """Raises :class:`NoFit` if the outcomes cannot give a model."""
    follow_up = training.follow_up
    _require_events(follow_up)
    [(columns, picked)] = choose_genes(training.values, training.panel, [follow_up], settings)
    genes, mean, spread = standardise(training.columns(columns))

    def linear(fit: Fit, terms: list[Term]) -> LinearScore:
        weights = fit.genes * reciprocal(spread[fit.chosen])
        return LinearScore(
            genes=columns[fit.chosen],
            weights=weights,
            offset=-float(weights @ mean[fit.chosen]),
            terms=tuple(zip(terms, fit.covariates.tolist(), strict=True)),
        )

    terms, covariates = encode(settings.covariates, training.covariates)
    main = fit_rule(settings.rule, covariates, genes, follow_up, picked)
    if settings.rule == "ridge":
        main = _over_all_follow_up(main, follow_up)
    usual, clinical = encode((SUBTYPE, AGE, *settings.covariates), training.covariates)
    alone, combined = (
        _over_all_follow_up(_ridge(clinical, genes[:, :count], follow_up, picked), follow_up)
        for count in (0, MAX_GENES)
    )
    sources = np.array(training.sources if settings.stratify else [], str)
    return RiskModel(
        main=linear(main, terms),
        clinical=linear(alone, usual),
        combined=linear(combined, usual),
        cut_point=float(np.median(main.scores)),
        baseline=_baseline(main.scores, follow_up, np.ones(len(genes), bool), settings),
        source_baselines={
            source: _baseline(main.scores, follow_up, sources == source, settings)
            for source in np.unique(sources).tolist()
            if follow_up.event[sources == source].sum() >= MIN_EVENTS
        },
        patients=len(genes),
        events=int(follow_up.event.sum()),
        reason=None,
    )


def _baseline(
    scores: Floats, follow_up: FollowUp, rows: Mask, settings: RiskSettings
) -> dict[str, float]:
    """Breslow's cumulative hazard, at the horizons that enough patients were followed to."""
    time, event, stratum = follow_up.take(rows)
    sets = RiskSets(FollowUp(time, event, np.zeros_like(stratum)))
    jumps = 1 / sets.sums(np.exp(np.clip(scores[rows][sets.order], -50, 50)), efron=False)
    return {
        f"{months:g}": float(jumps[sets.time[sets.events] <= months].sum())
        for months in sorted(settings.horizons)
        if (time >= months).sum() >= MIN_AT_RISK
    }
