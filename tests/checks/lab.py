"""A synthetic lab: counts with sex genes, runs of a control material, and re-runs."""

import functools

import numpy as np
import pandas as pd

from oncodrift.profiles.synthetic import simulate
from oncodrift.store.entries import Details
from oncodrift.stream.messages import Arrival

MATERIAL = 199
"""The row of the specimen that serves as the control material."""
TRADED = {"subtype-1": "subtype-2", "subtype-2": "subtype-1"}
"""Wrong labels, for the gate to catch."""


@functools.cache
def _specimens():
    cohort = simulate(200, 300, 3).cohort
    expected = np.c_[2 ** (cohort.values - cohort.values.mean() + 10), np.zeros((200, 3))]
    expected[0::2, -3], expected[1::2, -2:] = 30_000, 30_000
    return cohort, expected


def genes():
    return (*_specimens()[0].genes, "XIST", "RPS4Y1", "DDX3Y")


def label(row):
    return _specimens()[0].samples[row].label


def sex(row):
    return "FM"[row % 2]


def counts(row, seed=0, shift=0.0):
    """One run of a specimen. ``shift`` is the spread in log2 of an offset to each gene."""
    rng, expected = np.random.default_rng([row, seed]), _specimens()[1][row]
    noise = rng.normal(0, np.hypot(0.1, shift), len(expected))
    return rng.poisson(expected * 2**noise).astype(np.float32)


def patient(row, sample_id=None, *, seed=0, labelled=True, **details):
    details = {"source": "lab", "patient_id": f"P{row}"} | details
    given = label(row) if labelled is True else labelled or None
    return Arrival(sample_id or f"S{row}", Details(**details), genes(), counts(row, seed), given)


def control(number, row=MATERIAL, shift=0.0, **details):
    details = {"source": "lab", "run": f"R{number}", "control": "pool"} | details
    return Arrival(f"C{number}", Details(**details), genes(), counts(row, number + 1, shift))


def message(arrival):
    """As a lab would send it."""
    fields = {name: getattr(arrival.details, name) for name in arrival.details.__struct_fields__}
    values = dict(zip(arrival.ids, arrival.values.tolist(), strict=True))
    return fields | {"sample_id": arrival.sample_id, "genes": values, "label": arrival.label}


def save(folder, arrivals, **columns):
    folder.mkdir()
    ids = pd.Index([arrival.sample_id for arrival in arrivals], name="sample_id")
    pd.DataFrame([a.values for a in arrivals], ids, genes()).to_csv(folder / "expression.csv")
    names = ("source", "patient_id", "run", "control")
    rows = [
        {"label": a.label, **{n: getattr(a.details, n) for n in names}, **a.details.covariates}
        for a in arrivals
    ]
    pd.DataFrame(rows, ids).assign(**columns).to_csv(folder / "samples.csv")
    return folder
