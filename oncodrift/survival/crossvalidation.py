"""Risk for a whole cohort: each patient is scored by a model that was built without them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from oncodrift.arrays import Ints, Values
from oncodrift.ensemble.median_ratio import gene_means
from oncodrift.stats.blocks import blocks
from oncodrift.survival.covariates import SUBTYPE, encode
from oncodrift.survival.curves import log_rank_z
from oncodrift.survival.fitting import TrainingSet, fit_risk_model, fit_rule
from oncodrift.survival.model import Risk, RiskModel, RiskSettings
from oncodrift.survival.ridge import NoFit
from oncodrift.survival.risksets import FollowUp
from oncodrift.survival.scaling import reciprocal, standardise
from oncodrift.survival.selection import choose_genes, screens_all_genes
from oncodrift.survival.summary import RiskSummary, summarise

BATCH = 50
ENOUGH_EXCEEDANCES = 10


def assign_folds(patients: int, folds: int, seed: int) -> Ints:
    """Blind to the outcomes, so that the same folds serve every shuffle of them."""
    return np.random.default_rng(seed).permutation(patients) % folds


def centred(cohort: TrainingSet, training: Ints) -> Values:
    """All patients' values less the training mean of their source. A gap becomes that mean."""
    names, codes = np.unique(np.array(cohort.sources), return_inverse=True)
    by_source = [training[codes[training] == code] for code in range(len(names))]
    deviations = np.empty(cohort.values.shape, np.float32)
    for genes in blocks(len(deviations.T), len(deviations), least=256):
        values = cohort.values[:, genes].astype(np.float32)
        overall = gene_means(values[training], np.nan)
        values -= np.array([gene_means(values[rows], overall) for rows in by_source])[codes]
        values[np.isnan(values)] = 0
        deviations[:, genes] = values
    return deviations


def _folds(cohort: TrainingSet, folds: Ints) -> Iterator[tuple[Ints, Ints, TrainingSet]]:
    for fold in np.unique(folds):
        training, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        yield training, test, replace(cohort, values=centred(cohort, training))


def _fit(training: TrainingSet, settings: RiskSettings) -> RiskModel:
    try:
        return fit_risk_model(training, settings)
    except NoFit as failure:
        return RiskModel(reason=str(failure))


def held_out_risks(cohort: TrainingSet, settings: RiskSettings, folds: Ints) -> list[Risk]:
    given = [Risk()] * len(folds)
    for training, test, scaled in _folds(cohort, folds):
        model = _fit(scaled.take(training), settings)
        for row in test:
            known, measured = cohort.covariates[row], ~np.isnan(cohort.values[row])
            subtype = str(known[SUBTYPE]) if SUBTYPE in known else None
            given[row] = model.score(
                scaled.values[row], cohort.sources[row], known, subtype, measured
            )
    return given


def _statistics(
    cohort: TrainingSet, settings: RiskSettings, folds: Ints, versions: Sequence[FollowUp]
) -> list[float]:
    """The log-rank z of the whole cross-validation, for each version of the outcomes."""
    groups = np.full((len(versions), len(folds)), -1)
    for training, test, scaled in _folds(cohort, folds):
        known = [cohort.covariates[row] for row in training]
        terms, covariates = encode(settings.covariates, known)
        unseen = np.array([[term(cohort.covariates[row]) for term in terms] for row in test])
        values, follow_ups = scaled.values[training], [each.take(training) for each in versions]
        choices = choose_genes(values, cohort.panel, follow_ups, settings)
        for version, (columns, picked) in enumerate(choices):
            genes, mean, spread = standardise(values[:, columns])
            try:
                fit = fit_rule(settings.rule, covariates, genes, follow_ups[version], picked)
            except NoFit:
                continue
            scores = (scaled.values[np.ix_(test, columns)] - mean) * reciprocal(spread)
            risks = unseen @ fit.covariates + scores[:, fit.chosen] @ fit.genes
            groups[version, test] = risks > np.median(fit.scores)
    found = (
        log_rank_z(group[group >= 0] == 1, follow_up.take(group >= 0))
        for group, follow_up in zip(groups, versions, strict=True)
    )
    return [-np.inf if z is None else z for z in found]


def shuffled(follow_up: FollowUp, generator: np.random.Generator) -> FollowUp:
    """The same outcomes, dealt out again within each stratum."""
    rows = np.empty(len(follow_up.time), np.int64)
    rows[np.argsort(follow_up.stratum, kind="stable")] = np.lexsort(
        (generator.random(len(rows)), follow_up.stratum)
    )
    return follow_up.take(rows)


def permutation_test(
    cohort: TrainingSet,
    settings: RiskSettings,
    folds: Ints,
    permutations: int,
    seed: int,
    progress: Callable[[int], object] = lambda done: None,
) -> tuple[float, int]:
    """The chance that shuffled outcomes separate the groups as well, and the shuffles it took.

    Each fold trains on the others' outcomes, so the pooled log-rank statistic is not chi-square.
    Besag and Clifford's rule stops early once p is plainly large.
    """
    if not screens_all_genes(settings):
        values = cohort.values.take(cohort.panel, axis=1)
        cohort = replace(cohort, values=values, panel=np.arange(len(cohort.panel)))
    generator = np.random.default_rng([seed, 1])
    [observed] = _statistics(cohort, settings, folds, [cohort.follow_up])
    done = exceeded = 0
    while done < permutations:
        count = min(BATCH if done else 2 * ENOUGH_EXCEEDANCES, permutations - done)
        versions = [shuffled(cohort.follow_up, generator) for _ in range(count)]
        for z in _statistics(cohort, settings, folds, versions):
            done, exceeded = done + 1, exceeded + (z >= observed)
            if exceeded == ENOUGH_EXCEEDANCES:
                return exceeded / done, done
        progress(done)
    return (exceeded + 1) / (done + 1), done


def cross_validate(
    cohort: TrainingSet,
    genes: Sequence[str],
    settings: RiskSettings,
    *,
    folds: int = 5,
    permutations: int = 199,
    seed: int = 0,
    progress: Callable[[int], object] = lambda done: None,
) -> tuple[RiskSummary, list[Risk]]:
    """The summary, and each patient's held-out risk. ``cohort.values`` may have gaps."""
    assigned = assign_folds(len(cohort.values), folds, seed)
    given = held_out_risks(cohort, settings, assigned)
    whole = replace(cohort, values=centred(cohort, np.arange(len(assigned))))
    model = _fit(whole, settings)
    # The gene table keeps the gaps, and so leaves those patients out of that gene's fit.
    whole.values[np.isnan(cohort.values)] = np.nan
    listed = np.arange(len(genes)) if screens_all_genes(settings) else cohort.panel
    summary = summarise(
        model, settings, whole, genes, given, cohort.follow_up, "cross-validated", listed
    )
    if summary.validation.log_rank_p is not None:
        p, done = permutation_test(cohort, settings, assigned, permutations, seed, progress)
        validation = msgspec.structs.replace(summary.validation, log_rank_p=p, permutations=done)
        summary = msgspec.structs.replace(summary, validation=validation)
    return summary, given
