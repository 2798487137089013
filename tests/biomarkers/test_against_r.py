"""Agreement with sva, edgeR and limma. reference/expected.R wrote the expected values."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oncodrift.biomarkers.batches import two_way_anova
from oncodrift.biomarkers.combat import combat
from oncodrift.biomarkers.differential import differential_expression
from oncodrift.biomarkers.tmm import expressed, tmm_factors
from oncodrift.biomarkers.voom import log_cpm, voom_precisions
from oncodrift.stats.linear import factor_design


def table(name, dtype=float):
    path = Path(__file__).parent / "reference" / f"{name}.csv"
    return np.loadtxt(path, delimiter=",").T.astype(dtype, order="C")


CODES, BATCHES = table("samples", int)
LOGS, COUNTS = table("logs", np.float32), table("counts", np.float32)
KEPT = COUNTS[:, table("expressed", int)]
LIBRARIES = KEPT.sum(axis=1) * tmm_factors(KEPT)


def test_combat_agrees_with_sva():
    assert_allclose(combat(LOGS, BATCHES, CODES), table("combat"), rtol=0, atol=1e-4)


def test_the_count_filter_agrees_with_edger_cpm():
    kept = np.flatnonzero(expressed(COUNTS, np.bincount(CODES).min()))
    assert kept.tolist() == table("expressed", int).tolist()


def test_tmm_agrees_with_edger():
    assert_allclose(tmm_factors(KEPT), table("tmm"), rtol=1e-6)
    assert_allclose(tmm_factors(COUNTS), table("tmm_unfiltered"), rtol=1e-6)


def test_voom_agrees_with_limma():
    logs = log_cpm(KEPT, LIBRARIES)
    assert_allclose(logs, table("voom_logs"), rtol=0, atol=1e-5)
    precisions = voom_precisions(logs, LIBRARIES, factor_design(CODES, BATCHES))
    assert_allclose(precisions, table("voom_weights"), rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "logs", "libraries"),
    [("logs", LOGS, None), ("counts", log_cpm(KEPT, LIBRARIES), LIBRARIES)],
)
def test_the_moderated_t_agrees_with_limma(name, logs, libraries):
    found = differential_expression(logs, CODES, BATCHES, libraries)
    fold_change, t, p, fdr = table(f"moderated_{name}").reshape(3, 4, -1).swapaxes(0, 1)
    assert_allclose(found.log_fold_change, fold_change, rtol=0, atol=1e-4)
    assert_allclose(found.t, t, rtol=0, atol=1e-4)
    assert_allclose(found.p, p, rtol=1e-4)
    assert_allclose(found.fdr, fdr, rtol=1e-4)


def test_two_way_anova_agrees_with_lm():
    by_class, by_batch = two_way_anova(LOGS, CODES, BATCHES)
    assert_allclose([by_class.p, by_batch.p], table("two_way"), rtol=1e-4)
