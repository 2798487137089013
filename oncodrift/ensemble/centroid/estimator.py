"""The nearest-centroid classifier of Allspice (Mäkinen et al. 2022)."""

from collections.abc import Sequence

import numpy as np

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.biomarkers.pruning import prune_correlated
from oncodrift.ensemble.calibration import fit_slope
from oncodrift.ensemble.centroid.batch_adjustment import adjust_batches, stable_genes
from oncodrift.ensemble.centroid.median_ratio import fit_median_ratio
from oncodrift.ensemble.centroid.predictor import (
    CentroidPredictor,
    distances,
    robust_scores,
)
from oncodrift.ensemble.centroid.probit import fit_probits
from oncodrift.ensemble.estimator import (
    ProfileClassifier,
    check_correlation,
    check_count,
    check_flag,
    inner_folds,
)
from oncodrift.errors import InputError
from oncodrift.profiles.cohort import Sample
from oncodrift.stats.class_moments import ClassMoments, class_moments
from oncodrift.stats.covariates import Covariates, Term, encode, known_covariates, terms_of
from oncodrift.stats.gaps import without_gaps
from oncodrift.stats.omnibus import anova
from oncodrift.stats.scale import row_quantiles
from oncodrift.stats.significance import false_discovery_rates, normal_score, welch

_COVARIATE_LIMIT = 4.0  # standard deviations, so that a mistyped age cannot outvote the profile


def separation(moments: ClassMoments) -> Floats:
    """Each gene's variance, over the classes, of the Z-score of Welch's t against the rest."""
    sizes, total = moments.sizes[:, None], moments.sizes.sum()
    rest = total - sizes
    gaps = (moments.means - moments.grand_mean) * total / rest
    overall = moments.overall_variance
    explained = moments.squares + gaps**2 * sizes * rest / total
    rest_squares = np.maximum(overall * (total - 1) - explained, 0)
    errors = (moments.squares + overall) / sizes**2, (rest_squares + overall) / rest**2
    t, df = welch(gaps, errors, (sizes + 1, rest + 1))
    return np.asarray(np.var(normal_score(t, df), axis=0))


def _covariate_terms(names: Sequence[str], rows: Sequence[Covariates]) -> list[Term]:
    """Standardised terms. A category's first level is the reference, and has none."""
    terms = []
    for name in names:
        if not (found := terms_of(name, rows)):
            raise InputError(f"no training sample has the covariate {name!r}")
        terms += found if found[0].level is None else found[1:]
    return [term.standardised(rows, _COVARIATE_LIMIT) for term in terms]


class Centroid(ProfileClassifier):
    """Calls the class whose mean profile, over a few weakly correlated genes, is nearest.

    This is Allspice's method. It takes counts or logs, and normalises them itself.

    Parameters
    ----------
    genes
        The size of the panel.
    correlation
        The most that two genes of the panel may correlate.
    covariates
        Columns of the sample sheet, such as age and sex, that join the distances in the probit
        scores. They are read from the ``samples`` given to ``fit`` and ``predict``.
    adjust_batches
        Clean the training data of what each source of the ``samples`` adds, and drop the genes
        that this changes much.
    random_state
        The seed of the inner folds and of the batch adjustment.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"CD3E": [1, 2, 9, 8, 9], "CD19": [9, 8, 1, 2, 2]})
    >>> model = Centroid().fit(table, ["B", "B", "T", "T", "T"])
    >>> model.predict(pd.DataFrame({"CD19": [3], "CD3E": [7]})).tolist()
    ['T']
    """

    def __init__(
        self,
        *,
        genes: int = 45,
        correlation: float = 0.5,
        covariates: Sequence[str] = (),
        adjust_batches: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.genes = genes
        self.correlation = correlation
        self.covariates = covariates
        self.adjust_batches = adjust_batches
        self.random_state = random_state

    def _centroids(self, scores: Values, codes: Ints) -> tuple[Ints, Floats]:
        moments = class_moments(scores, codes)
        ranking = np.argsort(-separation(moments), kind="stable")
        # The paper's cohorts have thousands of informative genes. Where there are few, the walk
        # down the list must stop before the noise.
        informative = np.count_nonzero(false_discovery_rates(anova(moments).p) < 0.05)
        ranking = ranking[: informative if informative >= len(moments.sizes) else self.genes]
        panel = prune_correlated(scores, ranking, self.correlation, self.genes)
        return panel, moments.means[:, panel]

    def _learn(
        self, values: Values, codes: Ints, samples: Sequence[Sample] | None
    ) -> CentroidPredictor:
        check_count("genes", self.genes)
        check_correlation(self.correlation)
        check_flag("adjust_batches", self.adjust_batches)
        names: object = self.covariates
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise InputError(f"covariates must be a list of column names, not {names!r}")
        rng = np.random.default_rng(self.random_state)
        samples = samples or [Sample("", "")] * len(values)
        scale = fit_median_ratio(values)
        logs = without_gaps(scale.logs(values))
        clean, usable = logs, np.arange(logs.shape[1])
        if self.adjust_batches:
            batches = np.unique([sample.source for sample in samples], return_inverse=True)[1]
            clean = adjust_batches(logs, codes, batches, rng)
            usable = stable_genes(logs, clean, fewest=self.genes)
            logs, clean = logs[:, usable], clean[:, usable]
        centres = row_quantiles(clean.T, [0.5])[:, 0].astype(np.float32)
        spreads = np.maximum(clean.std(axis=0), 1e-3)
        scores = robust_scores(clean, centres, spreads)

        def away_from(rows: Ints, panel: Ints, centroids: Floats) -> Floats:
            unadjusted = robust_scores(logs[np.ix_(rows, panel)], centres[panel], spreads[panel])
            return distances(unadjusted, centroids)

        # A sample lies too near a centroid whose genes it helped to choose. The probit curve is
        # for new samples, so it learns from distances to centroids made without each sample.
        panel, centroids = self._centroids(scores, codes)
        away = away_from(np.arange(len(codes)), panel, centroids)
        for train, test in inner_folds(codes, rng):
            away[test] = away_from(test, *self._centroids(scores[train], codes[train]))
        known = [known_covariates(sample.covariates) for sample in samples]
        terms = _covariate_terms(self.covariates, known)
        covariates = encode(terms, known)
        intercept, slope, weights = fit_probits(away, covariates, codes)
        tested = np.bincount(codes)[codes] > 1
        return CentroidPredictor(
            scale=scale,
            panel=usable[panel],
            centres=centres[panel],
            spreads=spreads[panel],
            centroids=centroids,
            intercepts=np.full(len(centroids), intercept),
            slope=slope,
            covariates=terms,
            covariate_weights=weights,
            sharpness=fit_slope((slope * away + covariates @ weights)[tested], codes[tested], 2.0),
        )
