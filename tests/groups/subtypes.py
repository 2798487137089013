"""A synthetic cohort of subtypes as distinct as those of leukaemia."""

import functools

import numpy as np

from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.profiles.profile import Profile
from oncodrift.store.entries import Details
from oncodrift.store.packing import from_bytes, to_bytes
from oncodrift.stream.messages import Arrival

GENES = tuple(f"GENE{number:03}" for number in range(500))
MARKERS = 50
KNOWN, NEW = "ABC", "N"
ALL = "ABCNOP"
SCATTERED = "ABNC" * 10
NEW_SAMPLES = [f"s{n}" for n, subtype in enumerate(SCATTERED) if subtype == NEW]
_RNG = np.random.default_rng(0)
_LEVELS, _PROGRAMS = _RNG.normal(7, 1.5, len(GENES)), _RNG.normal(0, 0.2, (4, len(GENES)))


def markers(subtype):
    start = ALL.index(subtype) * MARKERS
    return slice(start, start + MARKERS)


def values_of(subtypes, seed=0):
    """Log expression, for a string with a letter for each sample."""
    rng = np.random.default_rng([seed, *map(ord, subtypes)])
    values = _LEVELS + rng.normal(0, 0.5, (len(subtypes), len(GENES)))
    values += rng.normal(size=(len(subtypes), len(_PROGRAMS))) @ _PROGRAMS
    for row, subtype in zip(values, subtypes, strict=True):
        row[markers(subtype)] += 2.5
    return values.astype(np.float32)


def other_protocol(values):
    return values + np.random.default_rng(7).normal(0, 0.8, len(GENES)).astype(np.float32)


@functools.cache
def _stored():
    engine = Engine.start(GENES, make_settings({}))
    engine.begin_reference()
    send(engine, values_of(KNOWN * 30), KNOWN * 30)
    engine.end_reference()
    engine.take_events()
    return to_bytes(engine)


def trained():
    return from_bytes(_stored(), Engine)


def send(engine, values, labels=None, source="lab", patients=None):
    """Each profile with its record."""
    sent = []
    for row, own in enumerate(values):
        profile = Profile(own, source, patients[row] if patients else None)
        sent.append((profile, engine.call(profile)))
        if labels:
            engine.learn(*sent[-1], labels[row])
    return sent


def kinds(engine):
    return [event.kind for event in engine.take_events() if event.kind != "new_genes"]


def stream(service, subtypes, prefix, labels=None):
    """The samples are named by the prefix and their row, and come in runs of twenty."""
    arrivals = [
        Arrival(f"{prefix}{n}", Details(source="lab", run=f"run-{n // 20}"), GENES, values, label)
        for n, (values, label) in enumerate(
            zip(values_of(subtypes, len(prefix)), labels or [None] * len(subtypes), strict=True)
        )
    ]
    for future in service.submit_all(arrivals):
        future.result()
