"""Small synthetic cohorts with outcomes, for the tests of risk."""

import numpy as np
import pandas as pd

from oncodrift.survival.centring import RiskProfile
from oncodrift.survival.crossvalidation import fit_cohort
from oncodrift.survival.fitting import PatientTable
from oncodrift.survival.learner import Outcome, RiskLearner
from oncodrift.survival.risksets import FollowUp


def outcomes(log_hazard, generator, strata=1):
    """Whole months, so that there are many ties. Each stratum has twice the hazard of the last."""
    stratum = generator.integers(strata, size=len(log_hazard))
    death = generator.exponential(40 / np.exp(log_hazard) / 2.0**stratum)
    lost = generator.uniform(0, 120, len(log_hazard))
    return FollowUp(np.floor(np.minimum(death, lost)), death < lost, stratum)


def cohort(patients=300, genes=8, effect=0.7, strata=1, seed=0):
    """The first gene raises the hazard and the second lowers it."""
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(patients, genes)).astype(np.float32)
    return values, outcomes(effect * (values[:, 0] - values[:, 1]).astype(float), generator, strata)


def names(values):
    return [f"GENE{gene}" for gene in range(values.shape[1])]


def frame(values, follow_up):
    table = pd.DataFrame(np.asarray(values, float), columns=names(values))
    return table.assign(**follow_up._asdict())


def training(values, follow_up, panel=None, covariates=None):
    return PatientTable(
        values,
        np.arange(values.shape[1]) if panel is None else np.array(panel, np.int64),
        follow_up,
        [f"lab{code}" for code in follow_up.stratum],
        covariates or [{}] * len(values),
    )


def fitted(values, follow_up, settings, panel=None, covariates=None):
    """A cohort's risk model, and the profiles that it reads: each less its source's mean."""
    model, centred = fit_cohort(training(values, follow_up, panel, covariates), settings)
    return model, list(map(RiskProfile, centred.values, centred.sources))


def stream(values, follow_up, learner=None, start=0, stop=None, covariates=None):
    """Score each patient and then tell the outcome. Returns the learner and the risks given."""
    if learner is None:
        learner = RiskLearner(panel=list(range(values.shape[1])))
    given = []
    for row in range(start, stop or len(values)):
        profile = RiskProfile(values[row], f"lab{follow_up.stratum[row]}")
        known = covariates[row] if covariates else {}
        given.append(learner.model.score(profile, known))
        learner.note_profile(profile)
        time, event, _ = follow_up.take(row)
        learner.learn(
            Outcome(
                key=row, profile=profile, time=time, event=event, given=given[-1], covariates=known
            )
        )
    return learner, given
