"""The moderated t of limma (Smyth 2004): each gene's variance is shrunk towards all genes'."""

import numpy as np
from scipy import optimize, special

from oncodrift.arrays import Floats, Ints
from oncodrift.stats.class_moments import ratio
from oncodrift.stats.linear import Contrasts
from oncodrift.stats.omnibus import GeneTest


def against_the_rest(sizes: Ints, columns: int) -> Floats:
    """For each class, its mean less the mean of all other samples. Classes lead the design."""
    weights = -sizes / (sizes.sum() - sizes[:, None])
    np.fill_diagonal(weights, 1)
    return np.pad(weights, ((0, 0), (0, columns - len(sizes))))


def _prior(variances: Floats, df: int) -> tuple[float, float]:
    """The scale and degrees of freedom of the scaled F that matches the log variances' moments."""
    floored = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(floored) - special.digamma(df / 2) + np.log(df / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, df / 2) if len(logs) > 1 else 0
    if excess <= 1e-9:
        return float(floored.mean()), np.inf
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-6, 1e10)
    return np.exp(logs.mean() + special.digamma(half) - np.log(half)), 2 * half


def moderated_t(fit: Contrasts) -> GeneTest:
    """The moderated t and its two-sided p-value, as contrasts by genes."""
    scale, prior_df = _prior(fit.variances, fit.df)
    own_share = fit.df / (fit.df + prior_df)
    variances = own_share * fit.variances + (1 - own_share) * scale
    t = ratio(fit.effects, fit.spreads * np.sqrt(variances))
    df = min(fit.df + prior_df, fit.df * len(variances))
    return GeneTest(t, 2 * special.stdtr(df, -np.abs(t)))
