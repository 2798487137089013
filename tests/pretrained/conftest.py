from dataclasses import replace

import numpy as np
import pytest

import oncodrift


def changed(cohort, **columns):
    """The cohort with other values of its samples' fields, each one value or a list."""
    lists = {k: v if isinstance(v, list) else [v] * len(cohort) for k, v in columns.items()}
    rows = ({name: values[row] for name, values in lists.items()} for row in range(len(cohort)))
    samples = (replace(s, **row) for s, row in zip(cohort.samples, rows, strict=True))
    return replace(cohort, samples=tuple(samples))


def from_lab(cohort, source, offset=0.6):
    shift = np.random.default_rng(1).normal(0, offset, len(cohort.genes)).astype(np.float32)
    return replace(changed(cohort, source=source), values=cohort.values + shift)


@pytest.fixture(scope="session")
def synthetic():
    return changed(oncodrift.simulate(samples=220, genes=200, classes=3), time=None, event=None)


@pytest.fixture(scope="session")
def trained(synthetic, tmp_path_factory):
    """A state of two labs' first 90 samples, and its model file."""
    folder = tmp_path_factory.mktemp("trained")
    oncodrift.train([synthetic[:60], from_lab(synthetic[60:90], "lab-b")], state=folder / "state")
    oncodrift.export(folder / "ours.oncodrift", folder / "state")
    return folder / "state", folder / "ours.oncodrift"
