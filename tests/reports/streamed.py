"""Small synthetic streams, run through the engine, for the tests of reports and of health."""

import functools

import numpy as np

from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.engine.summary import summarise
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.synthetic import simulate
from oncodrift.reports.page import render_report

MARKUP = "<img src=x onerror=alert(1)>"
FORMULA = "=1+1"


def run_stream(steps, genes, stops=(), **settings):
    """The summary and the events at each of ``stops``, and at the end under None."""
    engine, events, found = Engine.start(genes, make_settings(settings)), [], {}
    for position, (profile, label) in enumerate(steps, 1):
        record = engine.call(profile)
        if label:
            engine.learn(profile, record, label)
        events = events + engine.take_events()
        if position in stops:
            found[position] = summarise(engine), events
    return found | {None: (summarise(engine), events)}


def steps_of(samples, drift_at=None):
    cohort = simulate(samples, genes=120, classes=3, drift_at=drift_at).cohort
    pairs = zip(cohort.values, cohort.samples, strict=True)
    return [(Profile(values, "lab"), sample.label) for values, sample in pairs], cohort.genes


@functools.cache
def drifting_stream():
    """Other genes mark the subtypes from sample 200 on."""
    return run_stream(*steps_of(560, drift_at=200), stops={5, 190, 250, 370})


def write_report(path, sections, title="Report", **options):
    path.write_text(render_report(title, sections, **options), "utf-8")


def unusable(profile, source):
    """The profile with all but a few of its genes missing."""
    values = profile.values.copy()
    values[3:] = np.nan
    return Profile(values, source)


def other_label(label):
    return {"subtype-1": "subtype-2", "subtype-2": "subtype-3", "subtype-3": "subtype-1"}[label]
