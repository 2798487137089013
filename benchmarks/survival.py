"""Survival: held-out concordance and calibration, another lab's risks, ablations, false alarms.

    python -m benchmarks.survival FOLDER [PART...]

FOLDER/cohorts holds the cohorts. The parts are validation, labs, ablation and shuffles; by default
all four run, and the last takes most of the time.
"""

import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from msgspec import structs

from benchmarks.streams import print_table
from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.reading import read_cohort
from oncodrift.reports.survival import with_interval
from oncodrift.survival.cohorts import follow_up_of, training_set
from oncodrift.survival.crossvalidation import (
    assign_folds,
    held_out_risks,
    permutation_test,
    shuffled,
)
from oncodrift.survival.curves import kaplan_meier
from oncodrift.survival.insample import paper_analysis
from oncodrift.survival.learner import Outcome, RiskLearner
from oncodrift.survival.model import Risk, RiskSettings
from oncodrift.survival.risksets import FollowUp, RiskSets
from oncodrift.survival.summary import FOLD_WIDENING
from oncodrift.survival.validation import validate

COHORTS = (
    "metabric",
    "ovarian_15studies",
    "scanb",
    "breast_3platforms",
    "crc_nanostring",
    "chiaretti",
)
RUNS = 200
DEFAULT = RiskSettings()
RULES = {"Default": DEFAULT, "Paper's rule": RiskSettings(rule="paper")}
# What each ablation puts in place of a name in oncodrift.survival.
ABLATIONS = {
    "Nothing": {},
    "The screen of all genes": {"selection.MAX_SCREENED": 0},
    "The extra penalty on screened genes": {"ridge.WINNERS_CURSE": 0},
    "Taking a short assay whole": {"selection.SHORT_ASSAY": 0},
    "The weights on early events": {"fitting.RiskSets": lambda follow_up, **_: RiskSets(follow_up)},
    "The fading of a source's mean": {"centring.RECENT_PROFILES": 10**6},
    "The held-out scale": {"learner.recent_scale": lambda *_: 0.2},
    "The scale's window": {"recalibration.RECENT_EVENTS": 10**6},
    "The scale's prior": {"recalibration.PRIOR_WIDTH": 100},
}


class Step(NamedTuple):
    """What the engine handed to the risk learner for one sample. Its ``time`` may be None."""

    outcome: Outcome
    scored: bool
    panel: list[int]


@cache
def replayed(folder, name):
    """A cohort, and its steps under the default engine.

    None of them depends on the outcomes, so one pass serves every rule and every shuffle.
    """
    cohort = read_cohort(folder / "cohorts" / name)
    return cohort, steps_of(cohort, Engine.start((), make_settings({})))


def steps_of(cohort, engine):
    engine.widen(cohort.genes)
    aligned, steps = GeneIndex(engine.genes).align(cohort.genes, cohort.values), []
    for sample, values in zip(cohort.samples, aligned, strict=True):
        profile = Profile(values, sample.source, sample.patient_id, sample.covariates, sample.units)
        prepared = engine.model.preprocess(profile)
        record = engine.call(profile)
        if sample.label:
            engine.learn(profile, record, sample.label)
        if not prepared.fault:
            outcome = Outcome(
                key=record.position,
                profile=prepared.for_risk,
                time=sample.time,
                event=sample.event,
                given=Risk(),
                patient_id=sample.patient_id,
                covariates=sample.covariates,
                subtype=record.call.top,
            )
            steps.append(Step(outcome, prepared.objection is None, engine.risk.panel))
    return steps


def streamed(steps, learner):
    """Score each step and then learn it. Yields the risks given."""
    for outcome, scored, panel in steps:
        learner.widen(len(outcome.profile.scores))
        given = Risk()
        if scored:
            given = learner.model.score(outcome.profile, outcome.covariates, outcome.subtype)
            learner.note_profile(outcome.profile)
        if panel != learner.panel:
            learner.set_panel(panel)
        learner.learn(structs.replace(outcome, given=given))
        yield given


def on_arrival(steps, settings):
    """The risks that a stream gave to its patients, each patient once, and their outcomes."""
    learner = RiskLearner(settings=settings)
    list(streamed(steps, learner))
    held = list(learner.patients.held.values())
    return [patient.given for patient in held], follow_up_of(held, settings)


def patients_of(cohort, steps):
    return training_set(cohort, np.array(steps[-1].panel, np.int64), DEFAULT)[1]


def in_folds(cohort, steps, settings):
    patients = patients_of(cohort, steps)
    given = held_out_risks(patients, settings, assign_folds(len(patients.values), 5, seed=0))
    return validate(given, patients.follow_up, FOLD_WIDENING)


def validation(folder):
    designs = {
        "In file order": lambda cohort, steps, rule: validate(*on_arrival(steps, rule)),
        "Cross-validated": in_folds,
    }
    for design, validated in designs.items():
        rows = []
        for name in COHORTS:
            for rule in RULES if name in COHORTS[:2] else ["Default"]:
                found = validated(*replayed(folder, name), RULES[rule])
                rows.append(
                    (
                        name if rule == "Default" else f"{name}, {rule.lower()}",
                        f"{found.patients} ({found.events})",
                        with_interval(found.concordance),
                        with_interval(found.slope, 2),
                        with_interval(found.hazard_ratio, 2),
                        with_interval(found.added_value and found.added_value.gain),
                    )
                )
        columns = ["Scored (events)", "Concordance", "Calibration slope", "Hazard ratio", "Gain"]
        print_table("Risk from genes", [design, *columns], rows)


def second_lab(first, second, *, outcomes):
    """Stream one lab's steps and then another's, and judge the second's risks."""
    time, event = zip(*((step.outcome.time, step.outcome.event) for step in second), strict=True)
    follow_up = FollowUp(np.array(time), np.array(event), np.zeros(len(second), np.int64))
    if not outcomes:
        second = [
            step._replace(outcome=structs.replace(step.outcome, time=None)) for step in second
        ]
    given = list(streamed([*first, *second], RiskLearner()))[len(first) :]
    found, groups = validate(given, follow_up), [risk.group for risk in given if risk.group]
    promised = np.array([risk.survival.get("60", np.nan) for risk in given])
    five_years = "withheld"
    if (told := ~np.isnan(promised)).any():
        observed = kaplan_meier(follow_up.time[told], follow_up.event[told], np.array([60.0]))
        five_years = f"{promised[told].mean():.2f}, {observed[0, 0]:.2f}"
    return (
        f"{len(groups)} of {len(given)}",
        f"{groups.count('high') / max(len(groups), 1):.0%}",
        with_interval(found.concordance),
        five_years,
    )


def labs(folder):
    metabric, scanb = (read_cohort(folder / "cohorts" / name) for name in ("metabric", "scanb"))
    part = replace(metabric, samples=metabric.samples[:500], values=metabric.values[:500])

    def rows():
        for first, second in ((metabric, scanb), (scanb, part)):
            engine = Engine.start((), make_settings({}))
            steps = steps_of(first, engine), steps_of(second, engine)
            for sent, outcomes in (("Labels", False), ("Labels and outcomes", True)):
                yield first.name, second.name, sent, *second_lab(*steps, outcomes=outcomes)

    columns = ["Risks", "High", "Concordance", "Five years: given, observed"]
    print_table("Another lab", ["First", "Second", "It sends", *columns], rows())


def likelihood_gain(given, follow_up):
    """The log partial likelihood of the risks as given, less that of equal risks."""
    scored = np.array([risk.risk is not None for risk in given])
    sets = RiskSets(follow_up.take(scored))
    weights = np.exp([risk.risk for risk in given if risk.risk is not None])[sets.order]
    equal = sets.sums(np.ones(len(weights)))
    return float(np.log(weights[sets.events] * equal / sets.sums(weights)).sum())


def orders(steps):
    """File order, its reverse, and two shuffles. The panel grows as it did in file order."""
    rows = np.arange(len(steps))
    shuffles = (np.random.default_rng(seed).permutation(rows) for seed in range(2))
    for order in (rows, rows[::-1], *shuffles):
        yield [
            Step(structs.replace(steps[row].outcome, key=key), steps[row].scored, steps[key].panel)
            for key, row in enumerate(order.tolist())
        ]


def ablation(folder):
    streams = [order for name in COHORTS for order in orders(replayed(folder, name)[1])]

    def figures(replacements):
        with ExitStack() as stack:
            for name, replacement in replacements.items():
                stack.enter_context(patch(f"oncodrift.survival.{name}", replacement))
            results = [on_arrival(steps, DEFAULT) for steps in streams]
        found = [validate(*result) for result in results]
        slopes = [each.slope.value for each in found[:8]]
        sorted_file, _ = results[4 * COHORTS.index("scanb")]
        return (
            float(np.mean([each.concordance.value for each in found])),
            f"{sum(likelihood_gain(*result) for result in results) / 4:.0f}",
            f"{min(slopes):.2f} to {max(slopes):.2f}",
            f"{np.mean([risk.group == 'high' for risk in sorted_file if risk.group]):.0%}",
        )

    print_table(
        "Ablations",
        ["Without", "Concordance", "Log likelihood", "Slopes, large cohorts", "High, scanb"],
        ((name, *figures(replacements)) for name, replacements in ABLATIONS.items()),
    )


def false_alarms(cohort, steps):
    generator, settings = np.random.default_rng(0), RiskSettings(screen=False)
    patients, counts = patients_of(cohort, steps), np.zeros(3, int)
    for run in range(RUNS):
        others = (steps[row].outcome for row in generator.permutation(len(steps)))
        dealt_steps = [
            step._replace(outcome=structs.replace(step.outcome, time=other.time, event=other.event))
            for step, other in zip(steps, others, strict=True)
        ]
        stream = validate(*on_arrival(dealt_steps, DEFAULT)).log_rank_p
        dealt = replace(patients, follow_up=shuffled(patients.follow_up, generator))
        folds = assign_folds(len(dealt.values), 5, run)
        command, _ = permutation_test(dealt, settings, folds, 199, run)
        paper = paper_analysis(dealt, cohort.genes)
        counts += [
            p is not None and p <= 0.05 for p in (stream, command, paper and paper.log_rank_p)
        ]
    return cohort.name, *counts


def shuffles(folder):
    print_table(
        "Shuffled outcomes",
        [f"Significant of {RUNS} shuffles", "Stream", "`survival`", "Paper's, in-sample"],
        (false_alarms(*replayed(folder, name)) for name in ("chiaretti", "crc_nanostring")),
    )


PARTS = {part.__name__: part for part in (validation, labs, ablation, shuffles)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        PARTS[name](Path(sys.argv[1]))
