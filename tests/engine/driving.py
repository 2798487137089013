"""Drive an engine through a synthetic cohort."""

import numpy as np

from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.synthetic import simulate


def stream(samples=200, genes=300, classes=3, **options):
    cohort = simulate(samples, genes, classes, **options).cohort
    return cohort.genes, cohort.values, np.array([sample.label for sample in cohort.samples])


def start(genes, **settings):
    return Engine.start(genes, make_settings(settings))


def feed(engine, values, labels=None, source="lab"):
    records = []
    for row, profile in enumerate(Profile(one, source) for one in values):
        records.append(engine.call(profile))
        if labels is not None and (label := engine.check_label(str(labels[row]))):
            engine.learn(profile, records[-1], label)
    return records


def right(records, labels):
    return np.array([record.call.top for record in records]) == labels


def called(records):
    return np.array([record.call.status == "called" for record in records])


def alarms(engine):
    return [event for event in engine.take_events() if not event.kind.startswith("new_")]


def other_platform(values, size=1.0):
    rng = np.random.default_rng(7)
    return (values + rng.normal(0, size, values.shape[1])).astype(np.float32)
