"""Cox regression on many columns, with a ridge penalty chosen by marginal likelihood."""

import numpy as np

from oncodrift.arrays import Floats
from oncodrift.survival.risksets import RiskSets, hazard_weights

MAX_STEPS = 60
COVARIATE_PENALTY = 1.0  # a standard normal prior: it only keeps a rare level finite
# The prior on the length of the genes' coefficient vector is log-normal about TYPICAL_EFFECT.
TYPICAL_EFFECT = 0.3
LOG_EFFECTS = np.linspace(-3, 3, 61)
# Genes picked by their outcomes overstate the evidence, so the penalty grows with their share.
WINNERS_CURSE = 3.0


class NoFit(Exception):
    """The outcomes give no model. The message says why, in words for the user."""


def _likelihood(design: Floats, beta: Floats, sets: RiskSets) -> tuple[float, Floats, Floats]:
    """The partial log-likelihood, and each patient's weight and expected number of events."""
    weights = hazard_weights(design @ beta)
    totals = sets.sums(weights)
    value = float(sets.emphasis @ np.log(weights[sets.events] / totals))
    return value, weights, weights * sets.exposure(sets.emphasis / totals)


def _information(design: Floats, weights: Floats, expected: Floats, sets: RiskSets) -> Floats:
    means = sets.sums(design * weights[:, None])
    means *= (np.sqrt(sets.emphasis) / sets.sums(weights))[:, None]
    scaled = design * np.sqrt(expected)[:, None]
    return scaled.T @ scaled - means.T @ means


def fit_cox(
    design: Floats,
    sets: RiskSets,
    penalty: Floats,
    start: Floats | None = None,
    information: Floats | None = None,
) -> Floats:
    """Maximise the partial likelihood less ``penalty @ beta**2 / 2``. Rows are in ``sets.order``.

    The Hessian costs far more than a step, so it is kept for as long as the steps shrink quickly.
    """
    beta = np.zeros(design.shape[1]) if start is None else start
    value, weights, expected = _likelihood(design, beta, sets)
    inverse = None if information is None else np.linalg.inv(information + np.diag(penalty))
    last_gain = np.inf
    for _ in range(MAX_STEPS):
        if inverse is None:
            inverse = np.linalg.inv(
                _information(design, weights, expected, sets) + np.diag(penalty)
            )
        slope = (sets.observed - expected) @ design - penalty * beta
        step = inverse @ slope
        gain = float(slope @ step)
        if gain < 1e-10:
            return beta + step
        floor = value - penalty @ beta**2 / 2 - 1e-9
        for trial in (beta + step / 2**halvings for halvings in range(30)):
            value, weights, expected = _likelihood(design, trial, sets)
            if value - penalty @ trial**2 / 2 >= floor:
                break
        if gain > last_gain / 4:
            inverse = None
        beta, last_gain = trial, gain
    raise NoFit("the Cox fit did not converge")


def fit_ridge(
    covariates: Floats, genes: Floats, sets: RiskSets, picked: float = 0.0
) -> tuple[Floats, Floats]:
    """Coefficients of the covariates, which are hardly shrunk, and of the standardised genes.

    ``picked`` is the share of the genes that were selected by these same outcomes.
    """
    free, count = covariates.shape[1], genes.shape[1]
    penalty = np.full(free, COVARIATE_PENALTY)
    beta = np.append(fit_cox(covariates, sets, penalty), np.zeros(count))
    if count:
        design = np.hstack([covariates, genes])
        _, weights, expected = _likelihood(design, beta, sets)
        information = _information(design, weights, expected, sets)
        cross = information[:free, free:]
        explained = cross.T @ np.linalg.solve(information[:free, :free] + np.diag(penalty), cross)
        ridge = _best_penalty(
            (sets.observed - expected) @ genes, information[free:, free:] - explained
        )
        ridge *= 1 + WINNERS_CURSE * picked
        beta = fit_cox(design, sets, np.append(penalty, np.full(count, ridge)), beta, information)
    return beta[:free], beta[free:]


def _best_penalty(slope: Floats, information: Floats) -> float:
    """Laplace's approximation at zero gives the evidence for every penalty from one eigensystem.

    With eigenvalues d and the slope u along each: 2 log evidence = sum u^2/(d+k) - log(1+d/k).
    """
    curvature, directions = np.linalg.eigh(information)
    curvature = np.maximum(curvature, 0)
    penalties = len(slope) / (TYPICAL_EFFECT * np.exp(LOG_EFFECTS[:, None])) ** 2
    evidence = (slope @ directions) ** 2 / (curvature + penalties) - np.log1p(curvature / penalties)
    return float(penalties[np.argmax(evidence.sum(axis=1) - LOG_EFFECTS**2), 0])
