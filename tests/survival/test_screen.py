import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter

from oncodrift.survival.risksets import FollowUp
from oncodrift.survival.screen import screen_genes
from tests.survival.simulated import cohort, frame


def by_lifelines(values, follow_up):
    table = frame(values, follow_up).dropna()
    fitter = CoxPHFitter().fit(
        table, "time", "event", strata="stratum", fit_options={"precision": 1e-10, "r_precision": 0}
    )
    return fitter.summary[["coef", "se(coef)", "p"]].to_numpy()[0]


@pytest.mark.parametrize("strata", [1, 3])
def test_coefficients_errors_and_p_values_agree_with_lifelines_under_ties(strata):
    values, follow_up = cohort(genes=4, strata=strata)
    values[:, 2] = np.exp(values[:, 2]) * 50 + 1000
    values[:, 3] = values[:, 3] > 1
    assert len(np.unique(follow_up.time[follow_up.event])) < follow_up.event.sum() / 2
    screen = screen_genes(values, follow_up)
    expected = [by_lifelines(values[:, [gene]], follow_up) for gene in range(4)]
    found = np.column_stack([screen.coefficient, screen.error, screen.p])
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_gene_with_gaps_is_fitted_on_the_patients_who_have_it():
    values, follow_up = cohort(genes=3)
    values[:40, 0], values[:, 2] = np.nan, np.nan
    screen = screen_genes(values, follow_up)
    expected = [by_lifelines(values[:, [gene]], follow_up)[0] for gene in range(2)]
    np.testing.assert_allclose(screen.coefficient, [*expected, np.nan], rtol=1e-5)


def test_a_gene_gets_the_same_fit_in_any_block():
    values, follow_up = cohort(genes=450)
    together = screen_genes(values, follow_up)
    alone = screen_genes(values[:, [449]], follow_up)
    np.testing.assert_allclose(np.array(together)[:, 449], np.array(alone)[:, 0])


def test_constant_and_perfectly_separating_genes_get_no_fit_and_spare_the_others():
    values, follow_up = cohort(genes=4)
    values[:, 2], values[:, 3] = 0.1, follow_up.event
    screen = screen_genes(values, follow_up)
    assert np.isnan(screen.coefficient).tolist() == [False, False, True, True]


@given(
    st.lists(
        st.tuples(
            st.floats(-1e6, 1e6, width=32), st.integers(0, 4), st.booleans(), st.integers(0, 2)
        ),
        min_size=1,
        max_size=15,
    )
)
def test_negating_a_gene_and_reversing_the_patients_negates_its_z(rows):
    gene, time, event, stratum = map(np.array, zip(*rows, strict=True))
    follow_up = FollowUp(time.astype(float), event, stratum)
    forward = screen_genes(gene[:, None], follow_up)
    backward = screen_genes(-gene[::-1, None], follow_up.take(np.arange(len(gene))[::-1]))
    np.testing.assert_allclose(
        forward.coefficient / forward.error, -backward.coefficient / backward.error, atol=1e-4
    )
