"""Survival: held-out concordance, and false alarms.

    python -m benchmarks.survival FOLDER [COHORT...]

FOLDER/cohorts holds metabric, scanb and chiaretti. Outcomes are shuffled in each COHORT, by default
chiaretti; the others take about five minutes each.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from benchmarks.streams import print_table
from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.reading import read_cohort
from oncodrift.reports.survival import with_interval
from oncodrift.survival.cohorts import training_set
from oncodrift.survival.crossvalidation import (
    assign_folds,
    held_out_risks,
    permutation_test,
    shuffled,
)
from oncodrift.survival.insample import paper_analysis
from oncodrift.survival.learner import Outcome, RiskLearner
from oncodrift.survival.model import Risk, RiskSettings
from oncodrift.survival.summary import FOLD_WIDENING
from oncodrift.survival.validation import validate

COHORTS = "metabric", "scanb", "chiaretti"
RUNS = 200
RULES = {
    "Default": RiskSettings(),
    "Panel alone": RiskSettings(screen=False),
    "Paper's rule": RiskSettings(rule="paper"),
}


def patients_of(cohort, panel=()):
    return training_set(cohort, np.array(panel, np.int64), RiskSettings())[1]


def replayed(cohort):
    """Run the default engine, and keep what it hands to the risk learner: outcomes and panels.

    None of that depends on the outcomes, so one pass serves every rule and every shuffle.
    """
    engine, steps = Engine.start(cohort.genes, make_settings({})), []
    for sample, values in zip(cohort.samples, cohort.values, strict=True):
        profile = Profile(values, sample.source, covariates=sample.covariates, units=sample.units)
        features = engine.model.preprocess(profile).features
        record = engine.call(profile)
        if sample.label:
            engine.learn(profile, record, sample.label)
        if sample.time is not None and record.usable:
            outcome = Outcome(
                key=record.position, features=features, time=sample.time, event=sample.event,
                given=Risk(), covariates=sample.covariates, subtype=record.call.top,
            )  # fmt: skip
            steps.append((outcome, engine.risk.panel))
    return steps


def learned(steps, settings, order=None):
    learner = RiskLearner(settings=settings)
    for (outcome, panel), row in zip(steps, order or range(len(steps)), strict=True):
        given = learner.model.score(outcome.features, "", outcome.covariates, outcome.subtype)
        if panel != learner.panel:
            learner.set_panel(panel)
        dealt = steps[row][0]
        learner.learn(structs.replace(outcome, time=dealt.time, event=dealt.event, given=given))
    return learner


def on_arrival(cohort, steps, settings):
    return learned(steps, settings).summary(cohort.genes).validation


def in_folds(cohort, steps, settings):
    patients = patients_of(cohort, steps[-1][1])
    given = held_out_risks(patients, settings, assign_folds(len(patients.values), 5, seed=0))
    return validate(given, patients.follow_up, FOLD_WIDENING)


def figures(found):
    return (
        f"{found.patients} ({found.events})",
        with_interval(found.concordance),
        with_interval(found.hazard_ratio, 2),
        with_interval(found.added_value and found.added_value.gain),
    )


def false_alarms(cohort, steps):
    generator, settings = np.random.default_rng(0), RiskSettings(screen=False)
    patients = patients_of(cohort, steps[-1][1])
    counts = np.zeros(3, int)
    for run in range(RUNS):
        learner = learned(steps, RiskSettings(), generator.permutation(len(steps)).tolist())
        stream = learner.summary(cohort.genes).validation.log_rank_p
        dealt = replace(patients, follow_up=shuffled(patients.follow_up, generator))
        folds = assign_folds(len(dealt.values), 5, run)
        command, _ = permutation_test(dealt, settings, folds, 199, run)
        paper = paper_analysis(dealt, cohort.genes)
        tests = stream, command, paper and paper.log_rank_p
        counts += [p is not None and p <= 0.05 for p in tests]
    return cohort.name, *counts


def main(folder, to_shuffle):
    cohorts = [read_cohort(folder / "cohorts" / name) for name in COHORTS]
    streams = {cohort.name: (cohort, replayed(cohort)) for cohort in cohorts}
    for design, scored in (("Held-out", on_arrival), ("Cross-validated", in_folds)):
        print_table(
            "Risk from genes",
            [design, "Rule", "Scored (events)", "Concordance", "Hazard ratio", "Gain"],
            (
                (name, rule, *figures(scored(*stream, settings)))
                for name, stream in streams.items()
                for rule, settings in RULES.items()
            ),
        )
    print_table(
        "Shuffled outcomes",
        [f"Significant of {RUNS} shuffles", "Stream", "`survival`", "Paper's, in-sample"],
        (false_alarms(*streams[name]) for name in to_shuffle),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["chiaretti"])
