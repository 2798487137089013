import numpy as np

from oncodrift.survival.crossvalidation import shuffled
from oncodrift.survival.model import RiskSettings
from oncodrift.survival.screen import screen_genes
from oncodrift.survival.selection import MAX_GENES, SCREEN_FDR, choose_genes, score_tests
from tests.survival.simulated import cohort


def test_score_tests_are_close_to_the_full_fits_whatever_a_genes_level():
    values, follow_up = cohort(patients=1000, genes=40, effect=0.1)
    screen = screen_genes(values, follow_up)
    z = score_tests(values + 500, [follow_up])[0]
    np.testing.assert_allclose(z, screen.coefficient / screen.error, atol=0.05, rtol=0.12)


def test_prognostic_genes_outside_the_panel_join_it_unless_the_screen_is_off():
    values, follow_up = cohort(genes=500)
    panel = np.array([7, 9])
    [screened] = choose_genes(values, panel, [follow_up], RiskSettings())
    [plain] = choose_genes(values, panel, [follow_up], RiskSettings(screen=False))
    assert (sorted(screened.columns), screened.picked) == ([0, 1, 7, 9], 0.5)
    assert (plain.columns.tolist(), plain.picked) == ([7, 9], 0)


def test_a_short_assay_joins_a_panel_whole():
    values, follow_up = cohort(genes=60)
    [chosen] = choose_genes(values, np.array([7, 9]), [follow_up], RiskSettings())
    assert chosen.columns.tolist() == list(range(60))


def test_a_panel_that_is_too_long_keeps_its_prognostic_genes():
    values, follow_up = cohort(genes=500)
    [chosen] = choose_genes(values, np.arange(500)[::-1], [follow_up], RiskSettings(screen=False))
    assert len(set(chosen.columns)) == MAX_GENES
    assert {0, 1} <= set(chosen.columns)


def test_skewed_genes_rarely_pass_the_screen_by_chance():
    values, follow_up = cohort(patients=60, genes=2000, effect=0)
    generator = np.random.default_rng(0)
    versions = [shuffled(follow_up, generator) for _ in range(100)]
    choices = choose_genes(np.exp(2 * values), np.zeros(0, int), versions, RiskSettings())
    assert sum(len(choice.columns) > 0 for choice in choices) <= 100 * SCREEN_FDR
