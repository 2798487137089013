"""Risk for a whole cohort: each patient is scored by a model that was built without them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from oncodrift.arrays import Floats, Ints
from oncodrift.stats.covariates import encode
from oncodrift.survival.centring import MIN_PROFILES, RiskProfile
from oncodrift.survival.curves import log_rank_z
from oncodrift.survival.fitting import PatientTable, cox_terms, fit_risk_model, fit_rule, in_spreads
from oncodrift.survival.model import SUBTYPE, Risk, RiskModel, RiskSettings
from oncodrift.survival.recalibration import held_out_scale
from oncodrift.survival.ridge import NoFit
from oncodrift.survival.risksets import FollowUp
from oncodrift.survival.selection import choose_genes, screens_all_genes
from oncodrift.survival.summary import RiskSummary, summarise

MAX_INNER_FOLDS = 10
INNER_FITTED_PATIENTS = 20_000  # over all inner folds: a large cohort needs only a few
BATCH = 50
ENOUGH_EXCEEDANCES = 10


def assign_folds(patients: int, folds: int, seed: int) -> Ints:
    """Each patient's fold. It is blind to the outcomes, so it serves every shuffle of them."""
    return np.random.default_rng(seed).permutation(patients) % folds


def _folds(cohort: PatientTable, folds: Ints) -> Iterator[tuple[Ints, Ints, PatientTable]]:
    """Each fold's training and test rows, and the cohort less its sources' training means."""
    values = cohort.deviations
    whole = values.sums()
    for fold in np.unique(folds):
        training, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        centred = values.centred_by(whole - values.of_patients(test).sums())
        yield training, test, replace(cohort, values=centred)


def _searched(cohort: PatientTable, settings: RiskSettings) -> PatientTable:
    """The cohort with only the genes that a fit can choose from."""
    if screens_all_genes(settings):
        return cohort
    values = cohort.values.take(cohort.panel, axis=1)
    return replace(cohort, values=values, panel=np.arange(len(cohort.panel)))


def _settled_sources(sources: Iterable[str]) -> list[str]:
    return sorted(source for source, count in Counter(sources).items() if count >= MIN_PROFILES)


def _fit(training: PatientTable, settings: RiskSettings) -> RiskModel:
    """A model for values that are centred already. Folds inside ``training`` give its scale."""
    patients = len(training.values)
    folds = min(max(INNER_FITTED_PATIENTS // max(patients, 1), 2), MAX_INNER_FOLDS)
    inner = assign_folds(patients, folds, seed=0)
    [scores] = _held_out_scores(
        _searched(training, settings), settings, inner, [training.follow_up]
    )
    try:
        model = fit_risk_model(training, settings, held_out_scale(scores, training.follow_up))
    except NoFit as failure:
        return RiskModel(reason=str(failure))
    measured, sources = ~np.isnan(training.columns(model.genes)), np.array(training.sources)
    centres = {
        source: {0: np.where(measured[sources == source].any(axis=0), np.float32(0), np.nan)}
        for source in _settled_sources(training.sources)
    }
    return msgspec.structs.replace(model, centres=centres)


def fit_cohort(cohort: PatientTable, settings: RiskSettings) -> tuple[RiskModel, PatientTable]:
    """The model of all patients, and the centred cohort that it reads."""
    values = cohort.deviations
    whole = replace(cohort, values=values.centred_by(values.sums()))
    return _fit(whole, settings), whole


def held_out_risks(cohort: PatientTable, settings: RiskSettings, folds: Ints) -> list[Risk]:
    """Each patient's risk from a model of the other folds."""
    given = [Risk()] * len(folds)
    for training, test, scaled in _folds(cohort, folds):
        model = _fit(scaled.take(training), settings)
        for row in test.tolist():
            known = cohort.covariates[row]
            subtype = str(known[SUBTYPE]) if SUBTYPE in known else None
            profile = RiskProfile(scaled.deviations[row], cohort.sources[row])
            given[row] = model.score(profile, known, subtype)
    return given


def _held_out_scores(
    cohort: PatientTable, settings: RiskSettings, folds: Ints, versions: Sequence[FollowUp]
) -> Floats:
    """Versions of the outcomes by patients: the standard score from the other folds, or NaN."""
    scores, sources = np.full((len(versions), len(folds)), np.nan), np.array(cohort.sources)
    for training, fold, scaled in _folds(cohort, folds):
        test = fold[np.isin(sources[fold], _settled_sources(sources[training].tolist()))]
        if not len(test):
            continue
        terms = cox_terms(settings.covariates, [cohort.covariates[row] for row in training])
        covariates = encode(terms, cohort.covariates)
        follow_ups = [each.take(training) for each in versions]
        searched = scaled.deviations.of_patients(training)
        choices = choose_genes(searched, cohort.panel, follow_ups, settings)
        for version, (columns, picked) in enumerate(choices):
            deviations = scaled.columns(columns)
            genes, factors = in_spreads(deviations[training])
            try:
                fit = fit_rule(
                    settings.rule, covariates[training], genes, follow_ups[version], picked
                )
            except NoFit:
                continue
            score = fit.linear_score(terms, factors)
            sums = np.nan_to_num(deviations[test]) @ score.weights
            scores[version, test] = sums + covariates[test] @ fit.covariates + score.offset
    return scores


def _statistics(
    cohort: PatientTable, settings: RiskSettings, folds: Ints, versions: Sequence[FollowUp]
) -> list[float]:
    """The log-rank z of the whole cross-validation, for each version of the outcomes."""
    by_version = zip(_held_out_scores(cohort, settings, folds, versions), versions, strict=True)
    found = (
        log_rank_z(scores[~np.isnan(scores)] > 0, follow_up.take(~np.isnan(scores)))
        for scores, follow_up in by_version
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
    cohort: PatientTable,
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
    cohort = _searched(cohort, settings)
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
    cohort: PatientTable,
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
    model, whole = fit_cohort(cohort, settings)
    listed = np.arange(len(genes)) if screens_all_genes(settings) else cohort.panel
    summary = summarise(
        model, settings, whole, genes, given, cohort.follow_up, "cross-validated", listed
    )
    if summary.validation.log_rank_p is not None:
        p, done = permutation_test(cohort, settings, assigned, permutations, seed, progress)
        validation = msgspec.structs.replace(summary.validation, log_rank_p=p, permutations=done)
        summary = msgspec.structs.replace(summary, validation=validation)
    return summary, given
